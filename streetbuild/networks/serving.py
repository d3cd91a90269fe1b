"""Trained models at work in `run` and `describe`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load

from streetbuild.errors import InputError
from streetbuild.networks import height, tbff, trencnet
from streetbuild.networks.attributes import AttributeNetwork, estimates_of
from streetbuild.networks.boxes import boxes_of_facades, facades_of_boxes
from streetbuild.networks.cards import Model
from streetbuild.networks.detector import Detector
from streetbuild.networks.models import Models
from streetbuild.networks.similarity import Siamese, crops_of
from streetbuild.networks.subjects import Framed, Framer, Subject
from streetbuild.perception.devices import chosen_device
from streetbuild.perception.facades import embed, layouts_of
from streetbuild.perception.observation import Observation
from streetbuild.perception.perceiver import Levelled, Perceiver
from streetbuild.perception.segmenter import Segmentation

NETWORKS: dict[str, Callable[..., Any]] = {
    "detector": Detector,
    "similarity": Siamese,
    "height": height.HeightNetwork,
    "tbff": tbff.TbffNetwork,
    "trencnet": trencnet.TrencNetwork,
}
_LEAST_SCORE = 0.5


def load_network(model: Model, device: str | torch.device | None = None) -> Any:
    try:
        network = NETWORKS[model.card.recipe](**model.card.architecture)
        network.load_state_dict(load(model.weights()))
    except (TypeError, RuntimeError, SafetensorError) as error:
        raise InputError(f"the weights in {model.folder} do not fit the {model.card.recipe} of its card") from error
    return network.to(chosen_device(device)).eval()


def perceiver_for(models: Models, device: str | None = None, threads: int | None = None) -> Perceiver:
    return _TrainedPerceiver(models, device, threads)


class _TrainedPerceiver(Perceiver):
    def __init__(self, models: Models, device: str | None, threads: int | None) -> None:
        heads = models.of("heads")
        super().__init__(heads.weights() if heads else None, device, threads)
        self.detector, self.siamese = (
            model and load_network(model, self.segmenter.device)
            for model in (models.of("detector"), models.of("similarity"))
        )

    def read(self, image: Levelled, maps: Segmentation) -> Observation:
        observation = super().read(image, maps)
        facades = observation.facades
        if self.detector:
            boxes, scores = self.detector.detect(image.band, wraps=True)
            facades = np.sort(facades_of_boxes(boxes[scores >= _LEAST_SCORE]), order="azimuth")
            layouts = layouts_of(facades, observation.profile, maps.features, image.band)
            facades["embedding"] = embed(layouts, self.segmenter.embedding_weights)
        if self.siamese:
            crops = crops_of(image.band, boxes_of_facades(facades), self.siamese.size_px, wraps=True)
            facades["embedding"] = self.siamese.embeddings(crops)
        return replace(observation, facades=facades)


@dataclass(frozen=True)
class _Served:
    model: Model
    network: AttributeNetwork
    frame_views: Framer
    frame_photo: Callable[[np.ndarray, int], Framed] | None

    def framed(self, subject: Subject) -> Framed:
        if subject.camera is not None and subject.view is not None:
            return self.frame_views(subject.picture, subject.camera, [subject.view], self.network.size_px)[0]
        if self.frame_photo is None:
            raise InputError(f"a {self.model.card.recipe} model needs each picture's pose")
        return self.frame_photo(subject.picture, self.network.size_px)


class Estimator:
    """Every model that looks at a building's best view."""

    def __init__(self, models: Models, device: str | None = None) -> None:
        self._served = []
        for model in models.estimating:
            network = load_network(model, device)
            if model.card.recipe == "tbff":
                self._served.append(_Served(model, network, tbff.framer_for(network.regions, device), None))
            else:
                module = height if model.card.recipe == "height" else trencnet
                self._served.append(_Served(model, network, module.frame_views, module.frame_photo))

    def estimate(self, subjects: Sequence[Subject]) -> pd.DataFrame:
        """A row for each subject: the models' attributes, each with its interval or confidence."""
        tables = [
            estimates_of(served.network.outputs(map(served.framed, subjects)), served.model.card.calibration)
            for served in (self._served if subjects else ())
        ]
        return pd.concat([pd.DataFrame(index=range(len(subjects))), *tables], axis=1)
