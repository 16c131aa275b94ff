"""The namespaces whose workloads become trials."""

from collections.abc import AsyncIterator

from webhook.contract import katib, keys
from webhook.errors import suggest
from webhook.kube import Json
from webhook.operations import namespaces, objects, registration, rights
from webhook.operations.doctor.findings import REINSTALL, Finding, Installation, failed, ok, warning

_NAMED = 10
_MEANT_OFF = ("disabled", "false")


async def in_view(found: Installation) -> list[Json]:
    """The namespace that was asked about, or else all; less those being deleted."""
    every = [found.asked_about] if found.asked_about else await objects.listed(found.api, "v1", "Namespace")
    return [each for each in every if "deletionTimestamp" not in each["metadata"]]


def why_uncovered(namespace: Json, live: Json | None, home: str) -> Finding:
    """Why the registration `live` does not cover `namespace`, with the fix. `home` is trialhook's own."""
    name, labels = namespace["metadata"]["name"], objects.labels(namespace)
    enable = f"trialhook enable {name}"
    if name in (*namespaces.SYSTEM, home):
        return failed(f"{name} is never covered, so that an outage cannot block it", "run trials in another namespace")
    if live and labels.get(katib.INJECTION_LABEL) == "enabled":
        fix = "to take it over, run `trialhook install` with --replace-katib in place of --no-katib"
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
    ours = (key for key in labels if key != keys.INJECTION and key.startswith("trialhook"))
    return next((key for key in ours if key == keys.INJECT or suggest(key, [keys.INJECTION])), None)


async def check_namespaces(found: Installation) -> AsyncIterator[Finding]:
    covered = []
    for namespace in await in_view(found):
        labels = objects.labels(namespace)
        is_meant = labels.get(keys.INJECTION, "false") not in _MEANT_OFF or _misspelt_key(labels)
        if registration.covering(found.registration, labels):
            covered.append(namespace["metadata"]["name"])
            if fault := await _unreadable_secrets(found, namespace):
                yield fault
        elif found.asked_about or (is_meant and found.registration):
            yield why_uncovered(namespace, found.registration, found.home)
    if covered:
        more = f" and {len(covered) - _NAMED} more" if covered[_NAMED:] else ""
        yield ok(f"trials are made in {', '.join(covered[:_NAMED])}{more}")
    elif found.registration and not found.asked_about:
        yield warning("none is enabled yet", "trialhook enable NAMESPACE")


async def _unreadable_secrets(found: Installation, namespace: Json) -> Finding | None:
    """A failure where the right was once given or is plainly needed; a label alone is fine for public images."""
    name = namespace["metadata"]["name"]
    if not await rights.account_lacks(found.api, found.home, [rights.Right("get", "", "secrets", name)]):
        return None
    accounts = await objects.listed(found.api, "v1", "ServiceAccount", name)
    is_needed = namespaces.was_labelled_by_us(namespace) or any(each.get("imagePullSecrets") for each in accounts)
    text = f"the webhook may not read the pull secrets in {name}, so it cannot look up a private image there"
    fix = namespaces.enabling(namespace)
    if keys.INJECTION not in objects.labels(namespace):  # `enable` would also make every other Job there a trial
        fix = (
            f"kubectl -n {name} create rolebinding trialhook-pull-secrets "
            f"--clusterrole=trialhook-pull-secrets --serviceaccount={found.home}:trialhook"
        )
        return warning(text, fix)
    return (failed if is_needed else warning)(text, fix)
