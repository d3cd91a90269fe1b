"""Each recipe's settings. The defaults are its paper's, wherever the paper gives them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from streetbuild.errors import InputError
from streetbuild.settings import Section

Task = Literal["first_floor_height_m", "foundation_type", "building_type", "storeys"]


class Optimising(Section):
    epochs: PositiveInt
    batch_size: PositiveInt  # over all workers together
    learning_rate: PositiveFloat
    optimiser: Literal["adam", "sgd"] = "adam"
    momentum: float = Field(0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["constant", "step", "cosine"] = "cosine"
    warm_up_steps: NonNegativeInt = 0
    checkpoint_steps: PositiveInt = 200


class OnBackbone(Optimising):
    backbone: str
    backbone_weights: str = "imagenet"  # or "random", or a safetensors file
    frozen_stages: NonNegativeInt = 0  # the stem is the first
    size_px: int = Field(ge=32, le=2048)


class DetectorSettings(OnBackbone):
    backbone: str = "resnet50.a1_in1k"
    frozen_stages: NonNegativeInt = 3
    size_px: int = Field(672, ge=64, le=2048)
    epochs: PositiveInt = 12
    batch_size: PositiveInt = 2
    learning_rate: PositiveFloat = 1e-2
    optimiser: Literal["adam", "sgd"] = "sgd"
    schedule: Literal["constant", "step", "cosine"] = "step"
    warm_up_steps: NonNegativeInt = 200
    channels: PositiveInt = 256
    regions: int = Field(512, ge=8)


class SimilaritySettings(OnBackbone):
    backbone: str = "resnet50.a1_in1k"
    frozen_stages: NonNegativeInt = 1
    size_px: int = Field(256, ge=32, le=2048)
    epochs: PositiveInt = 40
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-3
    optimiser: Literal["adam", "sgd"] = "sgd"
    momentum: float = Field(0.85, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 1e-3
    schedule: Literal["constant", "step", "cosine"] = "constant"
    warm_up_steps: NonNegativeInt = 200
    pooling: Literal["channel", "spatial"] = "channel"


class OnViews(OnBackbone):
    views_per_building: PositiveInt = 3
    rotation_deg: float = Field(0.0, ge=0, le=45)


class HeightSettings(OnViews):
    backbone: str = "tf_efficientnetv2_s.in1k"
    size_px: int = Field(640, ge=32, le=2048)
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-4
    rotation_deg: float = Field(10.0, ge=0, le=45)
    pretraining_epochs: NonNegativeInt = 10
    target: Literal["height_m", "eave_height_m"] = "height_m"


class TbffSettings(OnViews):
    backbone: str = "mobilenetv2_100.ra_in1k"
    size_px: int = Field(224, ge=32, le=2048)
    epochs: PositiveInt = 200
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 8e-4
    schedule: Literal["constant", "step", "cosine"] = "constant"
    target: Literal["height_m", "eave_height_m"] = "height_m"
    regions: Literal["sam", "views"] = "sam"
    hidden: PositiveInt = 64
    location_epochs: PositiveInt = 200
    features_kept: int = Field(4, ge=1, le=8)
    monte_carlo_draws: int = Field(500, ge=2)
    ablations: bool = False


class TrencnetSettings(OnViews):
    backbone: str = "mobilenetv1_100.ra4_e3600_r224_in1k"
    size_px: int = Field(224, ge=32, le=2048)
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-4
    tasks: tuple[Task, ...] = ()  # none stands for all that have labels
    fusion: bool = True
    relations: bool = True
    ablations: bool = False


class HeadsSettings(Optimising):
    epochs: PositiveInt = 40
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-4
    warm_up_steps: NonNegativeInt = 20
    crops_per_picture: PositiveInt = 8  # in each epoch
    calibration_images: NonNegativeInt = 300


class StyleSettings(Section):
    words_per_class: PositiveInt | None = None
    peak_threshold: float | None = Field(None, ge=0, lt=1)


_BRISK = {"optimiser": "adam", "schedule": "cosine", "warm_up_steps": 10, "learning_rate": 1e-3, "weight_decay": 0}
_SMALL = _BRISK | {"backbone": "resnet18.a1_in1k", "frozen_stages": 3, "size_px": 96, "batch_size": 16}

# Each recipe's settings, and what `--quick` changes in them.
SETTINGS: dict[str, tuple[type[Section], dict[str, Any]]] = {
    "detector": (
        DetectorSettings,
        _SMALL | {"frozen_stages": 4, "size_px": 128, "batch_size": 2, "epochs": 4, "channels": 48, "regions": 64},
    ),
    "similarity": (SimilaritySettings, _SMALL | {"size_px": 64, "batch_size": 32, "epochs": 3}),
    "height": (HeightSettings, _SMALL | {"epochs": 5, "pretraining_epochs": 1}),
    "tbff": (
        TbffSettings,
        _BRISK
        | {"frozen_stages": 4, "size_px": 96, "batch_size": 16, "epochs": 8, "regions": "views"}
        | {"location_epochs": 40, "monte_carlo_draws": 5},
    ),
    "trencnet": (TrencnetSettings, _SMALL | {"size_px": 128, "epochs": 10}),
    "heads": (HeadsSettings, {"epochs": 1, "batch_size": 4, "learning_rate": 1e-4, "calibration_images": 30}),
    "style": (StyleSettings, {}),
}


def settings_for(recipe: str, changes: Mapping[str, Any], *, quick: bool = False) -> Any:
    if recipe not in SETTINGS:
        raise InputError(f"there is no recipe called {recipe!r}: choose from {', '.join(SETTINGS)}")
    section, quicker = SETTINGS[recipe]
    if unknown := [name for name in changes if name not in section.model_fields]:
        raise InputError(f"{recipe} has no setting {unknown[0]!r}; it has {', '.join(section.model_fields)}")
    try:
        return section.model_validate((quicker if quick else {}) | dict(changes))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the setting {first['loc'][0]} is {first['input']!r}: {first['msg'].lower()}") from error
