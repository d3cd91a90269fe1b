"""Arguments of `streetbuild demo`."""

from typing import Annotated, Any

import typer

from streetbuild.cli.run import in_words


def command(
    out: Annotated[str, typer.Option(help="Folder for the scene and the results.", metavar="PATH")] = "demo",
    seed: Annotated[int, typer.Option(help="Which street to simulate.", min=0)] = 0,
    length_m: Annotated[float, typer.Option(help="Its length.", min=30, max=1000)] = 80.0,
) -> None:
    """The main job on a simulated street. It needs no account and no data."""
    from streetbuild.commands.demo import demo

    print("Simulating a street, and a drive along it with 3 m of GPS error...", flush=True)
    summary = demo(out=out, seed=seed, length_m=length_m)
    report = summary.pop("report")
    print(in_words(summary), _errors_in_words(summary["scores"]), f"Report: {report}", sep="\n\n")


def _errors_in_words(scores: dict[str, Any]) -> str:
    cameras = scores["cameras"]
    lines = [
        "Against the simulation's truth (real streets are harder):",
        f"  camera positions: median error {cameras['median_error_m']:.2f} m, "
        f"from {cameras['given_median_error_m']:.2f} m as given",
    ]
    for name, figures in scores["buildings"].items():
        if figures.get("mae_m") is not None:
            lines.append(
                f"  {name}: mean error {figures['mae_m']:.2f} m on {figures['coverage']:.0%} of {figures['n']}"
            )
        elif (right := figures.get("accuracy", figures.get("exact"))) is not None:
            lines.append(f"  {name}: {right:.0%} of {figures['n']} right")
    return "\n".join(lines)
