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
from webhook.contract.masking import masked_text
from webhook.errors import Denial, Failure, suggest
from webhook.kube import Json, workloads
from webhook.kube.client.api import Api
from webhook.operations.cluster import namespaces, objects, registration
from webhook.operations.doctor import tenants, trials
from webhook.operations.doctor.findings import Finding, failed, ok, warning
from webhook.operations.manifests import NAME
from webhook.outcomes.observer.trials import read_trials
from webhook.pod.collector.replay import LogReplay

_LONG_RUNNING_OWNERS = ("ReplicaSet", "StatefulSet", "DaemonSet")
_EXCLUDED_OWNERS = ("ReplicationController", "Node")
_RESOLVE_SECONDS = 30


async def explain(api: Api, namespace_name: str, kind: str, name: str) -> AsyncIterator[Finding]:
    """Yield whether a Pod or Job is a trial and why, and what holds it up. Raise Failure if it is unknown."""
    namespace = await namespaces.read(api, namespace_name)
    reference = objects.reference("batch/v1" if kind == "Job" else "v1", kind, name, namespace_name)
    if not (obj := await api.get(objects.path(reference))):
        for finding in await _explain_stored(api, reference):
            yield finding
        return
    pod = obj["spec"]["template"] if kind == "Job" else obj
    trial_name = objects.labels(pod).get(keys.TRIAL)
    if _was_mutated(pod):
        yield ok(f"it is the trial {trial_name}, {_why_a_trial(pod, namespace)}; {_how_metrics_are_collected(pod)}")
    else:
        finding = await _why_no_trial(api, obj, namespace)
        yield finding._replace(text=f"it is no trial: {finding.text}")
    if trial_name is not None:
        for finding in await _problems_of_its_trials(api, obj, trial_name):
            yield finding
    elif kind == "Job" and (refusal := await _why_pods_are_refused(api, obj)):
        yield failed(f"its pods are refused: {refusal}", "do as that says; the Job keeps trying")


async def _explain_stored(api: Api, reference: Json) -> list[Finding]:
    """Return what is stored of a Pod or Job that is gone. Raise Failure if there is nothing."""
    namespace, name = reference["metadata"]["namespace"], reference["metadata"]["name"]
    stored = [
        trial
        for trial in await read_trials(api, LogReplay, namespace)
        if name in (trial.name, trial.sweep and trial.key.experiment, *(attempt.pod for attempt in trial.history))
    ]
    if not stored:
        others = await objects.list_all(api, reference["apiVersion"], reference["kind"], namespace)
        raise Failure(
            f"there is no {objects.title(reference)}{suggest(name, [each['metadata']['name'] for each in others])}; "
            "check the name, and give its namespace first: trialhook doctor NAMESPACE pod/NAME"
        )
    what = (
        f"its trial is stored as {stored[-1].state}" if len(stored) == 1 else f"{len(stored)} of its trials are stored"
    )
    more = f"`trialhook results -n {namespace} --trial {stored[-1].name}` shows one in full"
    return [ok(f"it is gone, but {what}; {more}"), *trials.explain_problems(stored)]


async def _problems_of_its_trials(api: Api, obj: Json, trial_name: str) -> list[Finding]:
    """Return what is wrong with the trials that `obj` owns, or with the one that it is a part of."""
    metadata = obj["metadata"]
    its_owners = {owner["uid"] for owner in metadata.get("ownerReferences", ())}
    its_trials = [
        trial
        for trial in await read_trials(api, LogReplay, metadata["namespace"])
        if metadata["uid"] in trial.owners or (trial.name == trial_name and not its_owners.isdisjoint(trial.owners))
    ]
    return list(trials.explain_problems(its_trials))


async def _why_pods_are_refused(api: Api, job: Json) -> str | None:
    """Return the message of the last FailedCreate event of a Job that has never had a pod, or None."""
    if any(job["status"].get(count) for count in ("active", "succeeded", "failed")):
        return None
    query = {"fieldSelector": f"involvedObject.uid={job['metadata']['uid']},reason=FailedCreate"}
    events = await objects.list_all(api, "v1", "Event", job["metadata"]["namespace"], query)
    return masked_text(str(events[-1]["message"])) if events else None


