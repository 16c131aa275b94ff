"""Why one Pod or Job was, or was not, made a trial."""

import time
from collections.abc import AsyncIterator

from webhook.admission.certificates.shared import REGISTRATION
from webhook.admission.katib import config as katib_config
from webhook.admission.registry import Registry, load_settings
from webhook.admission.resolve import NotATrial, resolve
from webhook.admission.resolve.cluster.live import LiveCluster
from webhook.admission.resolve.context import Context, Request
from webhook.admission.resolve.profiles import Profiles
from webhook.contract import katib, keys
from webhook.errors import Denial, Failure, suggest
from webhook.kube import Json, workloads
from webhook.kube.client.api import Api
from webhook.operations.cluster import namespaces, objects, registration
from webhook.operations.doctor import tenants, trials
from webhook.operations.doctor.findings import Finding, failed, ok, warning
from webhook.operations.manifests import NAME
from webhook.outcomes.observer.trials import read_trials

_LONG_RUNNING = ("ReplicaSet", "StatefulSet", "DaemonSet")
_NEVER = ("ReplicationController", "Node")
_RESOLVE_SECONDS = 30


async def explain(api: Api, namespace_name: str, kind: str, name: str) -> AsyncIterator[Finding]:
    """Findings on the Pod or Job of that name. Raises Failure if there is none."""
    namespace = await namespaces.read(api, namespace_name)
    wanted = objects.reference("batch/v1" if kind == "Job" else "v1", kind, name, namespace_name)
    obj = await api.get(objects.path(wanted))
    if not obj:
        known = [
            each["metadata"]["name"] for each in await objects.list_all(api, wanted["apiVersion"], kind, namespace_name)
        ]
        raise Failure(
            f"there is no {objects.title(wanted)}{suggest(name, known)}; "
            "check the name, and give its namespace first: trialhook doctor NAMESPACE pod/NAME"
        )
    pod = obj["spec"]["template"] if kind == "Job" else obj
    if _was_mutated(pod):
        yield ok(f"it is the trial {objects.labels(pod)[keys.TRIAL]}, {_why(pod, namespace)}; {_collection(pod)}")
    else:
        finding = await _why_not(api, obj, pod, namespace, await api.get(REGISTRATION))
        yield finding._replace(text=f"it is no trial: {finding.text}")
    if keys.TRIAL in objects.labels(pod):
        label, uid = objects.labels(pod)[keys.TRIAL], obj["metadata"]["uid"]
        owners = {owner["uid"] for owner in obj["metadata"].get("ownerReferences", ())}
        every = await read_trials(api, namespace_name)
        for finding in trials.troubles(
            each for each in every if uid in each.owners or (each.name == label and not owners.isdisjoint(each.owners))
        ):
            yield finding
    elif kind == "Job" and not any(obj["status"].get(count) for count in ("active", "succeeded", "failed")):
        about = {"fieldSelector": f"involvedObject.uid={obj['metadata']['uid']},reason=FailedCreate"}
        for event in (await objects.list_all(api, "v1", "Event", namespace_name, about))[-1:]:
            yield failed(f"its pods are refused: {event['message']}", "do as that says; the Job keeps trying")


def _containers(pod: Json) -> list[Json]:
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def _was_mutated(pod: Json) -> bool:
    """The label alone is no proof, since users write it too."""
    sources = [entry.get("valueFrom", {}) for each in _containers(pod) for entry in each.get("env", [])]
    reads_label = any(keys.TRIAL in source.get("fieldRef", {}).get("fieldPath", "") for source in sources)
    return keys.TRIAL in objects.labels(pod) and (reads_label or keys.ORIGINAL in _annotations(pod))


def _annotations(pod: Json) -> Json:
    return pod["metadata"].get("annotations") or {}


def _why(pod: Json, namespace: Json) -> str:
    if katib.TRIAL_LABEL in objects.labels(pod):
        return f"because the Katib Trial {objects.labels(pod)[katib.TRIAL_LABEL]} owns it"
    if namespaces.mode_of(namespace) == keys.ANNOTATED:
        return "because it asks to be one, in a shared namespace"
    is_enabled = objects.labels(namespace).get(keys.INJECTION) == "enabled"
    return f"because its namespace {'is' if is_enabled else 'was then'} labelled {keys.INJECTION}=enabled"


def _collection(pod: Json) -> str:
    for container in _containers(pod):
        if container["name"] == keys.COLLECTOR_CONTAINER or "-s-db" in container.get("args", []):
            return f"the container {container['name']} collects its metrics"
    if katib.TRIAL_LABEL in objects.labels(pod):
        return "its Trial decides how its metrics are collected"
    if keys.METRICS in _annotations(pod):
        return "it has no collector, since only primary pods get one"
    return f"no metrics are collected from it; the annotation {keys.METRICS}, or a profile, asks for them"


async def _why_not(api: Api, obj: Json, pod: Json, namespace: Json, live: Json | None) -> Finding:
    """The registration `live` decides what is sent to the webhook, and the pipeline decides the rest."""
    entry = registration.entry_covering(live, objects.labels(namespace))
    if not live:
        return failed("the webhook is not registered", "run `trialhook install`, then create it again")
    if not entry:
        fault = tenants.why_uncovered(namespace, live, registration.service_namespace(live) or NAME)
        return fault._replace(text=f"the namespace {fault.text}")
    owners = [owner["kind"] for owner in obj["metadata"].get("ownerReferences", [])]
    if owner := next((kind for kind in owners if kind in _NEVER), None):
        return ok(f"the pods of a {owner} never are")
    if skipped := await _ask_pipeline(api, obj, entry):
        return skipped
    if owner := next((kind for kind in owners if kind in _LONG_RUNNING), None):
        return warning(f"a {owner}'s pod starts as it is when the webhook does not answer", "delete the pod")
    if obj["kind"] == "Job" and not any("jobs" in rule["resources"] for rule in entry["rules"]):
        return ok("trialhook was installed with --no-jobs, so ask about one of its Pods")
    if obj["metadata"]["creationTimestamp"] <= live["metadata"]["creationTimestamp"]:
        return failed("it was created before the webhook was registered", "delete it and create it again")
    return failed("it was created before its namespace was enabled", "delete it and create it again")


async def _ask_pipeline(api: Api, obj: Json, entry: Json) -> Finding | None:
    """Why the webhook would make no trial of `obj` if `entry` sent it there; None if it would make one."""
    # Profiles and images shape a trial, but have no say in whether there is one.
    context = Context(
        cluster=LiveCluster(api, katib_config.installation().namespace, lambda *_: None),  # unwatched: each read a GET
        registry=Registry(load_settings(None), as_user=False),
        profiles=Profiles(NAME, []),
        own_image="",
        allows_opt_out=any(condition["name"] == "not-opted-out" for condition in entry.get("matchConditions", [])),
    )
    deadline, katib_only = time.monotonic() + _RESOLVE_SECONDS, entry["name"] == registration.KATIB_ENTRY
    request = Request(context, obj["metadata"]["namespace"], "", deadline, katib_only)
    (workload,) = workloads.find(obj, obj["kind"])
    try:
        resolved = await resolve(workload, request)
    except Denial as denial:
        return failed(f"the webhook would refuse it: {denial}", "do as that says, and create it again")
    if not isinstance(resolved, NotATrial):
        return None
    lead = "it opts out: " if resolved.opt_out else ""
    return ok("; ".join((lead + resolved.explanation, *resolved.warnings)))
