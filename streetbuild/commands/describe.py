"""Attributes of the buildings in single photos."""

import os
import posixpath
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from streetbuild.attributes.appearance import Appearance
from streetbuild.attributes.photo import cutout_of, decide_photo
from streetbuild.attributes.siglip import Siglip
from streetbuild.errors import ImageError, InputError
from streetbuild.io import storage
from streetbuild.io.photos import photos_below
from streetbuild.io.storage import PathLike
from streetbuild.io.tables import write_csv
from streetbuild.networks.models import Models, read_models
from streetbuild.perception.pictures import decode_with_size
from streetbuild.style.classifier import ELEMENT_COLUMNS, StyleClassifier
from streetbuild.style.explain import explanation

DECODED_WIDTH = 1024
ATTRIBUTES = ("storeys", "foundation_type", "building_type", "style", "dome_style", "lower_level")
COLUMNS = ("file", *(name + end for name in ATTRIBUTES for end in ("", "_confidence")))


def describe(
    photos: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    explain: bool = False,
    styles: PathLike | None = None,
    model: PathLike | Iterable[PathLike] = (),
    device: str | None = None,
) -> pd.DataFrame:
    """A row for each photo, or picture in a folder, also written to the CSV file `out`. See docs/describe.md.

    A photo that cannot be read has nulls, and the reason in `problem`.
    """
    if out is not None and not os.fspath(out).lower().endswith(".csv"):
        raise InputError(f"--out must be a .csv file, and is {out}")
    if explain and out is None:
        raise InputError("--explain draws its pictures beside --out: give that too")
    drawings = None if out is None else os.fspath(out)[: -len(".csv")] + "_explained"
    files = _files(_listed(photos), drawings)
    describer = _Describer(read_models(_listed(model), use="describe"), styles, device)
    rows, parts = [], []
    for number, file in enumerate(files, start=1):
        row = {"file": storage.redact(file)}
        try:
            picture, (full_width, _) = decode_with_size(storage.read_bytes(file), min_width=DECODED_WIDTH)
        except (ImageError, OSError) as error:
            rows.append(row | {"problem": str(error)})
            continue
        values, elements = describer.describe(picture)
        if explain and drawings:
            stem = posixpath.splitext(posixpath.basename(row["file"]))[0][:100]
            row["explanation"] = storage.join(drawings, f"{number:04}_{stem}.jpg")
            storage.write_bytes(row["explanation"], explanation(picture, elements, values))
            box = ["x_left", "x_right", "y_top", "y_bottom"]
            elements[box] = (elements[box] * full_width / picture.shape[1]).round().astype(int)
            parts.append(elements.assign(file=row["file"])[["file", *list(ELEMENT_COLUMNS)[1:]]])
        rows.append(row | values.to_dict())

    table = pd.DataFrame(rows)
    if "building_type" not in table:
        raise InputError(f"no photo can be read. {table.file[0]}: {table.problem[0]}")
    names = dict.fromkeys([*COLUMNS, *table.columns.drop("problem", errors="ignore"), "problem"])
    table = table.reindex(columns=list(names)).astype({"storeys": "Int32"}).round(3)
    if out is not None:
        write_csv(table, out)
    if parts and drawings:
        write_csv(pd.concat(parts).round(3), storage.join(drawings, "elements.csv"))
    return table


class _Describer:
    """The models, sharing one embedding and one segmentation of each photo."""

    def __init__(self, models: Models, styles: PathLike | None, device: str | None) -> None:
        from streetbuild.appearance.reader import Reader  # it imports torch

        trained, self._reader = models.of("style"), Reader(device)
        self._siglip = Siglip(device)
        self._appearance = Appearance(siglip=self._siglip)
        self._style = StyleClassifier(device, self._siglip, styles, trained.weights() if trained else None)
        self._estimator = None
        if models.estimating:
            from streetbuild.networks.serving import Estimator

            self._estimator = Estimator(models, device=device)

    def describe(self, picture: np.ndarray) -> tuple[pd.Series, pd.DataFrame]:
        embeddings, segmentations = self._siglip.embed_pictures([picture]), [self._style.segment(picture)]
        looks = self._appearance.classify_embeddings(embeddings).iloc[0]
        reading = self._reader.read([cutout_of(picture, segmentations[0])]).iloc[0]
        values = pd.DataFrame([{"building_type": None} | decide_photo(looks, reading, segmentations[0])])
        if values.building_type.isna().all():
            values["problem"] = "it seems to show no building"
        elif self._estimator:
            from streetbuild.networks.subjects import Subject

            estimates = self._estimator.estimate([Subject(picture)]).dropna(axis=1)
            if "foundation_type" in estimates and estimates.foundation_type[0] != values.foundation_type[0]:
                values = values.drop(columns=["lower_level", "lower_level_confidence"])
            values = values.assign(**estimates)
        styled = self._style.classify([picture], embeddings, segmentations)
        return values.join(styled.styles).iloc[0], styled.elements


def _listed(paths: PathLike | Iterable[PathLike]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _files(paths: Sequence[str], drawings: str | None) -> list[str]:
    """Each photo once, in the order given, without the drawings of an earlier call."""
    files = []
    for path in paths:
        with storage.reading(path):
            if not storage.is_url(path) and not storage.exists(path):
                raise FileNotFoundError(path)
            if storage.is_url(path) or not storage.is_folder(path):
                files.append(path)
            else:
                files += [storage.join(path, name) for name in photos_below(path)]
    files = [file for file in files if not drawings or storage.parent(file) != storage.absolute(drawings)]
    if not files:
        raise InputError(f"there is no photo in {', '.join(paths) or 'the list'}")
    return list({storage.absolute(file): file for file in files}.values())
