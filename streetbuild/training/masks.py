"""Pictures with a class for each pixel: in this project's classes, or as Cityscapes lays them out."""

import io
import posixpath
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from PIL import Image

from streetbuild.classes import Pixel
from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.photos import photos_below
from streetbuild.networks.height import frame_photo
from streetbuild.training.sources import in_threads, packed, read_picture

UNLABELLED = 255
CITYSCAPES_BUILDING = 11
_CITYSCAPES_MASK, _CITYSCAPES_PICTURE = "_gtFine_labelIds.png", "_leftImg8bit"


class MaskedFile(NamedTuple):
    picture: str
    mask: str
    place: str


def masked_files(folder: str) -> list[MaskedFile]:
    """Each `masks/PLACE/NAME.png`, with its `images/PLACE/NAME.*`."""
    with storage.reading(folder):
        pictures = {posixpath.splitext(file)[0]: file for file in photos_below(folder)}
    found = []
    for stem, mask in pictures.items():
        if stem.startswith("masks/"):
            name = stem.removeprefix("masks/")
            if f"images/{name}" not in pictures:
                raise InputError(f"{folder} has {mask}, but no picture images/{name}.*")
            paths = (storage.join(folder, file) for file in (pictures[f"images/{name}"], mask))
            found.append(MaskedFile(next(paths), next(paths), posixpath.dirname(name)))
    if not found:
        raise InputError(f"{folder} has no masks: lay it out as images/PLACE/NAME.jpg and masks/PLACE/NAME.png")
    return found


def read_masked(file: MaskedFile) -> tuple[np.ndarray, np.ndarray]:
    picture, mask = read_picture(file.picture), _read_mask(file.mask)
    if mask.shape != picture.shape[:2]:
        sizes = (" x ".join(map(str, layer.shape[1::-1])) for layer in (mask, picture))
        raise InputError(f"{file.mask} is {next(sizes)} pixels, but its picture is {next(sizes)}")
    if unknown := set(np.unique(mask).tolist()) - {*Pixel, UNLABELLED}:
        classes = ", ".join(f"{pixel.value} {pixel.name.lower()}" for pixel in Pixel)
        raise InputError(f"{file.mask} has the unknown class {min(unknown)}: use {classes}, {UNLABELLED} unlabelled")
    return picture, mask.astype(np.uint8)


def building_shares(folder: str, size_px: int, left_out: Collection[str]) -> tuple[list[bytes], np.ndarray]:
    """Pictures, and the share of each that is building. A city whose name is in `left_out` is passed over."""
    with storage.reading(folder):
        files = photos_below(folder)
    pictures = {posixpath.splitext(posixpath.basename(file))[0] + "/" + _city(file): file for file in files}
    # The masks of Cityscapes' own test cities are blank.
    masks = [file for file in files if file.endswith(_CITYSCAPES_MASK) and "test" not in file.split("/")]
    masks = [mask for mask in masks if _city(mask) not in left_out]
    if not masks:
        raise InputError(f"{folder} has no Cityscapes masks, named NAME{_CITYSCAPES_MASK}")

    def shared(mask: str) -> tuple[bytes, float]:
        name = posixpath.basename(mask).replace(_CITYSCAPES_MASK, _CITYSCAPES_PICTURE)
        if (file := pictures.get(f"{name}/{_city(mask)}")) is None:
            raise InputError(f"{folder} has {mask}, but no picture {name}.png")
        share = np.mean(_read_mask(storage.join(folder, mask)) == CITYSCAPES_BUILDING)
        return packed(frame_photo(read_picture(storage.join(folder, file)), size_px).picture), float(share)

    packs, shares = zip(*in_threads(shared, masks), strict=True)
    if not any(shares):
        raise InputError(f"no mask in {folder} has a pixel of {CITYSCAPES_BUILDING}, Cityscapes' label for buildings")
    return list(packs), np.array(shares, np.float32)


def _city(file: str) -> str:
    return posixpath.basename(posixpath.dirname(file))


def _read_mask(path: str) -> np.ndarray:
    with storage.reading(path, Image.DecompressionBombError):
        mask = np.asarray(Image.open(io.BytesIO(storage.read_bytes(path))))
    if mask.ndim > 2:
        raise InputError(f"{path} is in colour: save it with one channel, which holds each pixel's class number")
    return mask
