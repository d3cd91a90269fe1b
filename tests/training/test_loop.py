from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from streetbuild.errors import StreetbuildError
from streetbuild.training import loop
from streetbuild.training.loop import Lesson, Trainer, cosine, rows_at


def lesson(optimiser=torch.optim.Adam, rate=0.03, **options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 16), nn.BatchNorm1d(16), nn.Dropout(0.05), nn.Linear(16, 1))

    def batch(step, random):
        x = random.normal(size=(32, 2)).astype(np.float32)
        return x, 2 * x[:, :1] - x[:, 1:]

    def loss(model, x, y):
        return (model(x) - y).square().mean()

    return Lesson("line", model, batch, loss, optimiser(model.parameters(), rate, **options), 60, cosine(60, 5))


def fitted(trainer, taught):
    trainer.fit(taught)
    return torch.cat([tensor.flatten().float() for tensor in taught.model.state_dict().values()])


def test_learns_a_line():
    taught = lesson()
    Trainer().fit(taught)
    assert taught.model(torch.tensor([[1.0, -1.0]])).item() == pytest.approx(3, abs=0.3)


def test_seeds_repeat_and_differ():
    first, again, other = (fitted(Trainer(seed), lesson()) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("options", [{}, {"optimiser": torch.optim.SGD, "momentum": 0.9}])
def test_a_resumed_lesson_ends_as_an_unbroken_one(tmp_path, options):
    def interrupt(lesson, step, loss):
        raise KeyboardInterrupt

    reported = []
    trainer = Trainer(checkpoints=str(tmp_path), every=25, report=lambda lesson, step, loss: reported.append(step))
    with pytest.raises(KeyboardInterrupt):
        replace(trainer, report=interrupt).fit(lesson(**options))
    assert torch.equal(fitted(trainer, lesson(**options)), fitted(Trainer(), lesson(**options)))
    assert reported == [50, 60]


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path):
    reported = []
    trainer = Trainer(checkpoints=str(tmp_path), report=lambda lesson, step, loss: reported.append(step))
    for key in ("a", "a", "b"):
        replace(trainer, key=key).fit(lesson())
    assert reported == [60, 60]


def test_divergence_is_an_error():
    with pytest.raises(StreetbuildError, match="lower the learning rate"):
        Trainer().fit(lesson(torch.optim.SGD, 1e6))


def test_workers_share_each_epoch_without_overlap(monkeypatch):
    rows = []
    for rank in range(3):
        monkeypatch.setattr(loop, "worker", lambda rank=rank: (rank, 3))
        rows += [row for step in range(5) for row in rows_at(step, 40, 8, seed=0)]
    assert sorted(rows) == list(range(40))
