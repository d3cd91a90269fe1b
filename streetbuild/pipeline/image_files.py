"""The images' files: telling one version of a file from the next, and reading it."""

from dataclasses import fields

import pandas as pd

from streetbuild.errors import ImageError
from streetbuild.geometry.camera import Lens
from streetbuild.io import storage
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.places import tile_ids
from streetbuild.pipeline.store import digest, patiently, side_by_side

_PERCEIVED_WITH = ["image_id", *(field.name for field in fields(Lens)), "pitch_deg", "roll_deg"]
# Observations are filed by place so that they can be listed, at a zoom that no setting changes.
_FILING_ZOOM = 12
_UNREADABLE = "unreadable: "


def identify(job: Job, images: pd.DataFrame) -> pd.DataFrame:
    """Adds the name of each image's `observation`, whether that is `pending`, and any `problem` known already."""
    files = images["file"].drop_duplicates()
    on_s3 = files.str.startswith("s3://")
    stamps = dict(zip(files[on_s3], side_by_side(_stamp, files[on_s3]), strict=True))
    stamp = pd.Series([stamps.get(file) or _stamp(file) for file in images["file"].tolist()], images.index, "str")
    problem = stamp.str.removeprefix(_UNREADABLE).where(stamp.str.startswith(_UNREADABLE))

    hashes = pd.util.hash_pandas_object(images[_PERCEIVED_WITH].assign(stamp=stamp), index=False)
    places = tile_ids(images[["lon", "lat"]].to_numpy(), _FILING_ZOOM)
    model = digest(job.versions["perception"])[:12]
    names = [f"{model}/{place}/{number:016x}" for place, number in zip(places, hashes.tolist(), strict=True)]
    observation = pd.Series(names, images.index, "str")

    def stored(kind: str) -> pd.Series:
        folders = [f"{model}/{place}" for place in set(places)]
        return observation.isin([f"{at}/{name}" for at in folders for name in job.store.names(f"{kind}/{at}")])

    refused = stored("unreadable")
    problem[refused] = [
        reason.decode() for reason in side_by_side(job.store.read, "unreadable/" + observation[refused])
    ]
    return images.assign(observation=observation, problem=problem, pending=~stored("observations") & problem.isna())


def read_image(file: str) -> bytes | ImageError:
    """A lasting outage of S3 is raised: that is no fault of the image."""
    try:
        return patiently(file, lambda: storage.read_bytes(file))
    except OSError as error:
        if file.startswith("s3://") and not isinstance(
            error, FileNotFoundError | PermissionError | storage.TooLargeError
        ):
            raise
        return ImageError(_reason(file, error))


def _stamp(file: str) -> str:
    """A URL is taken to name one picture for good, whatever signature it carries."""
    if storage.is_url(file):
        return storage.redact(file)
    if not storage.is_local(file) and not file.startswith("s3://"):
        return f"{_UNREADABLE}its file is not a path, an s3:// address or an http(s) URL"
    files, path = storage.filesystem(file)
    try:
        facts = patiently(file, lambda: files.info(path))
    except (OSError, ValueError) as error:
        if file.startswith("s3://") and not isinstance(error, FileNotFoundError | PermissionError | ValueError):
            raise
        return _UNREADABLE + _reason(file, error)
    return f"{file} {facts['size']} {facts.get('ETag') or facts.get('mtime')}"


def _reason(file: str, error: Exception) -> str:
    return f"{file} does not exist" if isinstance(error, FileNotFoundError) else f"it cannot be read: {error}"
