"""Reads what Katib and Kueue know of a namespace's trials. One that is absent or may not be read adds nothing."""

from collections.abc import Mapping

from webhook.contract import katib
from webhook.contract.kinds import KATIB_EXPERIMENTS, KATIB_TRIALS
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import Kind
from webhook.outcomes.status import katib as katib_status
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import TrialStatus, WarningEvent

_WORKLOADS = [Kind(f"kueue.x-k8s.io/{version}", "Workload", "workloads") for version in ("v1beta2", "v1beta1")]


async def with_katibs(api: Api, trials: list[TrialStatus], namespace: str, experiment: str | None) -> list[TrialStatus]:
    """The trials, completed from Katib's Trials, and one more for each Trial whose Job and result are gone."""
    selector = f"{katib.EXPERIMENT_LABEL}={experiment}" if experiment else katib.EXPERIMENT_LABEL
    # The Experiments first: one that has ended then has all of its Trials in the second list.
    experiments = await _list_if_possible(api, KATIB_EXPERIMENTS, namespace, {})
    places, found = {trial.key[:2]: place for place, trial in enumerate(trials)}, list(trials)
    for obj in await _list_if_possible(api, KATIB_TRIALS, namespace, {"labelSelector": selector}):
        blank = katib_status.blank_status(obj, objects.labels(obj)[katib.EXPERIMENT_LABEL])
        if (place := places.get(blank.key[:2])) is None:
            found.append(katib_status.with_trial(blank, obj))
        else:
            found[place] = katib_status.with_trial(found[place], obj)
    under_way = {(trial.key.namespace, trial.key.experiment) for trial in found if not trial.has_ended}
    for obj in experiments:
        metadata = obj["metadata"]
        if experiment in (None, metadata["name"]) and (metadata["namespace"], metadata["name"]) not in under_way:
            found += filter(None, [katib_status.next_trial_of(obj)])
    return sorted(found, key=lambda trial: trial.key)


async def read_queue_reasons(api: Api, namespace: str) -> dict[str, WarningEvent]:
    """Why Kueue does not let in each Job, Pod or owner that waits for it, by that object's uid."""
    found: dict[str, WarningEvent] = {}
    for kind in _WORKLOADS:
        workloads = await _list_if_possible(api, kind, namespace, {})
        for workload in workloads:
            if message := _why_waiting(workload | {"status": workload.get("status") or {}}):
                warning = WarningEvent(reasons.QUEUED.code, message)
                found |= {owner["uid"]: warning for owner in workload["metadata"].get("ownerReferences", ())}
        if workloads:
            break
    return found


def _why_waiting(workload: Json) -> str | None:
    if objects.condition(workload, "Admitted", "Finished"):
        return None
    unreserved = objects.condition(workload, "QuotaReserved", status="False") or {}
    checks = (each for each in workload["status"].get("admissionChecks", ()) if each.get("state") != "Ready")
    awaited = (f"the admission check {each.get('name')}: {each.get('message') or each.get('state')}" for each in checks)
    return str(unreserved.get("message") or next(awaited, "other workloads are ahead of it in its queue"))


async def _list_if_possible(api: Api, kind: Kind, namespace: str, query: Mapping[str, str]) -> list[Json]:
    try:
        return [obj async for page in api.pages(kind.path(namespace), query) for obj in page["items"]]
    except ApiError as error:
        if error.status not in (403, 404):
            raise
    return []
