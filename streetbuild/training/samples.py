"""Buildings' best views, joined to their true values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from streetbuild.errors import InputError
from streetbuild.networks.attributes import CLASSES
from streetbuild.networks.subjects import Framed, Framer, Row
from streetbuild.perception.pictures import decode
from streetbuild.training.settings import OnViews
from streetbuild.training.sources import MORE_BLOCKS, Run, packed
from streetbuild.training.splits import TEST, TRAIN, VALIDATION, split_places

MIN_BUILDINGS = 30


@dataclass(frozen=True)
class Samples:
    table: pd.DataFrame  # a row of `views` for each; once labelled, with place, part and the true values
    pictures: list[bytes]
    numbers: np.ndarray
    unread: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.table)

    def only(self, keep: Any) -> Samples:
        rows = np.flatnonzero(keep)
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, pictures=[self.pictures[row] for row in rows], numbers=self.numbers[rows])

    def part(self, part: str) -> Samples:
        """Every view for training; otherwise each building's best, which is the one that a run would use."""
        best = ~self.table.sort_values("rank", kind="stable").duplicated("building_id").sort_index()
        return self.only((self.table["part"] == part) & (best | (part == TRAIN)))

    def framed(self) -> Iterator[Framed]:
        return map(Framed, map(decode, self.pictures), self.numbers, strict=True)

    def targets(self, name: str) -> np.ndarray:
        """Metres or the class's number; NaN where the label is missing."""
        values = self.table[name]
        if name in CLASSES:
            values = values.map({label: number for number, label in enumerate(CLASSES[name])})
        return values.to_numpy(np.float32, na_value=np.nan)

    def summary(self) -> dict[str, Any]:
        parts = self.table.groupby("part").agg(
            places=("place", "nunique"), buildings=("building_id", "nunique"), views=("place", "size")
        )
        return parts.to_dict("index") | {"unread_images": list(self.unread)}


def labels_of(run: Run, truth: pd.DataFrame, attributes: Sequence[str]) -> pd.DataFrame:
    """Each building that has any of these true values, with its place and its part of the split."""
    labels = truth[list(attributes)].dropna(how="all").join(run.block_of.rename("place"))
    for name in attributes:
        if (count := labels[name].count()) < MIN_BUILDINGS:
            raise InputError(
                f"too few labels: {count} buildings that the run saw have a true {name}, "
                f"where training needs {MIN_BUILDINGS}"
            )
        if labels[name].nunique() < 2:
            raise InputError(f"every building has the same {name}, so there is nothing to learn")
    labels["part"] = labels["place"].map(split_places(labels["place"], MORE_BLOCKS))
    _check_parts(labels, attributes)
    return labels


def framed_views(run: Run, labels: pd.DataFrame, frame: Framer, settings: OnViews) -> Samples:
    views = run.views[run.views["building_id"].isin(labels.index) & (run.views["rank"] < settings.views_per_building)]

    def framed(picture: np.ndarray, camera: Row, rows: list[Row]) -> list[tuple[Row, bytes, np.ndarray]]:
        frames = frame(picture, camera, rows, settings.size_px)
        return [(row, packed(each.picture), each.numbers) for row, each in zip(rows, frames, strict=True)]

    images, unread = run.map_images(views, framed)
    rows, pictures, numbers = zip(*(sample for image in images for sample in image), strict=True)
    return Samples(pd.DataFrame(rows), list(pictures), np.stack(numbers), unread)


def labelled(samples: Samples, labels: pd.DataFrame) -> Samples:
    samples = samples.only(samples.table["building_id"].isin(labels.index))
    table = samples.table.join(labels, on="building_id")
    _check_parts(table, labels.columns.difference(["place", "part"]))
    return replace(samples, table=table)


def _check_parts(labels: pd.DataFrame, attributes: Sequence[str]) -> None:
    for name in attributes:
        for part in (TRAIN, VALIDATION, TEST):
            if not labels.loc[labels["part"] == part, name].count():
                raise InputError(f"too few labels: no building on the {part} streets has a {name}; {MORE_BLOCKS}")
