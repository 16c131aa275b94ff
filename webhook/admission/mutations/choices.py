"""The service account and the priority class: names that have a default and an allow-list."""

from collections.abc import Generator

from webhook.admission.mutations import kueue
from webhook.admission.mutations.notes import WRITTEN, Note, Notes, changed, left_out, left_out_loudly
from webhook.admission.trial import Account, Trial
from webhook.contract import neighbours
from webhook.contract.profile.model import Choice
from webhook.contract.profile.settings import Setting
from webhook.errors import Denial
from webhook.kube import Json, defaults
from webhook.kube.workloads import Workload

_TOKEN_VOLUME = "kube-api-access-"


def set_service_account(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.service_account:
        return
    spec, field = workload.spec, f"{workload.path}spec.serviceAccountName"
    current = defaults.service_account(spec)
    written = None if current == defaults.SERVICE_ACCOUNT else current
    default = yield from _choose("ServiceAccount", field, written, trial.defaults.service_account, trial)
    if default is None or default.value == current:
        return
    spec["serviceAccountName"] = default.value
    if "serviceAccount" in spec:
        spec["serviceAccount"] = default.value
    yield changed("the default service account", default.source)

    # The API server has already given a Pod what comes with the old account. It adds the new one's to a Pod without.
    if workload.is_pod:
        old, new = (trial.surroundings.accounts.get(name, Account()) for name in (current, default.value))
        if (
            old.pull_secrets
            and tuple(each.get("name") for each in spec.get("imagePullSecrets", ())) == old.pull_secrets
        ):
            del spec["imagePullSecrets"]
            yield changed("they came with the account that was replaced", default.source)
        if not new.mounts_token and "automountServiceAccountToken" not in spec:
            _remove_token(workload)
            yield changed("the new account mounts no token", default.source)


def _remove_token(workload: Workload) -> None:
    _remove_token_entries(workload.spec, "volumes")
    for _, container in workload.containers():
        _remove_token_entries(container, "volumeMounts")


def _remove_token_entries(holder: Json, key: str) -> None:
    if key in holder:
        holder[key] = [entry for entry in holder[key] if not entry["name"].startswith(_TOKEN_VOLUME)]


def set_priority_class(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.priority_class:
        return
    spec, field = workload.spec, f"{workload.path}spec.priorityClassName"
    current = spec.get("priorityClassName")
    written = None if trial.surroundings.priority_is_global_default else current
    default = yield from _choose("PriorityClass", field, written, trial.defaults.priority_class, trial)
    if default is None or default.value == current:
        return
    if trial.has_queued_owner:
        yield from kueue.hold_back(field, default.source, trial)
        return
    if neighbours.is_in_gang(workload):
        yield from left_out_loudly(field, "a gang's pods must have their group's priority; set both", default.source)
        return
    if not workload.is_pod and ("priority" in spec or "preemptionPolicy" in spec):
        yield left_out(
            field, "the workload sets priority or preemptionPolicy, which must match its class", default.source
        )
        return
    spec["priorityClassName"] = default.value
    # The API server derived these from the old class, and refuses a Pod on which they disagree with the new one.
    spec.pop("priority", None)
    spec.pop("preemptionPolicy", None)
    yield changed("the default priority class", default.source)


def _choose(
    kind: str, field: str, written: str | None, rules: Choice, trial: Trial
) -> Generator[Note, None, Setting[str] | None]:
    """Deny a written name that is not allowed; return the default if it should be set."""
    default, allowed = rules.default, rules.allowed
    if written:
        if allowed and written not in allowed.value:
            fix = f"use one of: {', '.join(allowed.value)}" if allowed.value else "leave it unset"
            raise Denial("not_allowed", f"{field}: {written[:253]!r} is not allowed by {allowed.source}; {fix}")
        if default and default.value != written:
            yield left_out(field, WRITTEN, default.source)
    elif default and allowed and default.value not in allowed.value:
        yield from left_out_loudly(field, f"{default.value} is not allowed by {allowed.source}", default.source)
    elif default and (kind, default.value) in trial.surroundings.missing:
        yield from left_out_loudly(field, f"the {kind} {default.value} does not exist; create it", default.source)
    else:
        return default
    return None