def _containers(pod: Json) -> list[Json]:
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def _was_mutated(pod: Json) -> bool:
    """Whether the webhook changed this pod or template."""
    # Users write the label too, and a very large pod has no record. So a variable that reads the label also counts.
    sources = [entry.get("valueFrom", {}) for each in _containers(pod) for entry in each.get("env", [])]
    reads_label = any(keys.TRIAL in source.get("fieldRef", {}).get("fieldPath", "") for source in sources)
    return keys.TRIAL in objects.labels(pod) and (reads_label or keys.ORIGINAL in _annotations(pod))


def _annotations(pod: Json) -> Json:
    return pod["metadata"].get("annotations") or {}


def _why_a_trial(pod: Json, namespace: Json) -> str:
    if katib.TRIAL_LABEL in objects.labels(pod):
        return f"because the Katib Trial {objects.labels(pod)[katib.TRIAL_LABEL]} owns it"
    if namespaces.mode_of(namespace) == keys.ANNOTATED:
        return "because it asks to be one, in a shared namespace"
    is_enabled = objects.labels(namespace).get(keys.INJECTION) == "enabled"
    return f"because its namespace {'is' if is_enabled else 'was then'} labelled {keys.INJECTION}=enabled"


def _how_metrics_are_collected(pod: Json) -> str:
    for container in _containers(pod):
        is_katibs_collector = katib.DATABASE_FLAG in container.get("args", [])
        if container["name"] == keys.COLLECTOR_CONTAINER or is_katibs_collector:
            return f"the container {container['name']} collects its metrics"
    if katib.TRIAL_LABEL in objects.labels(pod):
        return "its Trial decides how its metrics are collected"
    if keys.METRICS in _annotations(pod):
        return "it has no collector, since only primary pods get one"
    return f"no metrics are collected from it; the annotation {keys.METRICS}, or a profile, asks for them"


async def _why_no_trial(api: Api, obj: Json, namespace: Json) -> Finding:
    """Return why `obj` is no trial: it was not sent to the webhook, or the webhook passed over it."""
    live = await api.get(REGISTRATION)
    entry = registration.entry_covering(live, objects.labels(namespace))
    if not live:
        return failed("the webhook is not registered", "run `trialhook install`, then create it again")
    if not entry:
        finding = tenants.why_uncovered(namespace, live, registration.service_namespace(live) or NAME)
        return finding._replace(text=f"the namespace {finding.text}")
    owners = [owner["kind"] for owner in obj["metadata"].get("ownerReferences", [])]
    if owner := next((kind for kind in owners if kind in _EXCLUDED_OWNERS), None):
        return ok(f"the pods of a {owner} never are")
    if skipped := await _ask_pipeline(api, obj, entry):
        return skipped
    if owner := next((kind for kind in owners if kind in _LONG_RUNNING_OWNERS), None):
        return warning(f"a {owner}'s pod starts as it is when the webhook does not answer", "delete the pod")
    if obj["kind"] == "Job" and not any("jobs" in rule["resources"] for rule in entry["rules"]):
        return ok("trialhook was installed with --no-jobs, so ask about one of its Pods")
    if obj["metadata"]["creationTimestamp"] <= live["metadata"]["creationTimestamp"]:
        return failed("it was created before the webhook was registered", "delete it and create it again")
    return failed("it was created before its namespace was enabled", "delete it and create it again")


async def _ask_pipeline(api: Api, obj: Json, entry: Json) -> Finding | None:
    """Return why the webhook would make no trial of `obj` if `entry` sent it there, or None if it would make one."""
    # Profiles and images shape a trial, but have no say in whether there is one.
    context = Context(
        cluster=LiveCluster(api, katib_config.installation().namespace, lambda *_: None),  # no watch is started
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
    prefix = "it opts out: " if resolved.opt_out else ""
    return ok("; ".join((prefix + resolved.explanation, *resolved.warnings)))
