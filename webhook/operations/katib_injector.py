"""Taking Katib's pod injector out of its registration, and putting it back.

The entry is kept in an annotation on that same object, so that taking and keeping it are one write.
"""

import contextlib

import msgspec

from webhook.contract.katib import CONFIG_MAP
from webhook.errors import BadInput, Failure
from webhook.kube import Json, documents
from webhook.kube.client.api import Api
from webhook.operations import objects, registration

INJECTOR = "mutator.pod.katib.kubeflow.org"
REFERENCE = objects.reference("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "katib.kubeflow.org")
PATH = objects.path(REFERENCE)

_KEPT = "trialhook.dev/katib-injector"
_PLACEHOLDER = "placeholder.trialhook.dev"


class _Kept(msgspec.Struct):
    index: int
    entry: Json


def injects(katib: Json | None) -> bool:
    """Whether Katib's registration holds its pod injector."""
    return INJECTOR in registration.entries(katib)


def is_replaced(katib: Json | None) -> bool:
    """Whether we took the injector out of Katib's registration."""
    return _KEPT in (katib or {}).get("metadata", {}).get("annotations", {})


async def take_out(api: Api, report: objects.Report) -> None:
    async def attempt() -> None:
        katib = await api.get(PATH)
        if not katib or not injects(katib):
            return
        entries = registration.entries(katib)
        entries.pop(_PLACEHOLDER, None)
        kept = _Kept(list(entries).index(INJECTOR), entries.pop(INJECTOR))
        if await _generates_certificates(api, registration.served_from(katib)):
            # That generator writes to the second entry without looking, and would crash Katib's controller.
            needed = ("admissionReviewVersions", "clientConfig", "sideEffects")
            entries[_PLACEHOLDER] = {"name": _PLACEHOLDER} | {key: kept.entry[key] for key in needed}  # no rules
        katib["metadata"].setdefault("annotations", {})[_KEPT] = msgspec.json.encode(kept).decode()
        await api.request("PUT", PATH, katib | {"webhooks": list(entries.values())}, query=objects.MANAGER)
        report("changed", f"{objects.title(REFERENCE)}: took out {INJECTOR}")

    await objects.despite_races(attempt)


async def put_back(api: Api, report: objects.Report) -> None:
    async def attempt() -> None:
        katib = await api.get(PATH)
        if not katib or not is_replaced(katib):
            return
        annotation = katib["metadata"]["annotations"].pop(_KEPT)
        webhooks = [entry for entry in katib.get("webhooks", []) if entry["name"] != _PLACEHOLDER]
        if not injects(katib):
            kept = _parse(annotation)
            webhooks.insert(kept.index, _with_current_ca(kept.entry, webhooks))
        await api.request("PUT", PATH, katib | {"webhooks": webhooks}, query=objects.MANAGER)
        report("changed", f"{objects.title(REFERENCE)}: {INJECTOR} is back")

    await objects.despite_races(attempt)


def _parse(annotation: str) -> _Kept:
    try:
        return msgspec.json.decode(annotation, type=_Kept)
    except msgspec.DecodeError:
        raise Failure(
            f"the annotation {_KEPT} of {objects.title(REFERENCE)} is damaged, so Katib's injector cannot be put back; "
            "apply Katib's manifests again, then repeat this command"
        ) from None


def _with_current_ca(entry: Json, siblings: list[Json]) -> Json:
    """Katib's CA may have been renewed meanwhile; an entry that calls the same Service has the current one."""

    def service(each: Json) -> list[str | None]:
        return [each["clientConfig"].get("service", {}).get(key) for key in ("namespace", "name")]

    for sibling in siblings:
        if all(service(entry)) and service(sibling) == service(entry) and "caBundle" in sibling["clientConfig"]:
            entry["clientConfig"]["caBundle"] = sibling["clientConfig"]["caBundle"]
    return entry


async def _generates_certificates(api: Api, namespace: str | None) -> bool:
    config_map = objects.reference("v1", "ConfigMap", CONFIG_MAP, namespace or "kubeflow")
    text = (await api.get(objects.path(config_map)) or {}).get("data", {}).get("katib-config.yaml", "")
    with contextlib.suppress(BadInput, LookupError, TypeError, AttributeError):
        generator = documents.parse(text.encode(), CONFIG_MAP)[0]["init"]["certGenerator"]
        return any(generator.get(key) for key in ("enable", "webhookServiceName", "webhookSecretName"))
    return False
