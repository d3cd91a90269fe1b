"""The options of `run`, from a job file and the command line."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, model_validator

from streetbuild.errors import InputError
from streetbuild.flood.settings import LossSettings, PathText
from streetbuild.io import storage
from streetbuild.settings import AlignmentSettings, Section, ViewSettings

_PATHS = ("footprints", "images", "out", "streets", "known", "dem", "region", "styles")
# Options that a job file keeps in a section, and the command line does not.
_SECTIONS = {
    "method": "alignment",
    **dict.fromkeys(("depth", "depth_unit", "zone"), "loss"),
    **dict.fromkeys(("gpu", "actors"), "compute"),
}


class ComputeSettings(Section):
    """How much of the cluster to use. None of these changes a result."""

    gpu: bool | None = Field(
        default=None, description="Ask for GPUs. By default they are used if the cluster has one now."
    )
    actors: int | None = Field(
        default=None, ge=1, description="Most perception actors. By default, what the cluster holds now."
    )
    batch_images: int = Field(default=8, ge=1, le=64, description="Images that an actor holds at once.")
    tasks: int = Field(default=256, ge=1, description="Most tasks of one stage that run or wait in Ray at once.")


class JobSettings(Section):
    footprints: PathText = Field(description="Building outlines.")
    out: PathText = Field(description="Folder for the output.")
    images: PathText | None = Field(default=None, description="A table of images, or a folder of geotagged photos.")
    streets: PathText | None = Field(default=None, description="Street centre lines, to cut blocks along.")
    known: PathText | None = Field(default=None, description="Surveyed values or elevation certificates.")
    dem: PathText | None = Field(default=None, description="A terrain model.")
    dem_unit: Literal["m", "ft"] | None = Field(
        default=None, description="Unit of the terrain model, if it states none."
    )
    datum: str | None = Field(
        default=None, description="Vertical datum of the terrain model and the footprints' elevations."
    )
    id_column: str | None = Field(default=None, description="The footprints' id column.")
    layer: str | None = Field(default=None, description="The footprints' layer.")
    bbox: str | tuple[float, float, float, float] | None = Field(
        default=None, description="Keep to west,south,east,north."
    )
    region: PathText | None = Field(default=None, description="Keep to the polygons in this file.")
    style: bool = Field(default=False, description="Name each seen building's style, and write `elements/`.")
    styles: PathText | None = Field(default=None, description="A YAML file of further styles.")
    crops: bool = Field(default=False, description="Save each building's rectified facade pictures in `crops/`.")
    crop_views: int = Field(default=3, ge=1, description="Most pictures that are saved of one building.")
    model: tuple[PathText, ...] = Field(default=(), description="Folders that `streetbuild train` wrote.")
    block_images: int = Field(default=64, ge=4, description="Most images in a block.")
    tile_zoom: int = Field(
        default=12, ge=8, le=17, description="Web map zoom of the tiles; each is one file of each table."
    )
    alignment: AlignmentSettings = AlignmentSettings()
    views: ViewSettings = ViewSettings()
    compute: ComputeSettings = ComputeSettings()
    loss: LossSettings | None = Field(
        default=None, description="The options of `streetbuild loss`, to run it afterwards."
    )
    report: bool = Field(default=False, description="Write `report.html` afterwards.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bbox and self.region:
            raise ValueError("give --bbox or --region, not both")
        if not self.images and (self.style or self.crops):
            raise ValueError("--style and --crops need --images")
        if self.styles and not self.style:
            raise ValueError("--styles needs --style")
        if self.dem_unit and not self.dem:
            raise ValueError("--dem-unit needs --dem")
        return self

    def of_results(self) -> dict[str, Any]:
        """The settings that the tables depend on, with no secret in them."""
        stated = self.model_dump(mode="json", exclude={"out", "compute", "loss", "report", "model"})
        return stated | {name: storage.redact(stated[name]) for name in _PATHS if stated.get(name)}


def load_settings(config: storage.PathLike | None, options: Mapping[str, Any]) -> JobSettings:
    """The job file's settings, overruled by each option that is not None. Paths become absolute, for the workers."""
    given = _read_config(config) if config else {}
    for name, value in options.items():
        if value is None:
            continue
        if name in _SECTIONS:
            name, value = _SECTIONS[name], {name: value}
        earlier = given.get(name)
        given[name] = {**earlier, **value} if isinstance(earlier, Mapping) and isinstance(value, Mapping) else value
    try:
        settings = JobSettings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "missing":
            raise InputError(f"give --{name}, or `{name}:` in a job file") from error
        why = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{name}{': ' if name else ''}{why.removeprefix('Value error, ')}") from error
    paths = {name: storage.absolute(path).rstrip("/") for name in _PATHS if (path := getattr(settings, name))}
    return settings.model_copy(update=paths)


def _read_config(path: storage.PathLike) -> dict[str, Any]:
    with storage.reading(path, yaml.YAMLError):
        given = yaml.safe_load(storage.read_bytes(path)) or {}
    if not isinstance(given, dict):
        raise InputError(f"{storage.redact(path)} must hold settings as `name: value`")
    return given
