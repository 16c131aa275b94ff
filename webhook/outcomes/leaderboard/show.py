"""Print the trials: once, once they have ended, or whenever they change."""

import asyncio
import dataclasses
import shutil
import sys
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from webhook.errors import BadInput, Failure, printable, suggest
from webhook.kube.client.api import Api, ApiError, connect
from webhook.outcomes.leaderboard import export, table
from webhook.outcomes.leaderboard.detail import detail
from webhook.outcomes.leaderboard.latest import latest_runs
from webhook.outcomes.leaderboard.ranking import Doubt, Ranking, metric_names, missing_points, rank
from webhook.outcomes.observer.recovery import NewLogReader
from webhook.outcomes.observer.trials import read_trials
from webhook.outcomes.observer.waiting import wait_while_busy
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import STATES, TrialStatus

_REFRESH_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 16  # of --wait, while there is nothing that it could watch
_STORING_SECONDS = 10  # how long --wait gives the controller to store a trial whose Job has just been deleted
_PIPE_WIDTH = 120
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


@dataclass(frozen=True, slots=True)
class ResultsOptions:
    """The flags of `trialhook results`."""

    namespace: str | None
    all_namespaces: bool
    experiment: str | None
    trial: str | None
    all_runs: bool
    sort: str | None
    best: str | None
    rank_by: str | None
    states: tuple[str, ...]
    top: int | None
    output: str
    watch: bool
    wait: bool


