from dataclasses import replace

from streetbuild.pipeline import plan
from tests.pipeline.doubles import KILLER, assert_same_rows, errors_of, run_with
from tests.pipeline.inline import without_ray


def test_an_image_that_kills_its_worker_is_listed_and_changes_nothing_else(
    shared_ray, town, fake, tmp_path, monkeypatch
):
    fake, killer = replace(fake, detached=True), town["images"].parent / "a2.jpg"
    killer.write_bytes(KILLER)
    with monkeypatch.context() as patch:
        patch.setattr(plan, "SMALL_ROWS", 0)  # so that Ray Data plans, too
        summary = run_with(fake, **town)
    assert summary["state"] == "complete"
    errors = errors_of(town["out"])
    assert errors.to_numpy().tolist() == [["image", "a2", "the worker died 2 times on this image"]]
    assert len(fake.calls("siglip")) == 1
    assert run_with(fake, **town)["unchanged"]

    killer.unlink()
    without_ray(monkeypatch)
    run_with(fake, **town | {"out": tmp_path / "inline"})
    assert_same_rows(town["out"], tmp_path / "inline")
