"""Builds the mask of every training picture from the public labels and the model-made annotations."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from torch import nn

from streetbuild.classes import UNKNOWN, Pixel, any_of
from streetbuild.training.labelling.annotations import Annotation, read_annotations
from streetbuild.training.labelling.bits import completed, teacher_mask, with_cmp_sky, with_shapes
from streetbuild.training.labelling.features import patch_features
from streetbuild.training.labelling.pictures import labelled_rows, read_picture, write_mask
from streetbuild.training.labelling.public import cmp_mask, facades_masks
from streetbuild.training.labelling.sharpen import smooth_sky
from streetbuild.training.labelling.teacher import Examples, examples, patch_inputs, predict, train_teacher

# How often the teacher draws a pixel of each source. Points are few and tiny; shapes cover mostly rare classes.
PUBLIC_WEIGHT, SHAPE_WEIGHT, POINT_WEIGHT, SURE_WEIGHT = 0.7, 2.5, 80.0, 0.25
SURE_PROBABILITY = 0.9


@dataclass(frozen=True)
class Subject:
    """A picture that the teacher learns from and labels."""

    picture: np.ndarray
    inputs: np.ndarray
    annotation: Annotation
    public: np.ndarray


def make_masks(train_folder: Path, out_folder: Path, cache_folder: Path) -> None:
    """Writes `out_folder`/{cmp,facades,streets}/STEM.png, and STEM.json where facade boundaries are known."""
    public = public_masks(train_folder)
    subjects = read_subjects(train_folder, cache_folder, public)
    teacher = taught_by(list(subjects.values()))
    for name in sorted(public.keys() | subjects.keys()):
        path = (out_folder / name).with_suffix(".png")
        if name.startswith("cmp/"):  # these show the teacher nothing but wall, so it takes their sky for wall too
            write_mask(path, with_cmp_sky(read_picture(train_folder / name), public[name]))
        else:
            write_mask(path, label(teacher, subjects[name]) if name in subjects else public[name])
        if name in subjects and (annotation := subjects[name].annotation).checked:
            edges = {"boundaries": annotation.boundaries, "checked": annotation.checked}
            path.with_suffix(".part").write_text(json.dumps(edges))
            path.with_suffix(".part").replace(path.with_suffix(".json"))


def public_masks(train_folder: Path) -> dict[str, np.ndarray]:
    masks = {f"cmp/{path.name}": cmp_mask(path) for path in (train_folder / "cmp").glob("*.webp")}
    return masks | {f"facades/{stem}.webp": mask for stem, mask in facades_masks(train_folder / "facades").items()}


def read_subjects(train_folder: Path, cache_folder: Path, public: dict[str, np.ndarray]) -> dict[str, Subject]:
    subjects = {}
    for name, annotation in read_annotations().items():
        picture = read_picture(train_folder / name)
        inputs = patch_inputs(picture[labelled_rows(picture)], patch_features(train_folder / name, cache_folder))
        unlabelled = np.full(picture.shape[:2], UNKNOWN, np.uint16)
        subjects[name] = Subject(picture, inputs, annotation, public.get(name, unlabelled))
    return subjects


def taught_by(subjects: list[Subject]) -> nn.Module:
    """Two rounds: the second also learns from what the first is sure of, which restores the common classes' share."""
    given = [_given_examples(subject) for subject in subjects]
    first = train_teacher(given, steps=800)
    return train_teacher(given + [_sure_examples(first, subject) for subject in subjects])


def label(teacher: nn.Module, subject: Subject) -> np.ndarray:
    rows = labelled_rows(subject.picture)
    mask = np.full_like(subject.public, UNKNOWN)
    shapes = replace(subject.annotation, points=[]).painted(mask)
    mask[rows] = teacher_mask(subject.picture[rows], predict(teacher, subject.inputs), shapes[rows])
    return with_shapes(completed(subject.public, mask), subject.annotation)


def _given_examples(subject: Subject) -> Examples:
    rows, unlabelled = labelled_rows(subject.picture), np.full_like(subject.public, UNKNOWN)
    weight = np.full(unlabelled.shape, PUBLIC_WEIGHT, np.float32)
    weight[subject.annotation.painted(unlabelled) != UNKNOWN] = SHAPE_WEIGHT
    weight[replace(subject.annotation, shapes=[]).painted(unlabelled) != UNKNOWN] = POINT_WEIGHT
    # Roboflow's outlines of bare trees take in whatever is behind them.
    behind = np.uint16(any_of(Pixel.VEGETATION, Pixel.SKY, Pixel.WALL, Pixel.WINDOW))
    public = np.where((subject.public == any_of(Pixel.VEGETATION)) & ~_green(subject.picture), behind, subject.public)
    mask = subject.annotation.painted(public)
    mask[mask == any_of(Pixel.VEGETATION, Pixel.SKY)] = any_of(Pixel.VEGETATION)  # learn crowns; colour finds the gaps
    return examples(subject.inputs, mask[rows], weight[rows])


def _green(picture: np.ndarray) -> np.ndarray:
    return picture[..., 1] > np.maximum(picture[..., 0], picture[..., 2])


def _sure_examples(teacher: nn.Module, subject: Subject) -> Examples:
    cells = predict(teacher, subject.inputs)
    common = (Pixel.SKY, Pixel.WALL, Pixel.WINDOW, Pixel.GROUND, Pixel.VEGETATION, Pixel.OBJECT)
    mask = np.full(cells.shape[1:], UNKNOWN, np.uint16)
    for pixel in common:
        mask[cells[pixel] > SURE_PROBABILITY] = any_of(pixel)
    rows = labelled_rows(subject.picture)
    given = subject.annotation.painted(subject.public)[rows]
    mask = cv2.resize(mask, given.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    sky = smooth_sky(subject.picture[rows], cells[Pixel.SKY])
    mask[sky] = any_of(Pixel.SKY)
    mask[mask & given == 0] = UNKNOWN
    skyline = cv2.morphologyEx(sky.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((25, 25))) > 0
    return examples(subject.inputs, mask, np.where(skyline & sky, SHAPE_WEIGHT, SURE_WEIGHT))
