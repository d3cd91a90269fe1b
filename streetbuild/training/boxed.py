"""Pictures with a box on each facade: from COCO labels, or from the views of a run."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.networks.boxes import band_of, box_of_view
from streetbuild.networks.subjects import Row
from streetbuild.perception import band
from streetbuild.training.sources import MORE_BLOCKS, in_threads, is_run, read_picture, read_run
from streetbuild.training.splits import split_places

FACADE_NAMES = ("facade", "elevation", "building")
MIN_BOXES = 30
_LEAST_SIDE_PX = 2
_LEVEL_PANORAMA = {"pitch_deg": 0.0, "roll_deg": 0.0}


@dataclass(frozen=True)
class Boxed:
    """One picture's labels. A panorama's boxes are on its band."""

    boxes: np.ndarray
    names: list[str]  # COCO's annotation ids; from a run, the building's id and its face
    wraps: bool
    part: str  # of the split


def map_boxed[Result](data: str, use: Callable[[np.ndarray, Boxed], Result]) -> list[Result]:
    """`use(picture, its labels)` for each picture."""
    results = _from_run(data, use) if is_run(data) else _from_coco(data, use)
    return [result for result in results if result is not None]


def _from_run[Result](data: str, use: Callable[[np.ndarray, Boxed], Result]) -> list[Result | None]:
    run = read_run(data)
    _check_count(len(run.views), data)
    places = run.views["building_id"].map(run.block_of)
    views = run.views.assign(part=places.map(split_places(places, MORE_BLOCKS)))

    def boxed(picture: np.ndarray, camera: Row, rows: list[Row]) -> Result:
        boxes = np.array([box_of_view(camera, row) for row in rows])
        names = [f"{row['building_id']}/{row['face']}" for row in rows]
        return use(band_of(picture, camera), _sized(Boxed(boxes, names, True, rows[0]["part"])))

    # A picture of buildings on both sides of the split belongs to neither.
    return list(run.map_images(views[views.groupby("image_id")["part"].transform("nunique") == 1], boxed)[0])


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: PositiveInt | None = None
    height: PositiveInt | None = None
    place: int | str | None = None


class _Annotation(BaseModel):
    id: int | str
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Category(BaseModel):
    id: int | str
    name: str


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def _from_coco[Result](data: str, use: Callable[[np.ndarray, Boxed], Result]) -> list[Result | None]:
    path = _coco_file(data)
    coco = _read_coco(path)
    by_image = _facades_by_image(coco, path)
    _check_count(sum(map(len, by_image.values())), path)
    places = {
        image.id: posixpath.dirname(image.file_name) if image.place is None else str(image.place)
        for image in coco.images
    }
    advice = 'put each street\'s pictures in a folder of their own, or give each COCO image a "place"'
    parts = split_places((places[image] for image, boxes in by_image.items() for _ in boxes), advice)

    def boxed(image: _Image) -> Result | None:
        if places[image.id] not in parts:
            return None
        picture = read_picture(storage.join(storage.parent(path), image.file_name))
        height, width = picture.shape[:2]
        if (image.width or width, image.height or height) != (width, height):
            labelled = f"{image.width} x {image.height}"
            raise InputError(f"{image.file_name} is {width} x {height} pixels, but {path} labels it as {labelled}")
        boxes = np.array([annotation.bbox for annotation in by_image[image.id]]).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        if wraps := width == 2 * height:
            boxes = boxes * band.WIDTH / width - np.array([0, 1, 0, 1]) * (band.WIDTH / 4 - band.HORIZON_ROW)
            picture = band_of(picture, _LEVEL_PANORAMA)
        boxes = boxes.clip(0, np.tile([picture.shape[1] * (2 if wraps else 1), picture.shape[0]], 2))
        names = [str(annotation.id) for annotation in by_image[image.id]]
        return use(picture, _sized(Boxed(boxes, names, wraps, parts[places[image.id]])))

    return in_threads(boxed, coco.images)


def _coco_file(data: str) -> str:
    with storage.reading(data):
        if not storage.is_folder(data):
            return data
        found = [file for file in storage.files_below(data) if file.endswith(".json") and "/" not in file]
    if len(found) != 1:
        raise InputError(f"{data} is no run's output, and holds {len(found)} JSON files: give one COCO file")
    return storage.join(data, found[0])


def _read_coco(path: str) -> _Coco:
    with storage.reading(path):
        text = storage.read_bytes(path).decode("utf-8-sig", "replace")
    try:
        return _Coco.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is not a COCO file: {' '.join(map(str, (*first['loc'], first['msg'])))}") from error


def _facades_by_image(coco: _Coco, path: str) -> dict[int | str, list[_Annotation]]:
    names = {category.id: category.name.lower() for category in coco.categories}
    used = {annotation.category_id for annotation in coco.annotations}
    if unknown := used - set(names):
        raise InputError(f"{path} has a box of the unknown category {unknown.pop()!r}")
    if unknown := {annotation.image_id for annotation in coco.annotations} - {image.id for image in coco.images}:
        raise InputError(f"{path} has a box in the unknown image {unknown.pop()!r}")
    wanted = next((name for name in FACADE_NAMES if name in {names[each] for each in used}), None)
    if used and wanted is None:
        found = ", ".join(sorted(names[each] for each in used))[:200]
        raise InputError(f"{path} has only unknown classes ({found}): call one {' or '.join(FACADE_NAMES)}")
    by_image = defaultdict(list)
    for annotation in coco.annotations:
        if names[annotation.category_id] == wanted and not annotation.iscrowd:
            by_image[annotation.image_id].append(annotation)
    return by_image


def _check_count(boxes: int, source: str) -> None:
    if boxes < MIN_BOXES:
        raise InputError(f"{source} has too few labels: {boxes} facade boxes, where training needs {MIN_BOXES}")


def _sized(boxed: Boxed) -> Boxed:
    keep = (boxed.boxes[:, 2:] - boxed.boxes[:, :2] >= _LEAST_SIDE_PX).all(axis=1)
    return Boxed(boxed.boxes[keep], np.array(boxed.names, object)[keep].tolist(), boxed.wraps, boxed.part)
