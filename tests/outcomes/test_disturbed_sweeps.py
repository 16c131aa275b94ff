"""Whatever happens to a sweep, its winner is that of the undisturbed sweep, or there is none."""

import random
from collections import Counter

import pytest

from tests.outcomes.simulation import Cluster, Trainer
from webhook.contract.result import Ending
from webhook.outcomes.leaderboard.ranking import rank

SWEEPS = 40


def draw_curve(draw, epochs):
    """It falls with some noise, and may overfit."""
    level, turn = draw.uniform(1, 3), draw.uniform(0.4, 1.5) * epochs
    return [
        level * (1 / epoch + max(epoch - turn, 0) / epochs + draw.uniform(0, 0.1)) for epoch in range(1, epochs + 1)
    ]


def draw_trainers(draw, *, with_leader):
    epochs = draw.choice([4, 9, 14, 80] if draw.random() < 0.2 else [4, 9, 14])
    curves = [draw_curve(draw, epochs) for _ in range(draw.randint(2, 4))]
    if with_leader:
        curves[draw.randrange(len(curves))] = [0.99 * min(values) for values in zip(*curves, strict=True)]
    # Trials that print at different rates see different parts of a noisy curve, so then the curves only fall.
    if with_leader and draw.random() < 0.5:
        return [Trainer(sorted(curve, reverse=True), draw.randint(1, 3)) for curve in curves]
    return [Trainer(curve) for curve in curves]


def disturb(cluster, draw, *, loses_collectors):
    epochs = len(cluster.trainers[0].losses)
    while unfinished := [index for index, trainer in enumerate(cluster.trainers) if not trainer.has_ended]:
        index, chance = draw.choice(unfinished), draw.random() * epochs
        back = draw.choice([0, 0, 1, 3, epochs] if epochs < 20 else [0, 1, 3])
        if chance < 0.8:
            cluster.end(index, Ending.INTERRUPTED, back=back)
        elif chance < 1.2:
            cluster.end(index, Ending.CRASHED, back=back, keeps_log=not loses_collectors or draw.random() < 0.5)
        elif chance < 1.5 and loses_collectors:
            cluster.kill_collector(index)
        elif chance < 1.8:
            cluster.restart_controller()
        else:
            cluster.train(index)
        if draw.random() * epochs < 2:
            cluster.reconcile()
    if loses_collectors and draw.random() < 0.3:
        cluster.logs.clear()
    if draw.random() < 0.5:  # only the stored results are left
        cluster.reconcile()
        cluster.pods.clear()


def winner_of(cluster, *, by_best=False):
    winner = rank(cluster.trials(), None, None, "best" if by_best else None).winner
    return winner and winner.sweep.index


@pytest.mark.parametrize("loses_collectors", [False, True])
def test_the_winner_is_right_or_none_is_named(loses_collectors):
    named = Counter()
    for seed in range(SWEEPS):
        draw = random.Random(seed)
        cluster = Cluster(draw_trainers(draw, with_leader=False), prunes=False)
        disturb(cluster, draw, loses_collectors=loses_collectors)
        for by_best, score in ((False, lambda each: each.losses[-1]), (True, lambda each: min(each.losses))):
            right, winner = (
                cluster.trainers.index(min(cluster.trainers, key=score)),
                winner_of(cluster, by_best=by_best),
            )
            assert winner in ((right, None) if loses_collectors else (right,)), (seed, by_best)
            named[by_best] += winner is not None
        for trial in () if loses_collectors else cluster.trials():
            losses, metric = cluster.trainers[trial.sweep.index].losses, trial.result.metrics["loss"]
            assert (metric.count, metric.last) == (len(losses), losses[-1]), seed
            assert len(losses) > 20 or metric.curve == pytest.approx(losses, rel=1e-4), seed
    assert min(named.values()) > SWEEPS / 3


@pytest.mark.parametrize("loses_collectors", [False, True])
def test_a_trial_that_leads_at_every_position_is_never_pruned(loses_collectors):
    pruned = 0
    for seed in range(SWEEPS):
        draw = random.Random(seed)
        cluster = Cluster(draw_trainers(draw, with_leader=True), prunes=True)
        disturb(cluster, draw, loses_collectors=loses_collectors)
        leader = min(cluster.trainers, key=lambda each: each.losses[-1])
        assert not leader.was_pruned, seed
        right = cluster.trainers.index(leader)
        assert winner_of(cluster) in ((right, None) if loses_collectors else (right,)), seed
        pruned += sum(trainer.was_pruned for trainer in cluster.trainers)
    assert pruned > SWEEPS / 3


def repeated(configurations, *, prunes):
    """A sweep whose configurations each have a curve for each seed."""
    text = f"LR: {[*range(len(configurations))]}\nSEED: {[*range(len(configurations[0]))]}"
    trainers = [Trainer(curve) for curves in configurations for curve in curves]
    return Cluster(trainers, prunes=prunes, annotations={"sweep": text, "sweep-options": "repeat: SEED"})


@pytest.mark.parametrize(("prunes", "loses_collectors"), [(False, True), (True, False), (True, True)])
def test_the_best_configuration_wins_or_none_does_although_another_has_the_luckiest_seed(prunes, loses_collectors):
    named = pruned = 0
    for seed in range(SWEEPS // 4):
        draw = random.Random(seed)
        falling = sorted(draw_curve(draw, draw.choice([4, 9])), reverse=True)
        factors = [(1.1, 0.9), (0.5, 1.7), (1.4, 1.3)]
        draw.shuffle(factors)
        cluster = repeated(
            [[[factor * loss for loss in falling] for factor in each] for each in factors], prunes=prunes
        )
        disturb(cluster, draw, loses_collectors=loses_collectors)
        right, winner = 2 * factors.index((1.1, 0.9)) + 1, winner_of(cluster)
        assert winner in ((right, None) if loses_collectors else (right,)), seed
        assert not any(trainer.was_pruned for trainer in cluster.trainers[right - 1 : right + 1]), seed
        named += winner is not None
        pruned += sum(trainer.was_pruned for trainer in cluster.trainers)
    assert (named > 0, pruned > 0) == (True, prunes)


def test_a_configuration_is_pruned_as_a_whole_once_all_of_its_seeds_have_reported():
    cluster = repeated([[[3, 2, 1], [5, 4, 3]], [[1, 0.5, 0.1], [9, 8, 7]]], prunes=True)
    for index in (0, 1, 0, 1, 3):
        cluster.train(index)
        cluster.reconcile()
    assert not any(trainer.was_pruned for trainer in cluster.trainers)
    cluster.train(2)
    cluster.reconcile()
    assert [trainer.was_pruned for trainer in cluster.trainers] == [False, False, True, True]


def test_a_seed_that_was_evicted_when_its_configuration_was_pruned_is_stopped_when_it_returns():
    cluster = repeated([[[3, 2, 1], [5, 4, 3]], [[6, 0, 0], [6, 0, 0]]], prunes=True)
    for index in range(4):
        cluster.train(index)
    cluster.end(3, Ending.INTERRUPTED)
    cluster.reconcile()
    cluster.reconcile()
    cluster.restart_controller()
    cluster.train(3)
    cluster.reconcile()
    assert [trainer.was_pruned for trainer in cluster.trainers] == [False, False, True, True]
