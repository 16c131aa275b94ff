"""The controller beside a stand-in API server, with Jobs and Pods in states that a real one does not hold still in."""

import contextlib
import copy
import json
import subprocess
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from tests.support import objects
from tests.support.cli import TRIALHOOK, environment
from tests.support.waiting import until
from webhook.contract.curve import Point, metric_of

COLLECTOR = "trialhook-collector"


def ago(seconds):
    return f"{datetime.now(UTC) - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"


def losses(*values, first_epoch=None, every=1, **fields):
    """A collector's result. With `first_epoch`, the trainer printed an epoch with each value."""
    epochs = [first_epoch and first_epoch + every * index for index in range(len(values))]
    metric = metric_of([Point(index + 1, value, epochs[index]) for index, value in enumerate(values)])
    return {"version": 1, "metrics": {"loss": msgspec.to_builtins(metric)}} | fields


@contextlib.contextmanager
def controller(kubeconfig, *flags):
    """A controller that is at work, and that is ended with SIGKILL."""
    command = [TRIALHOOK, "controller", f"--kubeconfig={kubeconfig}", "--port=0", *flags]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        with subprocess.Popen(command, env=environment(), stderr=output) as process:
            try:
                until(lambda: "controlling" in log.read_text() or process.poll() is not None, 300)
                yield process
            finally:
                process.kill()
        assert "Traceback" not in log.read_text(), log.read_text()
        assert '"level":"error"' not in log.read_text(), log.read_text()


class Trials:
    """Plays the Job controller and the kubelet."""

    def __init__(self, api):
        self.api = api
        self.logs = {}  # the collector's last result, by the pod's name
        self.followed = set()
        answer = api.answer
        api.answer = lambda target: self._log(target) if "/log?" in target else answer(target)

    def _log(self, target):
        name = target.partition("/log?")[0].rpartition("/")[2]
        if "follow=true" in target:
            self.followed.add(name)
        result = self.logs.get(name)
        return 200, [f"{ago(0)} {json.dumps(result() if callable(result) else result)}"]

    def job(self, name, *flags, experiment="", namespace="research", template=None, **job_spec):
        """A Job as admission leaves it. `flags` are the collector's."""
        labels = {"trialhook.dev/trial": name} | ({"trialhook.dev/experiment": experiment} if experiment else {})
        collector = objects.container(name=COLLECTOR, args=["--metrics=loss", *flags], restartPolicy="Always")
        template = template or objects.template(initContainers=[collector])
        template = template | {"metadata": template["metadata"] | {"labels": labels}}
        metadata = {"labels": labels, "creationTimestamp": ago(0)}
        job = objects.manifest("batch/v1", "Job", name, metadata, spec={"template": template, **job_spec}, status={})
        return self.api.put(job, namespace)

    def pod(self, job, labels=None, age=60, is_held=False):
        """A running pod of the Job."""
        owner, template = job["metadata"], job["spec"]["template"]
        of_job = {"batch.kubernetes.io/job-name": owner["name"], "batch.kubernetes.io/controller-uid": owner["uid"]}
        metadata = copy.deepcopy(template["metadata"]) | objects.owned_by(job) | {"creationTimestamp": ago(age)}
        metadata["finalizers"] = ["trialhook.dev/result"] * is_held
        metadata["labels"] |= of_job | (labels or {})
        running = {"state": {"running": {"startedAt": ago(age)}}, "restartCount": 0}
        status = {
            "phase": "Running",
            "startTime": ago(age),
            "initContainerStatuses": [{"name": COLLECTOR} | running],
            "containerStatuses": [{"name": template["spec"]["containers"][0]["name"]} | running],
        }
        name, spec = f"{owner['name']}-{uuid.uuid4().hex[:5]}", template["spec"] | {"nodeName": "node"}
        return self.api.put(objects.manifest("v1", "Pod", name, metadata, spec=spec, status=status), owner["namespace"])

    def end(self, pod, result, code=0, age=0, silently=False):
        pod, end = self.now(pod), {"finishedAt": ago(age), "exitCode": code}
        pod["status"]["phase"] = "Failed" if code else "Succeeded"
        pod["status"]["containerStatuses"][0]["state"] = {"terminated": end}
        pod["status"]["initContainerStatuses"][0]["state"] = {"terminated": end | {"message": json.dumps(result)}}
        return self.api.put(pod, silently=silently)

    def complete(self, job, silently=False):
        job["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
        return self.api.put(job, silently=silently)

    def finished(self, name, result, *flags, age=0, **fields):
        """The Job and the Pod of a trial that has succeeded."""
        job = self.job(name, *flags, **fields)
        pod = self.end(self.pod(job, age=age + 60), result, age=age)
        return self.complete(job), pod

    def now(self, obj):
        return self.api.objects[obj["kind"].lower() + "s"][obj["metadata"]["namespace"], obj["metadata"]["name"]]

    def stored(self, trial=None):
        """The statuses in the TrialResults, each with its trial's `name`."""
        found = list(self.api.objects.get("trialresults", {}).values())
        named = [each["status"] | {"name": each["metadata"]["labels"]["trialhook.dev/trial"]} for each in found]
        return [each for each in named if trial in (None, each["name"])]

    def status(self, trial, state):
        """A trial's only stored status, once it has this state."""
        [found] = until(
            lambda: [each for each in self.stored(trial) if each["state"] == state], what=f"{trial} {state}"
        )
        return found

    def stop_of(self, pod):
        text = self.now(pod)["metadata"].get("annotations", {}).get("trialhook.dev/stop")
        return text and {key: value for key, value in json.loads(text).items() if key != "time"}

    def settle(self, seconds=30):
        """Wait until the controller has worked through all that came before."""
        name = f"settled-{uuid.uuid4().hex[:5]}"
        self.pod(self.job(name, namespace="elsewhere"))
        until(lambda: self.stored(name), seconds)
