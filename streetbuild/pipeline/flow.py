"""Runs each piece of work as soon as the pieces that it reads are done."""

import queue
import re
import threading
import time
import traceback
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from streetbuild.errors import StreetbuildError
from streetbuild.io.storage import redact


@dataclass(frozen=True)
class Result:
    key: str | None = None  # of its checkpoint, if there was anything to do
    error: str | None = None
    reused: bool = False
    seconds: float = 0.0
    notes: dict[str, Any] = field(default_factory=dict)


type Results = dict[str, dict[str, Result]]  # by stage, then by block or tile id
type Needs = Mapping[str, Iterable[str]]
type Start = Callable[[Any, Results], "Future[Result]"]


class UpstreamError(Exception):
    """Something that this work reads has failed."""


def attempt(work: Callable[..., Result], *arguments: Any) -> Result:
    """Times the work, and turns its failure into a result, so that the rest of the job goes on."""
    started = time.monotonic()
    try:
        result = work(*arguments)
    except Exception as error:
        result = Result(error=explain(error))
    return replace(result, seconds=time.monotonic() - started)


def explain(error: BaseException) -> str:
    """One line, with no URL's signature in it."""
    text = re.sub(r"(?i)https?://\S+", lambda url: redact(url[0]), " ".join(str(error).split()))[:500]
    if isinstance(error, StreetbuildError | UpstreamError):
        return text
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    return f"{type(error).__name__}: {text}" + "".join(f" ({Path(at.filename).name}:{at.lineno})" for at in frames)


def needed(results: Mapping[str, Result], names: Iterable[str]) -> list[Result]:
    """These results, none of which may have failed."""
    found = [results[name] for name in sorted(names)]
    if failed := next((result for result in found if result.error), None):
        raise UpstreamError(failed.error)
    return found


@dataclass
class _Step:
    stage: _Stage
    unit: Any
    needs: Needs
    waiting: int = 0


@dataclass
class _Stage:
    name: str
    start: Start
    free: int
    ready: deque[_Step] = field(default_factory=deque)


class Flow:
    """A unit is a block or a tile. A need that names a unit which its stage does not have is left out."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self.results: Results = {}
        self.units: dict[str, set[str]] = {}
        self._stages: list[_Stage] = []
        self._streams: list[tuple[str, Generator[tuple[str, Result]]]] = []
        self._followers: dict[tuple[str, str], list[_Step]] = defaultdict(list)
        self._finished: queue.SimpleQueue[tuple[str, str, Result] | BaseException] = queue.SimpleQueue()
        self._stopped = threading.Event()

    def stream(self, name: str, units: Iterable[Any], results: Generator[tuple[str, Result]]) -> None:
        """A stage that schedules itself, and yields each unit's id and result."""
        self.units[name], self.results[name] = {unit.id for unit in units}, {}
        self._streams.append((name, results))

    def stage(self, name: str, units: list[Any], start: Start, needs: Callable[[Any], Needs], at_once: int = 0) -> None:
        stage = _Stage(name, start, at_once or self._at_once)
        self._stages.append(stage)
        self.units[name], self.results[name] = {unit.id for unit in units}, {}
        for unit in units:
            wanted = {
                earlier: [other for other in others if other in self.units.get(earlier, ())]
                for earlier, others in needs(unit).items()
            }
            step = _Step(stage, unit, wanted, sum(map(len, wanted.values())))
            for earlier, others in wanted.items():
                for other in others:
                    self._followers[earlier, other].append(step)
            if not step.waiting:
                stage.ready.append(step)

    def counts(self) -> dict[str, tuple[int, int]]:
        return {name: (len(self.results[name]), len(units)) for name, units in self.units.items()}

    def run(self, *watchers: Callable[[], None]) -> Results:
        """Each watcher is called at least once a second, and stops the flow by raising."""
        for name, results in self._streams:
            threading.Thread(target=self._follow, args=(name, results), daemon=True).start()
        stages = {stage.name: stage for stage in self._stages}
        left = sum(map(len, self.units.values()))
        try:
            while left:
                for stage in reversed(self._stages):  # finish tiles before starting on others
                    while stage.free and stage.ready:
                        self._start(stage.ready.popleft())
                for watch in watchers:
                    watch()
                try:
                    finished = self._finished.get(timeout=1)
                except queue.Empty:
                    continue
                if isinstance(finished, BaseException):
                    raise finished
                name, unit_id, result = finished
                self.results[name][unit_id] = result
                left -= 1
                if name in stages:
                    stages[name].free += 1
                for step in self._followers.pop((name, unit_id), ()):
                    step.waiting -= 1
                    if not step.waiting:
                        step.stage.ready.append(step)
        finally:
            self._stopped.set()
        return self.results

    def _start(self, step: _Step) -> None:
        def finish(future: Future[Result]) -> None:
            error = future.exception()  # Ray's own, such as a worker that died on every try
            self._finished.put(
                (step.stage.name, step.unit.id, Result(error=explain(error)) if error else future.result())
            )

        step.stage.free -= 1
        earlier = {name: {other: self.results[name][other] for other in others} for name, others in step.needs.items()}
        step.stage.start(step.unit, earlier).add_done_callback(finish)

    def _follow(self, name: str, results: Generator[tuple[str, Result]]) -> None:
        try:
            for unit_id, result in results:
                self._finished.put((name, unit_id, result))
                if self._stopped.is_set():
                    results.close()
        except BaseException as error:
            self._finished.put(error)
