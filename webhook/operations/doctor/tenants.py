"""Checks of the namespaces whose workloads become trials."""

from collections.abc import AsyncIterator

from webhook.contract import katib, keys
from webhook.errors import first_few, suggest
from webhook.kube import Json
from webhook.operations.cluster import namespaces, objects, registration, rights
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning

_MAX_NAMED = 10
_OFF_VALUES = ("disabled", "false")  # values of our label that are no typo for `enabled`


async def namespaces_to_check(inspection: Inspection) -> list[Json]:
    """Return the namespace that the user asked about, or else all of them. Those being deleted are left out."""
    only = inspection.only_namespace
    candidates = [only] if only else await objects.list_all(inspection.api, "v1", "Namespace")
    return [each for each in candidates if "deletionTimestamp" not in each["metadata"]]


def why_uncovered(namespace: Json, live: Json | None, home: str) -> Finding:
    """Return why the registration `live` does not cover `namespace`, with the fix."""
    name, labels = namespace["metadata"]["name"], objects.labels(namespace)
    enable = f"trialhook enable {name}"
    if name in (*namespaces.SYSTEM_NAMESPACES, home):
        return failed(f"{name} is never covered, so that an outage cannot block it", "run trials in another namespace")
    if live and labels.get(katib.INJECTION_LABEL) == "enabled":
        fix = "to take it over, run `trialhook install` with --replace-katib"
        return failed(f"{name} has Katib's label, and the registration leaves such namespaces to Katib", fix)
    if namespaces.mode_of(namespace) or labels.get(katib.INJECTION_LABEL) == "enabled":
        return failed(f"{name} is labelled, but no registration covers it", REINSTALL)
    if keys.INJECTION in labels:
        return failed(
            f"{name} has the label {keys.INJECTION}={labels[keys.INJECTION]}, and only `enabled` and `annotated` count",
            enable,
        )
    if misspelt := _misspelt_key(labels):
        return failed(f"{name} has the label {misspelt}, where {keys.INJECTION}=enabled was probably meant", enable)
    return failed(f"{name} is not enabled: it lacks the label {keys.INJECTION}=enabled", enable)


def _misspelt_key(labels: dict[str, str]) -> str | None:
    """Return a label key that was probably meant to be the one that enables a namespace."""
    ours = (key for key in labels if key != keys.INJECTION and key.startswith("trialhook"))
    return next((key for key in ours if key == keys.INJECT or suggest(key, [keys.INJECTION])), None)


async def check_namespaces(inspection: Inspection) -> AsyncIterator[Finding]:
    covered = []
    for namespace in await namespaces_to_check(inspection):
        labels = objects.labels(namespace)
        was_meant_to_be_enabled = labels.get(keys.INJECTION, "false") not in _OFF_VALUES or _misspelt_key(labels)
        if registration.entry_covering(inspection.registration, labels):
            covered.append(namespace["metadata"]["name"])
            if finding := await _check_pull_secrets(inspection, namespace):
                yield finding
        elif inspection.only_namespace or (was_meant_to_be_enabled and inspection.registration):
            yield why_uncovered(namespace, inspection.registration, inspection.home)
    if covered:
        yield ok(f"trials are made in {first_few(covered, _MAX_NAMED)}")
    elif inspection.registration and not inspection.only_namespace:
        yield warning("none is enabled yet", "trialhook enable NAMESPACE")


async def _check_pull_secrets(inspection: Inspection, namespace: Json) -> Finding | None:
    """Return a finding if the webhook may not read the namespace's pull secrets.

    Public images need none, so it is only a warning unless `enable` once gave the right or an account has pull secrets.
    """
    name = namespace["metadata"]["name"]
    get_secrets = rights.Right("get", "", "secrets", name)
    if not await rights.missing_from_account(inspection.api, inspection.home, [get_secrets]):
        return None
    accounts = await objects.list_all(inspection.api, "v1", "ServiceAccount", name)
    is_needed = namespaces.was_labelled_by_us(namespace) or any(each.get("imagePullSecrets") for each in accounts)
    text = f"the webhook may not read the pull secrets in {name}, so it cannot look up a private image there"
    fix = namespaces.enable_command(namespace)
    if keys.INJECTION not in objects.labels(namespace):  # `enable` would also make every other Job there a trial
        fix = (
            f"kubectl -n {name} create rolebinding trialhook-pull-secrets "
            f"--clusterrole=trialhook-pull-secrets --serviceaccount={inspection.home}:trialhook"
        )
        return warning(text, fix)
    return (failed if is_needed else warning)(text, fix)
