"""Taking Katib's pod injector out of its registration, and putting it back.

The removed entry is saved in an annotation on the same object, so that one write both removes and saves it.
"""

import contextlib

import msgspec

from webhook.contract.katib import CONFIG_KEY, CONFIG_MAP
from webhook.errors import BadInput, Failure
from webhook.kube import Json, documents
from webhook.kube.client.api import Api
from webhook.operations.cluster import objects, registration

INJECTOR = "mutator.pod.katib.kubeflow.org"
REFERENCE = objects.reference("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "katib.kubeflow.org")
PATH = objects.path(REFERENCE)
DEFAULT_NAMESPACE = "kubeflow"

_SAVED_ANNOTATION = "trialhook.dev/katib-injector"
_PLACEHOLDER = "placeholder.trialhook.dev"


class _SavedEntry(msgspec.Struct):
    index: int  # where it was among the entries
    entry: Json


def is_registered(katib: Json | None) -> bool:
    """Whether Katib's registration holds its pod injector."""
    return INJECTOR in registration.entries(katib)


def was_removed(katib: Json | None) -> bool:
    """Whether we took the injector out of Katib's registration."""
    return _SAVED_ANNOTATION in (katib or {}).get("metadata", {}).get("annotations", {})


async def remove(api: Api, report: objects.ReportProgress) -> None:
    """Take the injector out of Katib's registration, if it is there."""

    async def attempt() -> None:
        katib = await api.get(PATH)
        if not katib or not is_registered(katib):
            return
        entries = registration.entries(katib)
        entries.pop(_PLACEHOLDER, None)
        saved = _SavedEntry(list(entries).index(INJECTOR), entries.pop(INJECTOR))
        if await _generates_certificates(api, registration.service_namespace(katib)):
            # Katib's certificate generator crashes if there is no second entry. With no rules, this one is idle.
            needed = ("admissionReviewVersions", "clientConfig", "sideEffects")
            entries[_PLACEHOLDER] = {"name": _PLACEHOLDER} | {key: saved.entry[key] for key in needed}
        katib["metadata"].setdefault("annotations", {})[_SAVED_ANNOTATION] = msgspec.json.encode(saved).decode()
        await api.request("PUT", PATH, katib | {"webhooks": list(entries.values())}, query=objects.FIELD_MANAGER)
        report("changed", f"{objects.title(REFERENCE)}: took out {INJECTOR}")

    await objects.retry_on_conflict(attempt)


async def restore(api: Api, report: objects.ReportProgress) -> None:
    """Put the injector back into Katib's registration, if we took it out."""

    async def attempt() -> None:
        katib = await api.get(PATH)
        if not katib or not was_removed(katib):
            return
        annotation = katib["metadata"]["annotations"].pop(_SAVED_ANNOTATION)
        webhooks = [entry for entry in katib.get("webhooks", []) if entry["name"] != _PLACEHOLDER]
        if not is_registered(katib):
            saved = _parse_saved(annotation)
            webhooks.insert(saved.index, _with_current_ca(saved.entry, webhooks))
        await api.request("PUT", PATH, katib | {"webhooks": webhooks}, query=objects.FIELD_MANAGER)
        report("changed", f"{objects.title(REFERENCE)}: {INJECTOR} is back")

    await objects.retry_on_conflict(attempt)


def _parse_saved(annotation: str) -> _SavedEntry:
    try:
        return msgspec.json.decode(annotation, type=_SavedEntry)
    except msgspec.DecodeError:
        raise Failure(
            f"the annotation {_SAVED_ANNOTATION} of {objects.title(REFERENCE)} is damaged, so Katib's injector "
            "cannot be put back; apply Katib's manifests again, then repeat this command"
        ) from None


def _with_current_ca(entry: Json, siblings: list[Json]) -> Json:
    """Return `entry` with the caBundle of a sibling that calls the same Service, since the CA may have been renewed."""

    def service(each: Json) -> list[str | None]:
        return [each["clientConfig"].get("service", {}).get(key) for key in ("namespace", "name")]

    for sibling in siblings:
        if all(service(entry)) and service(sibling) == service(entry) and "caBundle" in sibling["clientConfig"]:
            entry["clientConfig"]["caBundle"] = sibling["clientConfig"]["caBundle"]
    return entry


async def _generates_certificates(api: Api, namespace: str | None) -> bool:
    """Whether Katib's config turns its own certificate generator on."""
    config_map = objects.reference("v1", "ConfigMap", CONFIG_MAP, namespace or DEFAULT_NAMESPACE)
    text = (await api.get(objects.path(config_map)) or {}).get("data", {}).get(CONFIG_KEY, "")
    with contextlib.suppress(BadInput, LookupError, TypeError, AttributeError):
        generator = documents.parse(text.encode(), CONFIG_MAP)[0]["init"]["certGenerator"]
        return any(generator.get(key) for key in ("enable", "webhookServiceName", "webhookSecretName"))
    return False
