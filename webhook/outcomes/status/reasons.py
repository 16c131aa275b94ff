"""Why a pod or a Job waits or has failed, and what to do about it."""

import re
from datetime import datetime

import msgspec

from webhook.contract import keys, neighbours
from webhook.contract.masking import masked_text
from webhook.kube import Json, json_text
from webhook.kube.workloads import named
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import Reason, WarningEvent

UNSCHEDULABLE, IMAGE_PULL, REFUSED, OVER_QUOTA = "Unschedulable", "ImagePull", "PodRefused", "OverQuota"
QUEUED = Reason("Queued", "its pod waits at a scheduling gate")
DELETED = Reason("Deleted", "it was deleted before it ended")
_RUN_AGAIN = "run it again"
INTERRUPTED = Reason("Interrupted", "it was told to end before it had finished, and was not resumed", _RUN_AGAIN)
NOT_STARTED = Reason("NotStarted", "its sweep ended before this point had started")
LOST = Reason("Lost", "its Pods went while no controller was watching, so this is only what was last stored")
METRICS_LOST = Reason(
    "MetricsLost",
    "its collector did not read to the end of the trainer's output, and the log does not make up for it",
    f"{_RUN_AGAIN}; if the collector was starved or its volume was full, give it more in metrics.resources",
)
EVICTED, OWNER_UNREADABLE = "Evicted", "OwnerUnreadable"
# With one of these reasons, nobody knows how good the trial would have been.
LEAVE_SCORE_UNKNOWN = (EVICTED, INTERRUPTED.code, LOST.code, METRICS_LOST.code, OWNER_UNREADABLE)

