"""Describe: actors reopen each building's best views, for whatever has to look at a whole facade."""

import hashlib
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import ray
from PIL import Image

from streetbuild.appearance.cutouts import Cutout
from streetbuild.attributes.looks import DECODE_WIDTH, looks_of, readings_of, wants_appearance
from streetbuild.errors import ImageError
from streetbuild.geometry.rectify import facade_picture
from streetbuild.perception.pictures import decode
from streetbuild.pipeline.context import Job
from streetbuild.pipeline.flow import Result, Results, attempt
from streetbuild.pipeline.image_files import read_image
from streetbuild.pipeline.plan import Block
from streetbuild.pipeline.store import Tables, digest
from streetbuild.pipeline.workers import TASK_RETRIES, Batcher, Pool, finished

type Facade = tuple[dict[str, Any], np.ndarray]  # a row of `views`, and its picture


class Describers:
    """A pool that starts an actor only when a block has something to describe and the others are busy."""

    def __init__(self, job: Job, pool: Pool) -> None:
        self._arguments = job, pool
        self._class = ray.remote(DescribeBlocks).options(
            max_restarts=-1, max_task_retries=TASK_RETRIES, scheduling_strategy="SPREAD", **pool.resources
        )
        self._last_work: dict[Any, Future[Result]] = {}

    def start(self, block: Block, earlier: Results) -> Future[Result]:
        measured = earlier["measure"][block.id]
        if not measured.notes.get("describe"):
            return finished(Result())
        idle = [actor for actor, work in self._last_work.items() if work.done()]
        actor = idle[0] if idle else self._class.remote(*self._arguments)
        self._last_work[actor] = actor.describe.remote(block, measured.key).future()
        return self._last_work[actor]

    def close(self) -> None:
        for actor in self._last_work:
            ray.kill(actor)


