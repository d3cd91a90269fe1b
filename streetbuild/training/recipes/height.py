"""Height from one picture, after pre-training on the share of a street picture that is building."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from streetbuild.networks.height import HeightNetwork, frame_views
from streetbuild.training.course import Course, Learned, Prepared
from streetbuild.training.estimating import judged, teach
from streetbuild.training.masks import building_shares
from streetbuild.training.samples import Samples, framed_views, labelled, labels_of
from streetbuild.training.settings import HeightSettings
from streetbuild.training.sources import Sources, read_run, read_truth
from streetbuild.training.splits import TRAIN

TAKES = ("truth", "labels")


@dataclass(frozen=True)
class HeightData:
    heights: Samples
    shares: Samples | None  # with the share of building where the height would be


def prepare(sources: Sources, settings: HeightSettings) -> Prepared:
    run = read_run(sources.data)
    labels = labels_of(run, read_truth(sources.truth, run), [settings.target])
    shares = None
    if sources.labels and settings.pretraining_epochs:
        held_out = set(labels["place"][labels["part"] != TRAIN])
        pictures, values = building_shares(sources.labels, settings.size_px, held_out)
        table = pd.DataFrame({settings.target: values, "part": TRAIN, "rank": 0, "building_id": range(len(values))})
        shares = Samples(table, pictures, np.zeros((len(values), 0), np.float32))
    heights = labelled(framed_views(run, labels, frame_views, settings), labels)
    architecture = {"backbone": settings.backbone, "size_px": settings.size_px, "attributes": [settings.target]}
    summary = heights.summary() | {"pretraining_pictures": len(shares or ())}
    return Prepared(HeightData(heights, shares), architecture, summary)


def learn(data: HeightData, course: Course) -> Learned:
    network = course.network(HeightNetwork)
    if data.shares and not course.start:
        teach(course, "pretraining", network, data.shares, epochs=course.settings.pretraining_epochs)
    teach(course, "height", network, data.heights)
    return judged(network, data.heights)
