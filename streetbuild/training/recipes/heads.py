"""The default network's decoder, fine-tuned on a user's masks; and its intervals, recalibrated on their survey."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
import torch
from safetensors.torch import load, save

from streetbuild.appearance.reader import Reader
from streetbuild.classes import UNKNOWN, Pixel
from streetbuild.errors import InputError, StreetbuildError
from streetbuild.perception.band import WIDTH
from streetbuild.perception.network import STRIDE, StreetNetwork
from streetbuild.perception.perceiver import Perceiver
from streetbuild.perception.segmenter import Segmenter
from streetbuild.perception.version import DEFAULT_WEIGHTS
from streetbuild.training.calibration import MIN_VALUES, Surveyed, recalibrate, surveyed_blocks
from streetbuild.training.checkpoints import tensors_of
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.masks import UNLABELLED, MaskedFile, masked_files, read_masked
from streetbuild.training.settings import HeadsSettings
from streetbuild.training.sources import Sources, in_threads, is_run, read_run, read_truth
from streetbuild.training.splits import TEST, split_places
from streetbuild.training.street.crops import crop_of
from streetbuild.training.street.examples import BAND_ROWS, END, NOT_AN_END, UNCHECKED, Example
from streetbuild.training.street.loss import batch_of, segmentation_loss

TAKES = ("truth", "labels")
MIN_MASKS = 6
_LONGEST_PHOTO_PX = 1024
_SCALES = (0.7, 1.3)
_SURELY_NO_END, _SURELY_AN_END = 0.1, 0.5

type Masked = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class HeadsData:
    train: list[Masked]
    test: list[Masked]
    surveyed: list[Surveyed]


class _FixedNorms(StreetNetwork):
    """A few crops would give worse statistics than those that the weights came with."""

    def train(self, mode: bool = True) -> Self:
        return super().train(False)


def prepare(sources: Sources, settings: HeadsSettings) -> Prepared:
    surveyed, labels = [], sources.labels
    if is_run(sources.data) or sources.truth or sources.labels:
        run = read_run(sources.data)
        if not sources.truth and not labels:
            raise InputError("give a survey as --truth, masks as --labels, or both")
        if sources.truth and (settings.calibration_images or not labels):
            surveyed = surveyed_blocks(run, read_truth(sources.truth, run), settings.calibration_images)
    else:
        labels = sources.data
    train, test = _split_masks(labels) if labels else ([], [])
    summary = {"masks": {"train": len(train), "test": len(test)}, "surveyed_blocks": len(surveyed)}
    return Prepared(HeadsData(train, test, surveyed), {}, summary)


def _split_masks(folder: str) -> tuple[list[Masked], list[Masked]]:
    files = masked_files(folder)
    if len(files) < MIN_MASKS:
        raise InputError(f"too few labels: {folder} has {len(files)} masks, where training needs {MIN_MASKS}")
    parts = split_places((file.place for file in files), "put each street's pictures and masks in a folder of its own")
    train, test = ([file for file in files if (parts[file.place] == TEST) == held] for held in (False, True))
    return in_threads(_at_band_scale, train), in_threads(_at_band_scale, test)


def _at_band_scale(file: MaskedFile) -> Masked:
    picture, mask = read_masked(file)
    height, width = mask.shape
    panorama = width == 2 * height
    scale = WIDTH / width if panorama else min(_LONGEST_PHOTO_PX / max(height, width), 1)
    size, rows = (round(width * scale), round(height * scale)), slice(*BAND_ROWS) if panorama else slice(None)
    mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)[rows].copy()
    if (mask[::STRIDE, ::STRIDE] == UNLABELLED).all():
        raise InputError(f"{file.mask} has no labelled pixel")
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)[rows].copy(), mask


def learn(data: HeadsData, course: Course) -> Learned:
    weights, metrics = course.start or DEFAULT_WEIGHTS.read_bytes(), {}
    scales: dict[str, float] = {}
    device = course.trainer.device
    if data.train:
        before = Segmenter(weights, device)
        weights = save(_fine_tuned([_example(*masked, before) for masked in data.train], load(weights), course))
        areas = np.sum([np.bincount(mask.ravel(), minlength=256) for _, mask in data.train], axis=0)
        commonest = areas[:UNLABELLED].argmax()
        counts, old = (_confusion(segmenter, data.test) for segmenter in (Segmenter(weights, device), before))
        union = counts.sum(axis=0) + counts.sum(axis=1) - counts.diagonal()
        metrics = {
            "measure": "share of pixels wrong",
            "error": 1 - counts.trace() / counts.sum(),
            "baseline_error": 1 - counts[commonest].sum() / counts.sum(),
            "error_before": 1 - old.trace() / old.sum(),
            "iou": {pixel.name.lower(): counts[pixel, pixel] / union[pixel] for pixel in Pixel if counts[pixel].any()},
        }
    if data.surveyed:
        scales, intervals = recalibrate(data.surveyed, Perceiver(weights, device), Reader(device))
        metrics = (metrics or _coverage_errors(intervals)) | {"intervals": intervals}
    return Learned(load(weights), metrics, {"interval_scales": scales})


def _example(picture: np.ndarray, mask: np.ndarray, before: Segmenter) -> Example:
    """Masks do not say where facades end, so the network is held to the ends that it was already sure of."""
    chance = cv2.resize(before.segment(picture[None])[0].ends, picture.shape[1::-1])
    ends = np.select([chance < _SURELY_NO_END, chance > _SURELY_AN_END], [NOT_AN_END, END], UNCHECKED)
    allowed = np.where(mask == UNLABELLED, UNKNOWN, 1 << mask.clip(max=len(Pixel)).astype(np.uint16))
    return Example(picture, allowed.astype(np.uint16), ends.astype(np.uint8))


def _fine_tuned(examples: list[Example], tensors: dict[str, torch.Tensor], course: Course) -> dict[str, torch.Tensor]:
    network = _FixedNorms()
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    network.trunk.requires_grad_(False)

    def batch(rows: np.ndarray, random: np.random.Generator) -> tuple[Any, ...]:
        chosen = (examples[row % len(examples)] for row in rows)
        return batch_of([crop_of(example, _SCALES, example.rgb.shape[1] != WIDTH, random) for example in chosen])

    def loss(network: StreetNetwork, rgb: torch.Tensor, *labels: torch.Tensor) -> torch.Tensor:
        return segmentation_loss(*network(rgb)[:2], *labels)

    network.to(memory_format=torch.channels_last)
    course.fit("heads", network, len(examples) * course.settings.crops_per_picture, batch, loss)
    return tensors | tensors_of(network)


def _confusion(segmenter: Segmenter, pictures: list[Masked]) -> np.ndarray:
    """Pixel counts, by true class and then by the class given."""
    counts = np.zeros((256, len(Pixel)))
    for picture, mask in pictures:
        guess = segmenter.segment(picture[None])[0].classes.argmax(axis=0)
        np.add.at(counts, (mask[::STRIDE, ::STRIDE], guess), 1)
    return counts[: len(Pixel)]


def _coverage_errors(intervals: dict[str, Any]) -> dict[str, Any]:
    if not intervals:
        raise StreetbuildError(f"no length could be measured on {MIN_VALUES} of the surveyed buildings")
    after, before = (
        np.mean([abs(length[key] - 0.9) for length in intervals.values()])
        for key in ("coverage_90", "coverage_90_before")
    )
    return {"measure": "distance of the intervals' coverage from 0.9", "error": after, "baseline_error": before}
