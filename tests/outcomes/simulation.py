"""A sweep on a simulated cluster. The collector's reading, the observer, the status and the median rule are real."""

import asyncio
import contextlib
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from webhook.contract import sweep
from webhook.contract.collector import Arguments, Median, StopRule
from webhook.contract.result import Ending, encode, encode_breach
from webhook.kube.client.api import ApiError
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.observer.pod import LogAccess, PodObserver, observations_of
from webhook.outcomes.status import trial_result
from webhook.outcomes.status.derive import all_runs, status_of
from webhook.pod.collector.replay import LogReplay

RULE = StopRule("loss", median=Median(1))
START = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass
class Trainer:
    """One point: its loss at each epoch, of which it prints every `rate`th and the last."""

    losses: list
    rate: int = 1
    epoch: int = 0
    pod: dict | None = None
    lines: list = field(default_factory=list)
    read: int | None = None  # how many of the lines its collector read before it died
    has_ended: bool = False
    was_pruned: bool = False


class Cluster:
    def __init__(self, trainers, *, prunes, annotations=None):
        """`annotations` describe the sweep, and lack their prefix."""
        self.trainers, self.prunes = trainers, prunes
        self.annotations = {f"trialhook.dev/{key}": text for key, text in (annotations or {"sweep": "index"}).items()}
        self.pods, self.logs, self.stored, self.completed, self.failed = [], {}, {}, [], []
        self.arguments = Arguments(("loss",), rules=(RULE,) * prunes)
        self._seconds = itertools.count()
        self.restart_controller()

    def restart_controller(self):
        self.standings = Standings(lambda *_: map(trial_result.from_object, self.stored.values()))

    def train(self, index):
        """Runs one epoch, in a new pod if need be."""
        trainer = self.trainers[index]
        if not trainer.pod:
            self._start(index)
        trainer.epoch += 1
        is_last = trainer.epoch == len(trainer.losses)
        if trainer.epoch % trainer.rate == 0 or is_last:
            trainer.lines.append(f"epoch={trainer.epoch} loss={trainer.losses[trainer.epoch - 1]}\n")
        self._publish(trainer)
        if is_last:
            self.end(index, Ending.FINISHED)

    def kill_collector(self, index):
        trainer = self.trainers[index]
        if trainer.pod and trainer.read is None:
            trainer.read = len(trainer.lines)

    def end(self, index, ending, *, back=0, keeps_log=True, breach=None):
        """Ends the point's pod. After an interruption or a crash, it resumes `back` epochs earlier."""
        trainer = self.trainers[index]
        if not (pod := trainer.pod):
            return
        code = {Ending.INTERRUPTED: 143, Ending.CRASHED: 1}.get(ending, 0)
        result = self._result(trainer)
        if trainer.read is None:
            result = replace(result, exit_code=code, ending=ending, stopped_by=breach)
        end = {"finishedAt": self._now(), "exitCode": code}
        message = {"message": encode(result, 1000).decode(), "exitCode": 0 if trainer.read is None else 137}
        pod["status"]["phase"] = "Failed" if code else "Succeeded"
        pod["status"]["containerStatuses"][0]["state"] = {"terminated": end}
        pod["status"]["initContainerStatuses"][0]["state"] = {"terminated": end | message}
        self._publish(trainer, result)
        if ending == Ending.INTERRUPTED:
            pod["status"]["conditions"] = [{"type": "DisruptionTarget", "status": "True"}]
            pod["metadata"]["deletionTimestamp"] = end["finishedAt"]
        if ending == Ending.INTERRUPTED or not keeps_log:
            del self.logs[pod["metadata"]["name"]]
        trainer.pod, trainer.epoch, trainer.has_ended = None, max(trainer.epoch - back, 0), not code
        self.completed += [str(index)] * trainer.has_ended

    def reconcile(self):
        """Does what the controller does: stores each trial, applies the rule, and lets deleted pods go."""
        trials = self.trials()
        for trial in trials:
            self.standings.update(trial)
            self.stored[trial.result_name] = trial_result.to_object(trial)
        self.pods = [pod for pod in self.pods if "deletionTimestamp" not in pod["metadata"]]
        for trial in trials if self.prunes else ():
            trainer = self.trainers[trial.sweep.index]
            if trainer.pod and (breach := self.standings.judge(trial, RULE)):
                trainer.pod["metadata"]["annotations"]["trialhook.dev/stop"] = encode_breach(breach, self._now())
                trainer.was_pruned = True
                self.end(trial.sweep.index, Ending.STOPPED, breach=breach)

    def trials(self):
        async def observe():
            access = LogAccess(self, LogReplay, asyncio.Semaphore())
            observers = [PodObserver(access, pod, reads_again=False) for pod in self.pods]
            for observer in observers:
                await observer.read()
            return observations_of(observers, START)

        seen, stored = asyncio.run(observe()), map(trial_result.from_object, self.stored.values())
        return [status_of(run, seen) for run in all_runs(self.pods, [self._job()], stored)]

    @contextlib.asynccontextmanager
    async def open(self, _method, path, _body, query, *_):
        """The API server's one part in this: it serves logs."""
        if not (logs := self.logs.get(path.split("/")[-2])):
            raise ApiError(400, "the container is gone")
        text = logs[query["container"]]

        async def read():
            return text

        async def iter_chunked(_size):
            yield text

        yield SimpleNamespace(read=read, content=SimpleNamespace(iter_chunked=iter_chunked))

    def _result(self, trainer):
        collector = LogReplay(self.arguments)
        collector.feed("".join(trainer.lines[: trainer.read]).encode())
        return collector.result()

    def _publish(self, trainer, result=None):
        self.logs[trainer.pod["metadata"]["name"]] = {
            "train": "".join(trainer.lines).encode(),
            "trialhook-collector": encode(result or self._result(trainer)),
        }

    def _template(self):
        labels = {"trialhook.dev/trial": "fit", "trialhook.dev/experiment": "fit"}
        collector = {"name": "trialhook-collector", "args": self.arguments.to_words(), "restartPolicy": "Always"}
        return {
            "metadata": {"labels": labels, "annotations": dict(self.annotations)},
            "spec": {"initContainers": [collector], "containers": [{"name": "train"}]},
        }

    def _job(self):
        template = self._template()
        metadata = {"name": "fit", "namespace": "ns", "uid": "job", "creationTimestamp": START.isoformat()}
        return {
            "metadata": metadata | {"labels": template["metadata"]["labels"]},
            "spec": {"completionMode": "Indexed", "completions": len(self.trainers), "template": template},
            "status": {"completedIndexes": ",".join(self.completed), "failedIndexes": ",".join(self.failed)},
        }

    def _start(self, index):
        trainer, pod, now = self.trainers[index], self._template(), self._now()
        of_job = {"job-name": "fit", "controller-uid": "job", "job-completion-index": str(index)}
        name = f"fit-{index}-{next(self._seconds)}"
        pod["metadata"] |= {"name": name, "namespace": "ns", "uid": now, "creationTimestamp": now}
        pod["metadata"]["labels"] |= {f"batch.kubernetes.io/{key}": value for key, value in of_job.items()}
        pod["metadata"]["labels"]["trialhook.dev/trial"] = f"fit-{index}"
        if (point := sweep.point_in(self.annotations, index)).values:  # as admission does
            own = {"trialhook.dev/sweep": "index", "trialhook.dev/point": msgspec.json.encode(point).decode()}
            pod["metadata"]["annotations"] = own
            pod["spec"]["containers"][0]["env"] = [{"name": key, "value": text} for key, text in point.values.items()]
        pod["status"] = {
            "phase": "Running",
            "startTime": now,
            "initContainerStatuses": [{"name": "trialhook-collector", "state": {"running": {}}}],
            "containerStatuses": [{"name": "train", "state": {"running": {}}}],
        }
        self.pods.append(pod)
        trainer.pod, trainer.lines, trainer.read = pod, [], None

    def _now(self):
        return (START + timedelta(seconds=next(self._seconds))).isoformat()
