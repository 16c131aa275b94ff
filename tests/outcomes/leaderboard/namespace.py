"""Pods and Jobs in states that a real cluster does not hold still in. tests/cluster/test_metrics.py has real ones."""

import itertools
import json
from urllib.parse import urlsplit

from click.testing import CliRunner

from tests.pod.collector.pod import strict_json
from tests.support import objects
from webhook.cli.results import command

WRAPPER = ["/bin/sh", "-c", "the script", "trialhook", "dir=/var/log/trialhook", "--"]


def message(**last_values):
    return {"version": 1, "metrics": {name: {"last": last, "curve": [last]} for name, last in last_values.items()}}


class Namespace:
    def __init__(self, api):
        self.api = api
        self.logs = {}  # by pod; a pod that has none answers 403
        self.outputs = {}  # the trainers' own logs
        self._minutes = itertools.count()
        answer = api.answer
        api.answer = lambda target: self._log(target) if "/log?" in target else answer(target)

    def _log(self, target):
        logs = self.outputs if "container=train&limitBytes" in target else self.logs
        log = logs.get(urlsplit(target).path.split("/")[-2])
        return (403, {"message": "pods/log is forbidden"}) if log is None else (200, [log])

    def pod(self, trial, result=None, *, phase="Succeeded", log=None, labels=None, restarts=0, **trainer):
        """A pod that starts a minute after the one before, and runs for 30 s. With no result, it has no collector."""
        minute = next(self._minutes)
        start, end = (f"2020-01-01T10:{minute:02}:{second}Z" for second in ("00", "30"))
        trainer = {"command": [*WRAPPER, "python", "fit.py"]} | trainer
        labels = {"trialhook.dev/trial": trial} | (labels or {})
        pod = objects.pod(objects.container(**trainer), name=f"pod-{minute}", labels=labels)
        pod["metadata"]["creationTimestamp"] = start
        state = {"running": {}} if phase == "Running" else {"terminated": {"finishedAt": end}}
        statuses = [{"name": "train", "state": state, "restartCount": restarts}]
        pod["status"] = {"phase": phase, "startTime": start, "containerStatuses": statuses}
        if result is not None:
            text = result if isinstance(result, str) else json.dumps(result)
            state = {"running": {}} if phase == "Running" else {"terminated": {"message": text}}
            pod["status"]["initContainerStatuses"] = [{"name": "trialhook-collector", "state": state}]
            self.logs[pod["metadata"]["name"]] = json.dumps(log) if log else text
        return self.api.put(pod)

    def job(self, trial, condition=None, **spec):
        metadata = {"labels": {"trialhook.dev/trial": trial}, "creationTimestamp": "2020-01-01T10:00:00Z"}
        job = objects.job(name=trial, metadata=metadata, job_spec=spec)
        job["status"] = {"conditions": [{"type": condition, "status": "True"}]} if condition else {}
        self.api.put(job)
        return {"batch.kubernetes.io/job-name": trial, "batch.kubernetes.io/controller-uid": job["metadata"]["uid"]}

    def results(self, *flags):
        """Run in this process, since importing the Kubernetes client takes a second."""
        flags = ["-n", "research", f"--kubeconfig={self.api.kubeconfig}", *flags]
        return CliRunner().invoke(command, flags, catch_exceptions=False)

    def winner(self, *flags):
        return strict_json(self.results("-o", "json", *flags).stdout)["winner"]

    def trials(self, *flags):
        return {trial["name"]: trial for trial in strict_json(self.results("-o", "json", *flags).stdout)["trials"]}