async def show(
    options: ResultsOptions,
    new_reader: NewLogReader,
    draw: Callable[[Ranking], None] | None,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    """Prints the ranking, and passes it to `draw`. Raises Failure if it was to give a winner, and cannot."""
    async with connect(kubeconfig, context) as api:
        namespace = "" if options.all_namespaces else options.namespace or api.namespace
        options = dataclasses.replace(options, namespace=namespace)
        printed = None  # the last ranking that was printed, as JSON with fixed durations
        async for trials, is_last in _readings(api, new_reader, options):
            if not options.watch:
                _check_metric(options.sort, trials)
            ranking = _filtered_ranking(trials, options)
            content = export.as_json(ranking, objects.LONG_AGO, None) if options.watch else ""
            should_print = (content != printed or _redraws(options)) if options.watch else is_last
            if should_print:
                _print(ranking, options, is_first=printed is None)
                printed = content
                if draw and (is_last or any(trial.result.metrics for trial in ranking.trials)):
                    draw(ranking)
    if not options.trial:
        _say_if_no_winner(ranking, options)


def _say_if_no_winner(ranking: Ranking, options: ResultsOptions) -> None:
    # With --top, a pipeline takes the first row for the winner.
    if ranking.doubt and (options.wait or (options.top and not ranking.doubt.will_pass)):
        raise Failure(printable(f"there is no winner: {ranking.doubt.message}"))
    if options.wait and not ranking.winner:
        raise Failure("there is no winner: no trial succeeded with a value of the metric; see each one's state")
    if ranking.doubt and (options.top or not ranking.doubt.will_pass):
        print(printable(f"There is no winner: {ranking.doubt.message}"), file=sys.stderr)


async def _readings(
    api: Api, new_reader: NewLogReader, options: ResultsOptions
) -> AsyncIterator[tuple[list[TrialStatus], bool]]:
    """The trials, and whether this is the last reading: the first, or with --wait the one in which all have ended."""
    lost_since = None
    async for trials in _poll(api, new_reader, options):
        is_lost = any(trial.reason == reasons.LOST for trial in trials) or missing_points(trials) is not None
        lost_since = (lost_since or time.monotonic()) if is_lost else None
        awaits_controller = lost_since is not None and time.monotonic() - lost_since <= _STORING_SECONDS
        have_ended = not awaits_controller and all(trial.has_ended for trial in trials)
        is_last = have_ended if options.wait else not options.watch
        yield trials, is_last
        if is_last:
            return


async def _poll(api: Api, new_reader: NewLogReader, options: ResultsOptions) -> AsyncIterator[list[TrialStatus]]:
    """Reads the trials again and again: for --watch every few seconds, since new metrics change only a pod's log.

    For --wait alone, it is only once they may all have ended.
    """

    async def read() -> list[TrialStatus]:
        trials = await read_trials(api, new_reader, options.namespace or "", options.experiment)
        return trials if options.all_runs else latest_runs(trials)

    yield (trials := await read())
    pause = _REFRESH_SECONDS
    while True:
        if options.watch:
            await asyncio.sleep(_REFRESH_SECONDS)
        elif await wait_while_busy(api, options.namespace or "", trials):
            pause = _REFRESH_SECONDS
        else:
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        try:
            yield (trials := await read())
        except ApiError as error:
            if 400 <= error.status < 500 and error.status not in (410, 429):
                raise
            print(printable(f"warning: {error}; trying again"), file=sys.stderr)


def _check_metric(name: str | None, trials: list[TrialStatus]) -> None:
    if name and (known := metric_names(trials)) and name not in known:
        cause = f"no trial has the metric {name}{suggest(name, known)}"
        raise BadInput(printable(f"--sort: {cause}; they have {', '.join(known)}"))


def _filtered_ranking(trials: list[TrialStatus], options: ResultsOptions) -> Ranking:
    ranking = rank(trials, options.sort, options.best, options.rank_by, options.states or STATES)
    if not options.trial:
        first = slice(options.top)
        return dataclasses.replace(ranking, trials=ranking.trials[first], configurations=ranking.configurations[first])
    if not (chosen := [trial for trial in ranking.trials if options.trial in (trial.name, trial.run_id)]):
        hint = suggest(options.trial, [trial.name for trial in trials])
        raise Failure(printable(f"--trial: there is no trial {options.trial}{hint}; `trialhook results` lists them"))
    # The trial that is shown is named the winner only if it wins among them all.
    doubt = None if ranking.winner is chosen[0] else Doubt("only one trial is shown", will_pass=True)
    shown = {trial.configuration for trial in chosen}
    configurations = [each for each in ranking.configurations if each.trials[0].configuration in shown]
    return dataclasses.replace(ranking, trials=chosen, doubt=doubt, configurations=configurations)


def _redraws(options: ResultsOptions) -> bool:
    return options.watch and options.output == "table" and sys.stdout.isatty()


def _print(ranking: Ranking, options: ResultsOptions, is_first: bool) -> None:
    now = datetime.now(UTC)
    if options.output == "json":
        print(export.as_json(ranking, now, None if options.watch else 2), end="", flush=True)
        return
    print(_CLEAR_SCREEN if _redraws(options) else "" if is_first else "\n", end="")
    if options.output == "csv":
        print(export.as_csv(ranking, now, options.all_namespaces), end="", flush=True)
    elif options.trial:
        print("\n".join(detail(trial, now) for trial in ranking.trials), end="", flush=True)
    elif ranking.trials:
        print(table.table(ranking, now, options.all_namespaces, _width(ranking)), end="", flush=True)
        if ranking.configurations:
            print(f"\n{table.configurations_table(ranking)}", end="", flush=True)
        print(table.notes(ranking.trials), end="", file=sys.stderr)
    else:
        print(_nothing_found(options), file=sys.stderr)


def _width(ranking: Ranking) -> int | None:
    """A pipe gets one experiment's table whole. Unrelated trials differ in too much for any width."""
    experiments = {trial.key.experiment or trial.image for trial in ranking.trials}
    return shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns if sys.stdout.isatty() or len(experiments) > 1 else None


def _nothing_found(options: ResultsOptions) -> str:
    which = " ".join(filter(None, (" or ".join(options.states), "trials")))
    of_experiment = f" of the experiment {options.experiment}" if options.experiment else ""
    where = f"the namespace {options.namespace}" if options.namespace else "any namespace"
    return f"No {which}{of_experiment} in {where}."
