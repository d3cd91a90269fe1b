"""`streetbuild run`."""

from typing import Any

from streetbuild.errors import StreetbuildError
from streetbuild.io.storage import PathLike, join
from streetbuild.networks.models import read_models
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.job import run_job
from streetbuild.pipeline.science import Science
from streetbuild.pipeline.settings import load_settings


class FailedBlocksError(StreetbuildError):
    """The job ran to its end and published what it could. `summary` is what `run` would have returned."""

    def __init__(self, summary: dict[str, Any]) -> None:
        name, reason = next(iter(summary["failures"].items()))
        count = summary["counts"]["failed"]
        super().__init__(f"{count:,} blocks or tiles failed, and the same command retries them. {name}: {reason}")
        self.summary = summary


def run(
    *,
    footprints: PathLike | None = None,
    images: PathLike | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Write a row for each footprint to `out`, and return the summary that is saved as `run.json`.

    The options are the fields of `streetbuild.pipeline.settings.JobSettings`, and `method`, `depth`, `depth_unit`,
    `zone`, `gpu` and `actors`. They overrule the job file `config`. If `loss` and `report` ran, the summary holds what
    they returned.
    """
    settings = load_settings(config, {"footprints": footprints, "images": images, "out": out, **options})
    science = Science(read_models(settings.model))
    if settings.loss:
        from streetbuild.flood.hazard import check_hazards

        check_hazards(settings.loss)
    if dry_run:
        from streetbuild.pipeline.dry_run import dry_run as estimate

        return estimate(settings)

    summary = run_job(Job.of(settings, science), overwrite=overwrite)
    if summary["state"] != "complete":
        raise FailedBlocksError(summary)
    if settings.loss:
        from streetbuild.pipeline.loss import run_loss

        summary["loss"] = run_loss(settings.out, settings.out, settings.loss)
    if settings.report:
        from streetbuild.commands.report import report

        summary["report"] = str(report(run=settings.out, out=join(settings.out, "report.html")))
    return summary
