"""Small facts about a trial's Pods and Jobs."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from webhook.contract import collector, keys, sweep
from webhook.kube import Json
from webhook.kube.workloads import named

JOB_NAME = "batch.kubernetes.io/job-name"
JOB_UID = "batch.kubernetes.io/controller-uid"
INDEX = sweep.INDEX  # a label too
# Two annotations: the earlier pods of an index that count toward its backoffLimit, and those that were disrupted.
INDEX_FAILURES = ("batch.kubernetes.io/job-index-failure-count", "batch.kubernetes.io/job-index-ignored-failure-count")
DELETED = "Deleted"  # our own note in a pod's `status.reason`: it was taken away before its trainer had ended

LONG_AGO = datetime.fromtimestamp(0, UTC)
_LABEL_OR_ANNOTATION = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


def uid(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def labels(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


def annotations(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("annotations") or {}


def controller(obj: Json) -> Json:
    """The reference to the object's controlling owner; empty if it has none."""
    return next((each for each in obj["metadata"].get("ownerReferences", ()) if each.get("controller")), {})


def condition(obj: Json, *kinds: str, status: str = "True") -> Json | None:
    """The object's first condition that has one of these types and this status."""
    found = obj["status"].get("conditions", ())
    return next((each for each in found if each["type"] in kinds and each.get("status") == status), None)


def is_job(obj: Json) -> bool:
    return "template" in obj["spec"]


def is_under_way(job: Json) -> bool:
    """Whether a Job still makes pods."""
    is_halted = job["spec"].get("suspend") or "deletionTimestamp" in job["metadata"]
    return not is_halted and not condition(job, "Complete", "SuccessCriteriaMet", "Failed", "FailureTarget")


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_interrupted(pod: Json) -> bool:
    """Whether the pod was deleted before it ended. Its exit code then shows only how it handled SIGTERM."""
    return pod["status"].get("reason") == DELETED or ("deletionTimestamp" in pod["metadata"] and not has_ended(pod))


def deletion_time(obj: Json) -> datetime | None:
    """When the object's deletion was asked for. Its deletionTimestamp is the end of the grace period."""
    until = latest([obj["metadata"].get("deletionTimestamp")])
    return until and until - timedelta(seconds=obj["metadata"].get("deletionGracePeriodSeconds", 0))


def is_held(pod: Json) -> bool:
    """Whether our finalizer keeps the pod from being deleted."""
    return keys.RESULT_FINALIZER in pod["metadata"].get("finalizers", ())


def is_active(pod: Json) -> bool:
    return not has_ended(pod) and not is_interrupted(pod)


def trainer(pod: Json) -> Json:
    """The primary container of a pod or a template."""
    containers: list[Json] = pod["spec"]["containers"]
    return next((each for each in containers if named(each.get("env"), keys.RUN_ID_VARIABLE)), containers[0])


def secret_volumes(pod: Json) -> list[Json]:
    """The volumes that may hold a Secret. A CSI driver may be one for secrets."""

    def sources(volume: Json) -> list[Json]:
        return [volume, *((volume.get("projected") or {}).get("sources") or ())]

    volumes = pod["spec"].get("volumes", ())
    return [volume for volume in volumes if any("secret" in each or "csi" in each for each in sources(volume))]


def may_have_secrets(pod: Json) -> bool:
    """Whether the trainer gets a variable from a Secret, or the pod a volume."""
    own = trainer(pod)
    sources = [*(entry.get("valueFrom") or {} for entry in own.get("env", ())), *own.get("envFrom", ())]
    return any("secretKeyRef" in each or "secretRef" in each for each in sources) or bool(secret_volumes(pod))


def trainer_status(pod: Json) -> Json:
    return named(pod["status"].get("containerStatuses"), trainer(pod)["name"]) or {}


def trainer_end(pod: Json) -> Json:
    """How the trainer's container ended; empty unless it has."""
    return trainer_status(pod).get("state", {}).get("terminated") or {}


def collector_status(pod: Json) -> Json:
    return named(pod["status"].get("initContainerStatuses"), keys.COLLECTOR_CONTAINER) or {}


def run_id(pod: Json) -> str:
    """The TRIAL_RUN_ID of a pod or a template; empty if it is not known yet."""
    variable = named(trainer(pod).get("env"), keys.RUN_ID_VARIABLE) or {}
    path, metadata = variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath", ""), pod.get("metadata", {})
    if found := _LABEL_OR_ANNOTATION.fullmatch(path):
        return str((metadata.get(found[1]) or {}).get(found[2], ""))[:253]
    return str(metadata.get("uid", "") if path == "metadata.uid" else variable.get("value", ""))[:253]


def container_statuses(pod: Json) -> list[Json]:
    return [*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ())]


def last_end(status: Json) -> Json:
    """How a container ended, now or before its restart; empty if it never has."""
    return status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated") or {}


def finished_at(pod: Json) -> str:
    """When a pod's last container ended; empty if none has."""
    statuses = pod["status"].get("containerStatuses", ())
    return max((each["state"].get("terminated", {}).get("finishedAt") or "" for each in statuses), default="")


def running_since(pod: Json) -> datetime | None:
    """When the trainer started, if it runs."""
    return latest([trainer_status(pod).get("state", {}).get("running", {}).get("startedAt")])


def collector_arguments(pod: Json) -> collector.Arguments:
    return collector.Arguments.of(collector.container_in(pod["spec"]) or {})


def timestamp(time: datetime) -> str:
    """A time in UTC, as Kubernetes writes it."""
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def latest(timestamps: Iterable[str | None]) -> datetime | None:
    """The latest of some ISO timestamps, of which empty ones are ignored."""
    return max(map(datetime.fromisoformat, filter(None, timestamps)), default=None)
