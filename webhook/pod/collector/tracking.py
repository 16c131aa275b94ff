"""A trial's run in MLflow, fed from a thread of its own, so that a slow server holds up nothing.

The server is the record of what was sent. Each batch also sets a tag that says how far we have got, and after a restart
or an error we go on from there. A retry in a new pod finds the same run by another tag.
"""

import contextlib
import json
import math
import os
import re
import threading
import time
import zlib
from typing import Any, NamedTuple

import msgspec

from webhook.contract import keys
from webhook.contract.collector import MLFLOW_EXPERIMENT, PARAMETERS, RANK_ID
from webhook.contract.result import Ending, Result, jsonable
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.mlflow import MlflowClient, MlflowError, trainer_variable, unsupported_login
from webhook.pod.collector.trainer import TrainerExit

_BATCH = 999  # MLflow takes 1000 entries, and one is our tag
_MOST_PARAMETERS, _LONGEST_VALUE = 100, 500  # what every version of MLflow takes
_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 30
_FINISH_SECONDS = 10
_HURRY_SECONDS = 6  # after this long, the rest is thinned to one batch, so that the status still gets through
_INTERRUPTED = (130, 137, 143)  # by SIGINT, SIGKILL or SIGTERM


class _RunEnd(NamedTuple):
    """The status and the tags with which the run is to be closed."""

    status: str
    tags: dict[str, str]
    last_values: dict[str, float]
    missing: list[str]  # the names that have no value in the result