class DescribeBlocks:
    """An actor. Each model loads when a building first needs it."""

    def __init__(self, job: Job, pool: Pool) -> None:
        self._job, self._pool = job, pool
        self._batcher = Batcher(job.settings.compute.batch_images)

    def describe(self, block: Block, measured_key: str) -> Result:
        return attempt(self._describe, block, measured_key)

    def _describe(self, block: Block, measured_key: str) -> Result:
        job, settings = self._job, self._job.settings
        key = digest(
            measured_key,
            job.versions["description"],
            settings.style and (job.versions.get("styles") or True),
            settings.crops and settings.crop_views,
        )
        if job.store.has("describe", key):
            return Result(key, reused=True)
        measured = job.store.load("measure", measured_key, "buildings", "views", "cameras")
        job.store.save("describe", key, self._tables(block, **measured))
        return Result(key)

    def _tables(self, block: Block, buildings: pd.DataFrame, views: pd.DataFrame, cameras: pd.DataFrame) -> Tables:
        settings, estimating = self._job.settings, bool(self._job.science.models.estimating)
        seen = set(buildings["building_id"][buildings["status"] == "seen"])
        by_appearance = set(buildings["building_id"][wants_appearance(buildings)])
        looked_at = seen if settings.style or estimating else by_appearance
        wanted = views["building_id"].isin(looked_at) & (views["rank"] == 0)
        if settings.crops:
            wanted |= views["rank"] < settings.crop_views

        parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        best: list[Facade] = []
        files = self._files(block, cameras["image_id"])
        looks = looks_of(buildings, views)
        for image_id in sorted({*views["image_id"][wanted], *looks["image_id"]}):
            rows, own_looks = views[wanted & (views["image_id"] == image_id)], looks[looks["image_id"] == image_id]
            data = read_image(files[image_id])
            if isinstance(data, ImageError):
                raise data
            picture = decode(data, min_width=DECODE_WIDTH)
            camera = cameras[cameras["image_id"] == image_id].to_dict("records")[0]
            if len(own_looks):
                parts["readings"].append(readings_of(picture, camera, own_looks, self._read))
            facades = [(view, facade_picture(picture, camera, view)[0]) for view in rows.to_dict("records")]
            firsts = [(view, facade) for view, facade in facades if view["rank"] == 0 and view["building_id"] in seen]
            best += firsts
            if settings.crops and facades:
                parts["crops"].append(_crops(facades))
            if estimating and firsts:
                parts["estimates"].append(self._estimates(picture, camera, [view for view, _ in firsts]))

        to_judge = [facade for facade in best if settings.style or facade[0]["building_id"] in by_appearance]
        for tables in self._batcher.map(self._judged, to_judge):
            for name, table in tables.items():
                parts[name].append(table[table["building_id"].isin(by_appearance)] if name == "appearance" else table)
        return {name: pd.concat(frames) for name, frames in parts.items()}

    def _files(self, block: Block, image_ids: pd.Series) -> dict[str, str]:
        files: dict[str, str] = {}
        for tile in block.tiles:
            images = self._job.planned(tile)["images"]
            files |= dict(images.loc[images["image_id"].isin(image_ids), ["image_id", "file"]].to_numpy())
        return files

    def _read(self, cutouts: Sequence[Cutout]) -> pd.DataFrame:
        return pd.concat(self._batcher.map(self._reader.read, cutouts), ignore_index=True)

    def _judged(self, facades: Sequence[Facade]) -> Tables:
        views = pd.DataFrame([view for view, _ in facades])[["building_id", "image_id"]]
        pictures = [picture for _, picture in facades]
        embeddings = self._siglip.embed_pictures(pictures)
        tables = {"appearance": views[["building_id"]].join(self._appearance.classify_embeddings(embeddings))}
        if self._job.settings.style:
            styled = self._styles.classify(pictures, embeddings)
            tables["styles"] = views[["building_id"]].join(styled.styles[["style", "style_confidence"]])
            tables["elements"] = styled.elements.join(views, on="picture").drop(columns="picture")
        return tables

    def _estimates(self, picture: np.ndarray, camera: dict[str, Any], views: list[dict[str, Any]]) -> pd.DataFrame:
        from streetbuild.networks.subjects import Subject

        found = self._batcher.map(self._estimator.estimate, [Subject(picture, camera, view) for view in views])
        return pd.concat(found).assign(building_id=[view["building_id"] for view in views])

    @cached_property
    def _reader(self) -> Any:
        return self._job.science.reader(self._pool.device, self._pool.threads)

    @cached_property
    def _siglip(self) -> Any:
        return self._job.science.siglip(self._pool.device, self._pool.threads)

    @cached_property
    def _appearance(self) -> Any:
        from streetbuild.attributes.appearance import Appearance

        return Appearance(siglip=self._siglip)

    @cached_property
    def _styles(self) -> Any:
        from streetbuild.style.classifier import StyleClassifier

        model = self._job.science.models.of("style")
        weights = model.weights() if model else None
        return StyleClassifier(self._pool.device, self._siglip, self._job.settings.styles, weights)

    @cached_property
    def _estimator(self) -> Any:
        from streetbuild.networks.serving import Estimator

        return Estimator(self._job.science.models, self._pool.device)


def crop_name(building_id: str, rank: int) -> str:
    """Safe on any file system, and different for ids that differ only in case or in punctuation."""
    readable = re.sub(r"[^A-Za-z0-9]", "_", building_id)[:60]
    return f"{readable}-{hashlib.sha256(building_id.encode()).hexdigest()[:10]}-{rank}.jpg"


def _crops(facades: list[Facade]) -> pd.DataFrame:
    rows = []
    for view, picture in facades:
        jpeg = io.BytesIO()
        Image.fromarray(picture).save(jpeg, "JPEG", quality=88)
        rows.append({"building_id": view["building_id"], "rank": view["rank"], "jpeg": jpeg.getvalue()})
    return pd.DataFrame(rows)
