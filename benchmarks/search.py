"""Our drawing and median rule against Optuna's defaults, on the same real curves: `make bench-search`.

Both search the same ranges with four workers. A point runs the curve of the grid's nearest cell, so nothing is trained
twice. The regret is how far the best trial that ran to its end is from the grid's best last value.
"""

import math
import statistics
import sys
from dataclasses import dataclass, field

import optuna

from benchmarks.curves import CELLS, DATA_SETS, EPOCHS, GRID, curves_of
from webhook.contract import sweep
from webhook.contract.collector import Median, StopRule
from webhook.contract.curve import Point, metric_of
from webhook.contract.result import Result
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.status.model import TrialKey, TrialStatus

SEEDS = 200
WORKERS = 4
SHARES = (0.25, 0.5)  # of the epochs that the whole grid takes
RULE = StopRule("loss", median=Median(3), start_step=5)  # as the manual recommends it
# Each range reaches half a cell past the grid, so that all cells are equally likely.
RANGES = {
    name: (values[0] / math.sqrt(values[1] / values[0]), values[-1] * math.sqrt(values[1] / values[0]))
    for name, values in GRID.items()
    if name != "BATCH"
}


class Trialhook:
    def __init__(self, seed: int) -> None:
        lines = [f"{name}: {{log: [{low:.4g}, {high:.4g}]}}" for name, (low, high) in RANGES.items()]
        self._sweep = sweep.read("\n".join([*lines, f"BATCH: {GRID['BATCH']}"]), f"trials: 1000\nseed: {seed}")
        self._standings = Standings(lambda *_: ())

    def start(self, index: int) -> dict[str, float]:
        return {name: float(value) for name, value in self._sweep.point(index).values.items()}

    def should_stop(self, index: int, losses: list[float]) -> bool:
        metric = metric_of([Point(epoch, loss, epoch) for epoch, loss in enumerate(losses, 1)])
        key, result = TrialKey("bench", str(index), "search"), Result(metrics={"loss": metric})
        trial = TrialStatus(key=key, result_name=key.name, owners=(), state="Running", result=result)
        return self._standings.judge(trial, RULE) is not None

    def end(self, index: int, loss: float | None) -> None:
        """The rule has seen every report already."""


class Optuna:
    def __init__(self, seed: int) -> None:
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        self._trials: dict[int, optuna.Trial] = {}

    def start(self, index: int) -> dict[str, float]:
        trial = self._trials[index] = self._study.ask()
        drawn = {name: trial.suggest_float(name, low, high, log=True) for name, (low, high) in RANGES.items()}
        return drawn | {"BATCH": trial.suggest_categorical("BATCH", GRID["BATCH"])}

    def should_stop(self, index: int, losses: list[float]) -> bool:
        self._trials[index].report(losses[-1], len(losses) - 1)
        return self._trials[index].should_prune()

    def end(self, index: int, loss: float | None) -> None:
        state = optuna.trial.TrialState.PRUNED if loss is None else optuna.trial.TrialState.COMPLETE
        self._study.tell(self._trials.pop(index), loss, state)


@dataclass
class Outcome:
    regrets: list[float] = field(default_factory=list)  # at each of SHARES
    lost_winner: bool = False  # a pruned trial would have ended better than the winner


def search(searcher: Trialhook | Optuna, curves: dict[tuple[float, ...], list[float]]) -> Outcome:
    """The workers take turns, an epoch at a time."""
    running: dict[int, tuple[int, list[float], int]] = {}  # by worker: the trial's index, its curve, its last epoch
    budgets = [round(share * len(CELLS) * EPOCHS) for share in SHARES]
    outcome, started, best, best_pruned = Outcome(), 0, math.inf, math.inf
    for spent in range(1, budgets[-1] + 1):
        if (worker := spent % WORKERS) not in running:
            running[worker] = started, curves[_nearest_cell(searcher.start(started))], 0
            started += 1
        index, curve, done = running.pop(worker)
        is_stopped = searcher.should_stop(index, curve[: done + 1])
        if done + 1 == EPOCHS:
            searcher.end(index, curve[-1])
            best = min(best, curve[-1])
        elif is_stopped:
            searcher.end(index, None)
            best_pruned = min(best_pruned, curve[-1])
        else:
            running[worker] = index, curve, done + 1
        if spent in budgets:
            outcome.regrets.append(best - min(each[-1] for each in curves.values()))
    outcome.lost_winner = best_pruned < best
    return outcome


def _nearest_cell(point: dict[str, float]) -> tuple[float, ...]:
    return tuple(min(values, key=lambda value: abs(math.log(value / point[name]))) for name, values in GRID.items())


def _mean_and_error(values: list[float]) -> str:
    return f"{statistics.mean(values):.4f} ± {statistics.stdev(values) / math.sqrt(len(values)):.4f}"


def compare(data_set: str) -> bool:
    """Prints the figures, and returns whether our mean regret is no worse than Optuna's at each budget."""
    curves, means = curves_of(data_set), []
    last = [curve[-1] for curve in curves.values()]
    print(f"{data_set}: the grid's best loss is {min(last):.4f}, and its median {statistics.median(last):.4f}")
    for searcher in (Trialhook, Optuna):
        outcomes = [search(searcher(seed), curves) for seed in range(SEEDS)]
        regrets = [list(each) for each in zip(*(outcome.regrets for outcome in outcomes), strict=True)]
        means.append(list(map(statistics.mean, regrets)))
        figures = (f"{_mean_and_error(each)} at {share:.0%}" for each, share in zip(regrets, SHARES, strict=True))
        lost = f"pruning lost the winner in {sum(each.lost_winner for each in outcomes)} of {SEEDS}"
        print(f"  {searcher.__name__:9}  regret {', '.join(figures)}; {lost}", flush=True)
    return all(ours <= theirs for ours, theirs in zip(*means, strict=True))


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(f"Optuna {optuna.__version__}, {SEEDS} seeds; each regret is a mean with its standard error")
    missed = [name for name in sys.argv[1:] or DATA_SETS if not compare(name)]
    sys.exit(f"MISS our regret is higher than Optuna's on {', '.join(missed)}" if missed else 0)
