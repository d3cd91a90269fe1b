"""The stages called in this process, one after another, for tests that are not about Ray itself."""

import pickle
from contextlib import nullcontext

from streetbuild.pipeline import describe, job, perceive
from streetbuild.pipeline.flow import Result, attempt
from streetbuild.pipeline.workers import Pool, finished

POOL = Pool(1, "cpu", 1, {})


class InlineDescribers:
    def __init__(self, job, pool):
        self._actor = describe.DescribeBlocks(job, pool)

    def start(self, block, earlier):
        measured = earlier["measure"][block.id]
        return finished(self._actor.describe(block, measured.key) if measured.notes.get("describe") else Result())

    def close(self):
        pass


def _as_calls(job, work):
    return lambda *arguments: finished(attempt(work, *pickle.loads(pickle.dumps((job, *arguments)))))


def without_ray(monkeypatch):
    monkeypatch.setattr(job, "ray_session", nullcontext)
    monkeypatch.setattr(job, "pools", lambda compute: (POOL, POOL))
    monkeypatch.setattr(job, "as_tasks", _as_calls)
    monkeypatch.setattr(job, "Describers", InlineDescribers)
    monkeypatch.setattr(
        perceive, "_on_actors", lambda job, pieces, pool: map(perceive.PerceiveImages(job, "cpu"), pieces)
    )
