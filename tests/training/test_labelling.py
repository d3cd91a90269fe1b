"""The labels, against small pictures whose truth is known."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from streetbuild.classes import UNKNOWN, Pixel, any_of
from streetbuild.training.labelling import masks
from streetbuild.training.labelling.annotations import Annotation, read_annotations
from streetbuild.training.labelling.bits import completed, teacher_mask, with_shapes
from streetbuild.training.labelling.cutouts import cut_outs
from streetbuild.training.labelling.pictures import read_mask
from streetbuild.training.labelling.public import Cmp, cmp_mask, facades_masks
from streetbuild.training.labelling.teacher import train_teacher

TRAIN = Path(__file__).parents[3] / "shared/data/train"
SKY, WALL, WINDOW, DOOR, GROUND = (any_of(Pixel[name]) for name in ("SKY", "WALL", "WINDOW", "DOOR", "GROUND"))
CORNICE, VEGETATION = any_of(Pixel.CORNICE), any_of(Pixel.VEGETATION)
NOTHING = Annotation([], [], [], [])


def box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.int32)


@pytest.fixture
def train_folder(tmp_path):
    folder = tmp_path / "train"
    for name in ("cmp", "facades", "streets"):
        (folder / name).mkdir(parents=True)
    labels = np.full((200, 120), Cmp.BACKGROUND, np.uint8)
    labels[20:190, 10:110] = Cmp.FACADE
    labels[20:28, 10:110] = labels[54:60, 28:62] = Cmp.CORNICE
    labels[60:100, 30:60] = Cmp.WINDOW
    labels[140:190, 70:95] = Cmp.DOOR
    Image.fromarray(labels).save(folder / "cmp/a.png")
    Image.new("RGB", (120, 200), "tan").save(folder / "cmp/a.webp")
    Image.new("RGB", (128, 128), "grey").save(folder / "facades/b.webp")
    outlines = [
        (2, box(40, 30, 60, 60)),
        (1, box(10, 10, 110, 110)),
        (3, box(70, 90, 115, 120)),
        (3, box(0, 95, 30, 127)),
    ]
    coco = {
        "images": [{"id": 1, "file_name": "b.webp", "width": 128, "height": 128}],
        "categories": [{"id": 1, "name": "facade"}, {"id": 2, "name": "window"}, {"id": 3, "name": "car"}],
        "annotations": [{"image_id": 1, "category_id": c, "segmentation": [xy.ravel().tolist()]} for c, xy in outlines],
    }
    (folder / "facades/annotations.json").write_text(json.dumps(coco))
    return folder


def test_only_the_cornice_on_top_of_a_cmp_wall_is_a_cornice(train_folder):
    mask = cmp_mask(train_folder / "cmp/a.webp")
    assert (mask[24, 50], mask[57, 45], mask[80, 45], mask[160, 80]) == (CORNICE, WALL, WINDOW, DOOR)
    assert mask[5, 5] == UNKNOWN
    assert mask[180, 30] & any_of(Pixel.FOUNDATION)


def test_a_roboflow_facade_may_hide_a_door_below_and_a_roof_above(train_folder):
    mask = facades_masks(train_folder / "facades")["b"]
    assert (mask[45, 50], mask[55, 90], mask[100, 90], mask[2, 2]) == (WINDOW, WALL, any_of(Pixel.OBJECT), UNKNOWN)
    assert mask[100, 50] & DOOR and not mask[15, 50] & DOOR
    assert mask[15, 50] & any_of(Pixel.ROOF) and not mask[100, 50] & any_of(Pixel.ROOF)


def test_cut_outs_are_whole_things(train_folder):
    found = cut_outs(train_folder)
    assert [piece.shape for piece in found["windows"] + found["doors"]] == [(40, 30, 4), (50, 25, 4)]
    assert [piece.shape for piece in found["cars"]] == [(31, 46, 4)]  # the other car is cut by the picture's edge
    ((picture, pixels),) = found["facades"]
    assert picture.shape[:2] == pixels.shape == (170, 100)
    assert pixels[-1, 70] == Pixel.DOOR


@pytest.mark.parametrize("wall_colour", [(140, 70, 50), (225, 222, 210)])
@pytest.mark.parametrize("teacher_error_px", [-5, 6])
def test_the_skyline_lands_on_the_pictures_edge(wall_colour, teacher_error_px):
    picture = np.full((160, 160, 3), 250.0)
    picture[80:] = wall_colour + np.random.default_rng(0).normal(0, 3, (80, 160, 3))
    sky = 1 / (1 + np.exp((np.arange(2, 160, 4) - 80 - teacher_error_px) / 3))
    cells = np.zeros((len(Pixel), 40, 40), np.float32)
    cells[Pixel.SKY], cells[Pixel.WALL] = sky[:, None], 1 - sky[:, None]
    mask = teacher_mask(picture.astype(np.uint8), cells, np.full((160, 160), UNKNOWN, np.uint16))
    assert (mask[:80] & SKY).all() and (mask[80:] & WALL).all()
    assert (mask[:77] == SKY).all() and not (mask[83:] & SKY).any()


def test_a_drawn_door_decides_its_inside_and_is_ruled_out_around_it():
    annotation = Annotation([], [(DOOR, box(30, 20, 50, 70))], [], [])
    mask = with_shapes(np.full((100, 100), WALL, np.uint16), annotation)
    assert (mask[69, 40], mask[70, 40], mask[71, 40]) == (DOOR, DOOR | WALL, WALL)
    given = annotation.painted(np.full((100, 100), UNKNOWN, np.uint16))
    assert (given[40, 40], given[76, 40], given[95, 40]) == (DOOR, UNKNOWN - DOOR, UNKNOWN)


def test_public_labels_outrank_the_teacher_unless_they_are_hidden():
    public = np.uint16([UNKNOWN, WALL | CORNICE, WINDOW, WINDOW])
    taught = np.uint16([SKY, CORNICE, WALL, VEGETATION])
    assert completed(public, taught).tolist() == [SKY, CORNICE, WINDOW, WINDOW | VEGETATION]


def test_cmp_background_is_sky_where_plain_and_bright_and_never_wall(train_folder, tmp_path, monkeypatch):
    picture = np.full((200, 120, 3), (200, 170, 120), np.uint8)
    picture[:20] = 250
    Image.fromarray(picture).save(train_folder / "cmp/a.webp", lossless=True)
    monkeypatch.setattr(masks, "read_subjects", lambda *_: {"cmp/a.webp": SimpleNamespace(annotation=NOTHING)})
    monkeypatch.setattr(masks, "taught_by", lambda _: None)
    masks.make_masks(train_folder, tmp_path / "masks", tmp_path / "cache")
    mask = read_mask(tmp_path / "masks/cmp/a.png")
    assert (mask[8, 60], mask[100, 4], mask[195, 60], mask[120, 60]) == (SKY, UNKNOWN, UNKNOWN, WALL)


def test_a_few_points_become_a_dense_mask(train_folder, tmp_path, monkeypatch):
    truth = np.repeat([SKY, WALL, GROUND], 64)[:, None].repeat(192, axis=1)
    picture = np.uint8([(150, 190, 250), (150, 70, 50), (90, 90, 90)]).repeat(64, axis=0)[:, None].repeat(192, axis=1)
    Image.fromarray(picture).save(train_folder / "streets/c.webp", lossless=True)
    (tmp_path / "cache/streets").mkdir(parents=True)
    np.save(tmp_path / "cache/streets/c.npy", np.tile(cv2.resize(picture, (12, 12)) / 40 - 3, 4))  # in place of DINOv2
    points = [(int(truth[y, 0]), np.array([96, y])) for y in (30, 96, 160)]
    monkeypatch.setattr(masks, "read_annotations", lambda: {"streets/c.webp": Annotation(points, [], [7], [[0, 20]])})
    monkeypatch.setattr(masks, "train_teacher", lambda pictures, **_: train_teacher(pictures, steps=40))
    masks.make_masks(train_folder, tmp_path / "masks", tmp_path / "cache")
    mask = read_mask(tmp_path / "masks/streets/c.png")
    assert (mask & truth > 0).mean() > 0.99 and (mask == truth).mean() > 0.8
    assert json.loads((tmp_path / "masks/streets/c.json").read_text()) == {"boundaries": [7], "checked": [[0, 20]]}
    assert (read_mask(tmp_path / "masks/cmp/a.png") == cmp_mask(train_folder / "cmp/a.webp")).all()


@pytest.mark.skipif(not TRAIN.exists(), reason="needs the training pictures")
def test_annotations_lie_inside_training_pictures():
    for name, annotation in read_annotations().items():
        width, height = Image.open(TRAIN / name).size
        size = (2048, 1024) if width >= 2000 else (width, height)
        for _, xy in annotation.points + annotation.shapes:
            assert (xy >= 0).all() and (xy <= size).all(), name
        assert all(any(left <= x <= right for left, right in annotation.checked) for x in annotation.boundaries)