# The reasons of the Events that we read, because no status field has their information.
POD_REFUSED = "FailedCreate"
WARNINGS = (POD_REFUSED, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")

_LONGEST_QUOTE = 400
_MOST_MASKED = 4096
_PULL_FAULTS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError")
_START_FAULTS = ("CreateContainerError", "RunContainerError", "StartError", "ContainerCannotRun")
_SHELL_FAULTS = {126: "cannot be run", 127: "was not found"}
LINGERING_SECONDS = 30
_NATIVE_SIDECARS = {
    "istio-proxy": 'annotate the pod with sidecar.istio.io/nativeSidecar: "true"',
    "linkerd-proxy": 'annotate the pod with config.alpha.linkerd.io/proxy-enable-native-sidecar: "true"',
}
_NO_SHELL = re.compile(r"/bin/sh\b.{0,40}(?:no such file|not found)", re.IGNORECASE)
_INJECT_SHELL = f"set the annotation `{keys.SHELL}: injected`"
_CREATE_IT = "create it in the trial's namespace, or correct its name"


def why_waiting(pod: Json, warning: WarningEvent | None = None) -> Reason | None:
    """What keeps a pod that has not ended from running. `warning` is its latest Event among WARNINGS."""
    if pod["spec"].get("schedulingGates"):
        return QUEUED
    unscheduled = objects.condition(pod, "PodScheduled", status="False")
    if unscheduled and unscheduled.get("reason") == "Unschedulable":
        fix = "lower its requests, loosen its node selector or tolerations, or add a node"
        return Reason(UNSCHEDULABLE, f"no node can take its pod: {_message_of(unscheduled)}", fix)
    statuses = objects.container_statuses(pod)
    for status in statuses:
        name, waiting = status["name"], status.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _PULL_FAULTS:
            fix = "check the image's name and tag, and the pod's imagePullSecrets"
            return Reason(
                IMAGE_PULL, f"the image of the container {name} cannot be pulled: {_message_of(waiting)}", fix
            )
        if waiting.get("reason") == "CreateContainerConfigError":
            return _missing_secret_or_config(_message_of(waiting)) or _cannot_start(name, waiting)
        if waiting.get("reason") in _START_FAULTS:
            return _cannot_start(name, waiting)
    if warning and all("waiting" in status.get("state", {}) for status in statuses):
        cause = _quoted_clause(warning.message)
        return _missing_secret_or_config(cause) or Reason(
            warning.reason, f"its pod cannot be set up: {cause}", "check its volumes"
        )
    return _container_failure(pod, [each for each in statuses if "running" not in each.get("state", {})])


def why_lingering(pod: Json, now: datetime) -> Reason | None:
    """Which container keeps a pod running after its trainer has ended."""
    if not (ended := objects.latest([objects.trainer_end(pod).get("finishedAt")])):
        return None
    running = [each["name"] for each in pod["status"].get("containerStatuses", ()) if "running" in each["state"]]
    for name in running:
        # Other containers may have work left, such as a Tekton task's later steps or an upload.
        is_overdue = (now - ended).total_seconds() >= LINGERING_SECONDS and not name.startswith(neighbours.TEKTON_STEP)
        if name in neighbours.PROXIES or is_overdue:
            fix = _NATIVE_SIDECARS.get(name, "make it an init container with restartPolicy: Always")
            message = f"its trainer has ended, but the container {name} runs on, so the pod does not end"
            return Reason("ContainerRunsOn", message, f"{fix}, and Kubernetes will end it after the trainer")
    return None


def why_failed(pod: Json) -> Reason | None:
    """Why a pod failed, or was taken away."""
    status, disruption = pod["status"], objects.condition(pod, "DisruptionTarget")
    if status.get("reason") == "Evicted":
        fix = "request all the memory and disk that it uses"
        return Reason(EVICTED, f"its pod was evicted: {_message_of(status)}", fix)
    if disruption:
        fix = "allow retries, and resume from a checkpoint"
        return Reason(EVICTED, f"its pod was evicted: {_message_of(disruption)}", fix)
    if status.get("reason") == "DeadlineExceeded":
        return _out_of_time(pod)
    if objects.is_interrupted(pod):
        return DELETED
    if found := _container_failure(pod, objects.container_statuses(pod)):
        return found
    return Reason("PodFailed", f"its pod failed: {_message_of(status)}") if status.get("message") else None


def why_restarted(pod: Json) -> Reason | None:
    """Why a container was restarted in a pod that was then deleted. Its final exit, from the deletion, is ignored."""
    restarted = (each for each in objects.container_statuses(pod) if each.get("restartCount"))
    return _container_failure(pod, [each | {"state": {}} if each.get("lastState") else each for each in restarted])


def why_refused(warning: WarningEvent | None) -> Reason | None:
    """Why a Job has no pod, given its latest Event among WARNINGS."""
    if not warning or warning.reason != POD_REFUSED:
        return None
    cause = _quoted_clause(warning.message.removeprefix("Error creating: "))
    if "exceeded quota" in cause:
        return Reason(OVER_QUOTA, f"its pod is refused: {cause}", "wait for other pods to end, or raise the quota")
    return Reason(REFUSED, f"its pod is refused: {cause}", "do as that says; the Job keeps trying")


def why_queued(warning: WarningEvent | None) -> Reason | None:
    """Why a suspended Job is not let in, given what its queue says."""
    if not warning or warning.reason != QUEUED.code:
        return None
    return Reason(QUEUED.code, f"it waits in Kueue: {_quoted_clause(warning.message)}")


def why_owner_failed(kind: str, message: str) -> Reason:
    return Reason("JobFailed", f"its {kind} failed" + (f": {_quoted_clause(message)}" if message else ""))


def why_job_failed(job: Json) -> Reason | None:
    failed = objects.condition(job, "Failed", "FailureTarget")
    if failed and failed.get("reason") == "DeadlineExceeded":
        return _out_of_time(job)
    return Reason("JobFailed", f"its Job failed: {_message_of(failed)}") if failed and failed.get("message") else None


def why_ended(obj: Json) -> Reason | None:
    """The reason that the controller left on a stuck Pod or Job when it ended it."""
    if not objects.is_job(obj):
        mark = objects.condition(obj, keys.STUCK_CONDITION)
        return of_stuck_condition(mark) if mark else None
    try:
        code, message = msgspec.json.decode(objects.annotations(obj).get(keys.ENDED, ""), type=tuple[str, str])
    except (ValueError, RecursionError):
        return None
    return Reason(_quoted_clause(code), quoted(message, 2 * _LONGEST_QUOTE))


def of_stuck_condition(mark: Json) -> Reason:
    """The reason in a pod's keys.STUCK_CONDITION."""
    return Reason(_quoted_clause(mark.get("reason", "")), quoted(mark.get("message", ""), 2 * _LONGEST_QUOTE))


def why_silent(last_output: datetime, now: datetime) -> Reason:
    message = f"it has printed nothing for {duration((now - last_output).total_seconds())}"
    return Reason("Silent", message, "see whether it hangs, or only buffers its output")


def has_started(pod: Json) -> bool:
    """Whether the trainer's own program ever ran, as far as the pod tells."""
    status = objects.trainer_status(pod)
    end = objects.last_end(status)
    never = end.get("reason") in _START_FAULTS or end.get("exitCode") in _SHELL_FAULTS
    is_unknown = end.get("reason") == "ContainerStatusUnknown" and not end.get("startedAt")
    return "running" in status.get("state", {}) or (bool(end) and not never and not is_unknown)


def duration(seconds: float) -> str:
    """Such as 45s, 12m or 3h. It is rounded, so that a message that holds it does not change every second."""
    if seconds < 120:
        return f"{int(seconds)}s"
    return f"{int(seconds // 60)}m" if seconds < 7200 else f"{int(seconds // 3600)}h"


def _container_failure(pod: Json, statuses: list[Json]) -> Reason | None:
    """Why the trainer failed or, failing that, another container. Sidecars are skipped: they are always killed."""
    containers = [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]
    for status in sorted(statuses, key=lambda each: each["name"] != objects.trainer(pod)["name"]):
        name, end = status["name"], objects.last_end(status)
        container = named(containers, name) or {"name": name}
        if not (code := end.get("exitCode")) or container.get("restartPolicy") == "Always":
            continue
        if end.get("reason") == "OOMKilled":
            limit = container.get("resources", {}).get("limits", {}).get("memory")
            message = f"the container {name} ran out of memory" + (f" at its limit of {limit}" if limit else "")
            return Reason("OutOfMemory", message, "give it more, or use smaller batches")
        if end.get("reason") in _START_FAULTS:
            return _cannot_start(name, end)
        if name == keys.SEED_CONTAINER:
            return _seeder_failure(code)
        message = f"the container {name} exited with {code}"
        if code in _SHELL_FAULTS:
            message += f", as a shell does when a program {_SHELL_FAULTS[code]}"
        if code not in (127, 137, 143) and _is_hardened_root(pod, container):
            way_out = f"set the annotation `{keys.SECURITY}: compatible` if it needs root's powers"
            return Reason("Error", f"{message}. It may run as root, so its hardening is a possible cause", way_out)
        return Reason("Error", message)
    return None


def _seeder_failure(code: int) -> Reason:
    message = (
        f"the container {keys.SEED_CONTAINER}, which keeps the image's files beside metrics.path, exited with {code}"
    )
    return Reason(
        "CannotStart", message, f"put metrics.path in a directory of its own; if the image has no cp, {_INJECT_SHELL}"
    )


def _is_hardened_root(pod: Json, container: Json) -> bool:
    """Whether we dropped all capabilities of a container that may run as root."""
    context = pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
    if context.get("runAsNonRoot") or context.get("runAsUser"):
        return False
    return "ALL" in context.get("capabilities", {}).get("drop", ()) and not _user_dropped_them(pod, container["name"])


def _user_dropped_them(pod: Json, name: str) -> bool:
    """Whether the record of what admission touched shows that it left the container's capabilities alone."""
    try:
        spec = json_text.decode(objects.annotations(pod)[keys.ORIGINAL].encode())["pod"]["spec"]
        touched = [spec.get(part) for part in ("containers", "initContainers")]
        contexts = [each.get(name, {}).get("securityContext", {}) for each in touched if isinstance(each, dict)]
        return not any(isinstance(each, str) or "capabilities" in each for each in contexts)
    except (KeyError, ValueError, TypeError, AttributeError):  # anyone can write the annotation
        return False


def _missing_secret_or_config(cause: str) -> Reason | None:
    if "not found" not in cause and "couldn't find key" not in cause and "non-existent" not in cause:
        return None
    kind = next((kind for kind in ("Secret", "ConfigMap") if kind.lower() in cause.lower()), None)
    return Reason(f"Missing{kind}", f"its pod needs a {kind} that is missing: {cause}", _CREATE_IT) if kind else None


def _cannot_start(name: str, state: Json) -> Reason:
    fix = "check its command, its user and its mounts"
    if _NO_SHELL.search(state.get("message", "")):
        fix = _INJECT_SHELL if name == keys.SEED_CONTAINER else f"{fix}; if its image has no shell, {_INJECT_SHELL}"
    return Reason("CannotStart", f"the container {name} cannot start: {_message_of(state)}", fix)


def _out_of_time(obj: Json) -> Reason:
    seconds = obj["spec"].get("activeDeadlineSeconds")
    message = "it ran past its deadline" + (f" of {duration(seconds)}" if seconds else "")
    return Reason("DeadlineExceeded", message, "raise activeDeadlineSeconds, or the profile's timeout")


def quoted(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """A message of the kubelet or of a controller, which may repeat a pod's command or output, masked and then cut."""
    return masked_text(text[:_MOST_MASKED])[:longest]


def _message_of(state: Json) -> str:
    return _quoted_clause(state.get("message") or state.get("reason", "no message"))


def _quoted_clause(text: str) -> str:
    """Like `quoted`, without the full stop, since our own words follow."""
    return quoted(text.strip().rstrip("."))
