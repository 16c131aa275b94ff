"""Our MutatingWebhookConfiguration: where it points, whom it covers, and how it is written."""

import base64

from webhook.admission.certificates.shared import REGISTRATION, bundle_of, pair_in, secret_path
from webhook.kube import Json, selectors
from webhook.kube.client.api import Api
from webhook.operations import objects
from webhook.operations.manifests import LABELS, NAME

TRIALS_ENTRY = "trials.trialhook.dev"
ANNOTATED_ENTRY = "annotated.trialhook.dev"
KATIB_ENTRY = "katib.trialhook.dev"
CHECK_ENTRY = "check.trialhook.dev"

REFERENCE = objects.reference("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", NAME)


def entries(registration: Json | None) -> dict[str, Json]:
    """A registration's webhooks by name; none for None."""
    return {entry["name"]: entry for entry in (registration or {}).get("webhooks", [])}


def served_from(registration: Json | None) -> str | None:
    """The namespace of the Service that it calls."""
    services = (entry["clientConfig"].get("service") for entry in entries(registration).values())
    return next((str(service["namespace"]) for service in services if service), None)


async def installed_namespace(api: Api) -> str | None:
    """Where trialhook is, even when its registration was lifted or is not yet there."""
    if namespace := served_from(await api.get(REGISTRATION)):
        return namespace
    binding = await api.get(objects.path(objects.reference(objects.RBAC, "ClusterRoleBinding", NAME))) or {}
    return next((str(subject["namespace"]) for subject in binding.get("subjects", []) if "namespace" in subject), None)


def covering(registration: Json | None, namespace_labels: dict[str, str]) -> Json | None:
    """The entry that makes trials in a namespace with these labels, or None."""
    found = (entries(registration).get(name) for name in (TRIALS_ENTRY, ANNOTATED_ENTRY, KATIB_ENTRY))
    return next(
        (each for each in found if each and selectors.matches(each["namespaceSelector"], namespace_labels)), None
    )


async def register(api: Api, wanted: Json, *, only_if_absent: bool = False) -> objects.Action:
    """Write every entry with a caBundle from the start, since the replicas would need a moment to add it.

    A replacement, not an apply: a switch must also remove the rules and conditions that `kubectl apply` put there.
    """

    async def attempt() -> objects.Action:
        live = await api.get(REGISTRATION)
        if live and only_if_absent:
            return "unchanged"
        bundle = next(filter(None, map(bundle_of, entries(live).values())), None)
        bundle = bundle or pair_in(await api.get(secret_path(served_from(wanted) or NAME))).ca
        trust = {"caBundle": base64.b64encode(bundle).decode()}
        webhooks = [entry | {"clientConfig": entry["clientConfig"] | trust} for entry in wanted["webhooks"]]
        method, target = ("PUT", REGISTRATION) if live else ("POST", objects.path(wanted, collection=True))
        body = live or wanted | {"metadata": {"name": NAME, "labels": LABELS}}
        written = await api.request(method, target, body | {"webhooks": webhooks}, query=objects.MANAGER)
        return objects.action_between(live, written)

    return await objects.despite_races(attempt)
