from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from streetbuild.pipeline import store
from streetbuild.pipeline.flow import Flow, Result
from streetbuild.pipeline.workers import Batcher, finished

UNITS = [SimpleNamespace(id=name) for name in "abc"]


def test_work_starts_when_its_needs_are_done_and_not_when_its_stage_is():
    slow, order = Future(), []

    def first(unit, earlier):
        return slow if unit.id == "c" else finished(Result(unit.id))

    def second(unit, earlier):
        order.append((unit.id, sorted(earlier["first"])))
        if unit.id == "a":
            slow.set_exception(RuntimeError("the worker died"))
        return finished(Result())

    flow = Flow(at_once=8)
    flow.stage("first", UNITS, first, lambda unit: {})
    flow.stage("second", UNITS, second, lambda unit: {"first": {"a": "ab", "b": "abc", "c": "cz"}[unit.id]})
    results = flow.run()
    assert order == [("a", ["a", "b"]), ("b", ["a", "b", "c"]), ("c", ["c"])]
    assert "the worker died" in results["first"]["c"].error


class OutOfMemoryError(RuntimeError):
    """Named as torch's is."""


def test_a_batch_that_does_not_fit_is_halved_for_good():
    sizes = []

    def model(batch):
        sizes.append(len(batch))
        if len(batch) > 2 or "huge" in batch:
            raise OutOfMemoryError
        return batch

    batcher = Batcher(8)
    assert batcher.map(model, list(range(9))) == [[0, 1], [2, 3], [4, 5], [6, 7], [8]]
    assert sizes == [8, 4, 2, 2, 2, 2, 1]
    with pytest.raises(OutOfMemoryError):
        batcher.map(model, [1, "huge"])


@pytest.mark.parametrize(
    ("path", "error", "patient"),
    [("s3://b/k", OSError, True), ("s3://b/k", PermissionError, False), ("/disk", OSError, False)],
)
def test_only_an_outage_of_s3_is_waited_out_and_not_for_ever(monkeypatch, path, error, patient):
    pauses = []
    monkeypatch.setattr(store, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses)))

    def fail():
        raise error

    with pytest.raises(error):
        store.patiently(path, fail)
    assert (store.PATIENCE_S < sum(pauses) < store.PATIENCE_S + 10 and pauses[0] < 1) if patient else not pauses
