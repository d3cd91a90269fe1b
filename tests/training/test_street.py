"""Rebuilding the default weights, a little of each step."""

from itertools import islice

import numpy as np

from streetbuild.perception.perceiver import Perceiver
from streetbuild.perception.version import DEFAULT_WEIGHTS
from streetbuild.simulation.assets import Assets
from streetbuild.training.loop import Trainer
from streetbuild.training.street.similarity import learn, pair_accuracy, sightings_of, views_of
from streetbuild.training.street.sources import Source, simulated
from streetbuild.training.street.trunk import trained_start, trunk_lesson


def test_training_goes_on_from_the_shipped_weights(tmp_path):
    network, losses = trained_start(DEFAULT_WEIGHTS), []
    before = network.fine.weight.clone()
    lesson = trunk_lesson(network, [Source(simulated(range(1), Assets(), tmp_path), 1, (1, 1))], steps=2)
    Trainer(report=lambda _, step, loss: losses.append(loss)).fit(lesson)
    assert losses[0] < 1.5  # chance is over 3
    assert not network.fine.weight.equal(before)


def test_the_embedding_learns_to_tell_a_streets_neighbours_apart():
    random = np.random.default_rng(0)
    sightings = sightings_of(Perceiver(), islice(views_of(0, Assets()), 3), random)
    assert sightings.same.any() and not sightings.same.diagonal().any()
    assert pair_accuracy(learn(sightings, random), sightings) > 0.9
