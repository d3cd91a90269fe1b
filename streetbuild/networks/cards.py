"""A trained model's folder: its weights, and a card that says what they are. Importable without torch."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from streetbuild.errors import InputError
from streetbuild.io import storage

Recipe = Literal["detector", "similarity", "height", "tbff", "trencnet", "heads", "style"]
RECIPES: tuple[Recipe, ...] = get_args(Recipe)
CARD_FILE, WEIGHTS_FILE, METRICS_FILE = "card.json", "weights.safetensors", "metrics.json"
_MAX_WEIGHTS_BYTES = 4 * 2**30


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    recipe: Recipe
    weights_sha256: str
    architecture: dict[str, Any] = {}  # the network's arguments
    attributes: tuple[str, ...] = ()  # the columns of `buildings` that it estimates
    calibration: dict[str, float] = {}  # see `attributes.estimates_of`
    interval_scales: dict[str, PositiveFloat] = {}  # factors on the measured intervals
    training: dict[str, Any] = {}  # data, settings and versions, for people to read


@dataclass(frozen=True)
class Model:
    folder: str
    card: Card

    @property
    def version(self) -> str:
        """Changes with whatever changes the model's answers."""
        facts = self.card.model_dump_json(exclude={"training"})
        return f"{self.card.recipe}-{hashlib.sha256(facts.encode()).hexdigest()[:12]}"

    def weights(self) -> bytes:
        path = storage.join(self.folder, WEIGHTS_FILE)
        with storage.reading(path):
            weights = storage.read_bytes(path, max_bytes=_MAX_WEIGHTS_BYTES)
        if hashlib.sha256(weights).hexdigest() != self.card.weights_sha256:
            raise InputError(
                f"{path} is not the {self.card.recipe} model that {CARD_FILE} describes: "
                "it is damaged, or comes from another recipe or training"
            )
        return weights


def read_model(folder: storage.PathLike) -> Model:
    """The model in a folder that `streetbuild train` wrote, with its weights checked against its card."""
    model = Model(storage.absolute(folder), read_card(folder))
    model.weights()
    return model


def read_card(folder: storage.PathLike) -> Card:
    path = storage.join(folder, CARD_FILE)
    with storage.reading(folder):
        if not storage.exists(path):
            raise InputError(f"{folder} has no {CARD_FILE}: give a folder that `streetbuild train` wrote")
        text = storage.read_bytes(path)
    try:
        return Card.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is not a model card: {' '.join(map(str, (*first['loc'], first['msg'])))}") from error


def write_model(folder: str, weights: bytes, metrics: dict[str, Any], **card: Any) -> None:
    storage.write_bytes(storage.join(folder, WEIGHTS_FILE), weights)
    storage.write_bytes(storage.join(folder, METRICS_FILE), json.dumps(metrics, indent=2, allow_nan=False).encode())
    text = Card(weights_sha256=hashlib.sha256(weights).hexdigest(), **card).model_dump_json(indent=2)
    storage.write_bytes(storage.join(folder, CARD_FILE), text.encode())