class Tracker:
    def __init__(self, uri: str, backlog: Backlog, pod: str) -> None:
        self._server = MlflowClient(uri)
        self._backlog = backlog
        self._pod = pod
        self._run: _MlflowRun | None = None
        self._error = ""
        self._ending: _RunEnd | None = None
        self._hurry_at = float("inf")
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        thinned = "MLflow: it could not keep up, so it has only some of the points" if self._backlog.thinned else ""
        if self._error and (login := unsupported_login()):
            return f"{self._error}; the collector cannot log in as {login} asks, only by password, token or certificate"
        return self._error or thinned

    def finish(self, result: Result, end: TrainerExit | None, *, is_unwrapped: bool) -> None:
        """Sends the rest and ends the run, or gives up after _FINISH_SECONDS."""
        self._hurry_at = time.monotonic() + _HURRY_SECONDS
        tags = {
            "stopped_by": result.stopped_by.rule if result.stopped_by else "",
            "problems": "\n".join(result.problems)[:_LONGEST_VALUE],
            "exit_code": "unknown" if is_unwrapped else "",
        }
        last_values = {name: metric.last for name, metric in result.metrics.items()}
        self._ending = _RunEnd(
            "FINISHED" if is_unwrapped else _status(result, end), tags, last_values, list(result.missing)
        )
        self._wake.set()
        self._thread.join(_FINISH_SECONDS)
        if self._thread.is_alive():
            self._error = self._error or f"MLflow: the run is incomplete after {_FINISH_SECONDS} s of waiting"

    def _work(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            ending = self._ending
            try:
                self._send(ending)
                self._error, pause = "", _PAUSE_SECONDS
                if ending:
                    return
            except (MlflowError, ValueError, LookupError, TypeError, AttributeError) as error:
                cause = error if isinstance(error, MlflowError) else "its reply is not MLflow's; check the uri"
                self._run, self._error, pause = None, f"MLflow: {cause}", min(pause * 2, _LONGEST_PAUSE_SECONDS)
                if time.monotonic() > self._hurry_at:
                    return
            if ending:
                time.sleep(0.5)
            self._wake.wait(pause)

    def _send(self, ending: _RunEnd | None) -> None:
        run = self._run = self._run or _MlflowRun(self._server, self._pod)
        while run.send_batch(self._backlog, is_last=bool(ending)) and (self._ending or len(self._backlog) >= _BATCH):
            if time.monotonic() > self._hurry_at:
                self._backlog.thin_to(_BATCH)
        if ending:
            run.end(ending)


class _MlflowRun:
    """The trial's run on the server, which is found or created. It is made anew after each error."""

    def __init__(self, server: MlflowClient, pod: str) -> None:
        self._server = server
        run = _find_or_create(server, os.environ.get(keys.RUN_ID_VARIABLE) or pod)
        self._id = run["info"]["run_id"]
        tags = {each["key"]: each.get("value") for each in run["data"].get("tags", [])}
        # For each metric: the last step of the pods before this one, and the number and step of our last point.
        self._progress_tag = f"trialhook.sent.{pod}"
        self._progress: dict[str, list[int]] = json.loads(tags.get(self._progress_tag) or "{}")
        self._last_steps = {each["key"]: int(each.get("step", 0)) for each in run["data"].get("metrics", [])}
        if run["info"]["status"] != "RUNNING":
            server.post("runs/update", run_id=self._id, status="RUNNING")
        known = {each["key"] for each in run["data"].get("params", [])}  # which MLflow lets no one change
        if parameters := [{"key": key, "value": value} for key, value in _parameters().items() if key not in known]:
            server.post("runs/log-batch", run_id=self._id, params=parameters)

    def send_batch(self, backlog: Backlog, *, is_last: bool) -> bool:
        """Sends the oldest points that the server does not have yet. False if the backlog had none."""
        points = backlog.oldest(_BATCH, with_held=is_last)
        keys = {name: _key(name) for name in {point.name for point in points}}
        metrics = []
        for name, number, own_step, timestamp, value in points:
            progress = self._progress.setdefault(_digest(name), [self._last_steps.get(keys[name], 0), 0, 0])
            if number > progress[1]:
                step = progress[0] + number if own_step is None else own_step
                progress[1:] = number, step
                self._last_steps[keys[name]] = max(step, self._last_steps.get(keys[name], step))
                metrics.append({"key": keys[name], "step": step, "timestamp": timestamp, "value": jsonable(value)})
        if metrics:
            tag = {"key": self._progress_tag, "value": json.dumps(self._progress)}
            self._server.post("runs/log-batch", run_id=self._id, metrics=metrics, tags=[tag])
        backlog.forget({point.name: point.number for point in points})
        return bool(points)

    def end(self, ending: _RunEnd) -> None:
        now = time.time_ns() // 1_000_000
        corrections = [
            {"key": key, "step": self._last_steps[key], "timestamp": now, "value": jsonable(value)}
            for key, value in self._corrections(ending).items()
        ]
        if corrections:
            self._server.post("runs/log-batch", run_id=self._id, metrics=corrections)
        for key, value in ending.tags.items():
            if value:
                self._server.post("runs/set-tag", run_id=self._id, key=f"trialhook.{key}", value=value)
        self._server.post("runs/update", run_id=self._id, status=ending.status, end_time=now)

    def _corrections(self, ending: _RunEnd) -> dict[str, float]:
        """The right value of each key for which the run would show another.

        MLflow deletes no point, and shows the newest at the highest step. That one is wrong if an earlier attempt got
        further, or if the name proved ambiguous after points were sent.
        """
        found = {}
        for name in (*ending.last_values, *ending.missing):
            sent, highest = self._progress.get(_digest(name)), self._last_steps.get(_key(name))
            if sent and highest is not None and (name in ending.missing or sent[2] < highest):
                found[_key(name)] = ending.last_values.get(name, math.nan)
        return found


def _status(result: Result, end: TrainerExit | None) -> str:
    """MLflow's word for how the trainer ended."""
    if end and end.ending:
        return {Ending.FINISHED: "FINISHED", Ending.CRASHED: "FAILED"}.get(end.ending, "KILLED")
    if result.stopped_by or not end or end.code in _INTERRUPTED:
        return "KILLED"
    return "FAILED" if end.code else "FINISHED"


def _parameters() -> dict[str, str]:
    """The trainer's parameters for MLflow: `--lr` becomes `lr` and `#1` becomes `arg1`, unless that name is taken."""
    given: dict[str, str] = {}
    with contextlib.suppress(ValueError, RecursionError):  # anyone may have written the container
        given = msgspec.json.decode(os.environ.get(PARAMETERS, "{}"), type=dict[str, str])
    found: dict[str, str] = {}
    for name, value in list(given.items())[:_MOST_PARAMETERS]:
        short = re.sub("^#", "arg", name.lstrip("-"))
        is_taken = short != name and (short in given or short in found)
        found[_key((name if is_taken else short)[:200])] = value[:_LONGEST_VALUE]
    return found


def _find_or_create(server: MlflowClient, run_id: str) -> dict[str, Any]:
    trial = os.environ.get(keys.NAME_VARIABLE) or run_id
    experiment = os.environ.get(keys.EXPERIMENT_VARIABLE) or trial
    name = os.environ.get(MLFLOW_EXPERIMENT) or trainer_variable("MLFLOW_EXPERIMENT_NAME") or experiment
    experiment_id = _experiment_id(server, name)
    # In a cluster these are made of a uid. MLflow's filters have no escapes.
    run_id, rank_id = (re.sub(r"[^\w.-]", "_", each) for each in (run_id, os.environ.get(RANK_ID, "")))
    rank = "" if rank_id == run_id else rank_id.removeprefix(run_id).strip("-._")
    wanted = f"tags.`trialhook.rank_id` = '{rank_id}'" if rank else f"tags.`trialhook.run_id` = '{run_id}'"
    runs: list[dict[str, Any]] = server.post("runs/search", experiment_ids=[experiment_id], filter=wanted).get(
        "runs", []
    )
    if runs:
        return runs[0]
    tags = {
        "run_id": run_id,
        "rank_id": rank_id,
        "trial": trial,
        "experiment": experiment,
        "namespace": os.environ.get(keys.NAMESPACE_VARIABLE),
    }
    created: dict[str, Any] = server.post(
        "runs/create",
        experiment_id=experiment_id,
        run_name=f"{trial}-{rank}" if rank else trial,
        start_time=time.time_ns() // 1_000_000,
        tags=[{"key": f"trialhook.{key}", "value": value} for key, value in tags.items() if value],
    )["run"]
    return created


def _experiment_id(server: MlflowClient, name: str) -> str:
    try:
        experiment = server.get("experiments/get-by-name", experiment_name=name)["experiment"]
    except MlflowError as error:
        if error.status != 404:
            raise
        # If another trial of the sweep creates it first, this fails, and the next try finds it.
        experiment = server.post("experiments/create", name=name)
    if experiment.get("lifecycle_stage") == "deleted":
        fix = "restore it, or name another as metrics.mlflow.experiment"
        raise MlflowError(f"the experiment {name[:100]!r} was deleted, and takes no runs; {fix}")
    return str(experiment["experiment_id"])


def _key(name: str) -> str:
    """The name as a key that MLflow accepts. It refuses a whole batch for one odd character, or a path like `../a`."""
    if re.fullmatch(r"\w[\w. -]*(?:/\w[\w. -]*)*", name):
        return name
    return f"{re.sub(r'[^0-9A-Za-z]', '_', name)}.{_digest(name)}"


def _digest(name: str) -> str:
    return f"{zlib.crc32(name.encode(errors='replace')):08x}"
