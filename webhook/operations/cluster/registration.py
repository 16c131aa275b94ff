"""Our MutatingWebhookConfiguration: where it points, which namespaces it covers, and how it is written."""

import base64

from webhook.admission.certificates import callers
from webhook.admission.certificates.shared import REGISTRATION, bundle_of, pair_in, secret_path
from webhook.kube import Json, selectors
from webhook.kube.client.api import Api
from webhook.kube.workloads import copy
from webhook.operations.cluster import objects
from webhook.operations.manifests import LABELS, NAME, REGISTRATION_KIND

TRIALS_ENTRY = "trials.trialhook.dev"
ANNOTATED_ENTRY = "annotated.trialhook.dev"
KATIB_ENTRY = "katib.trialhook.dev"
CHECK_ENTRY = "check.trialhook.dev"  # matches only our own dry runs, so it can block nobody
_CHECK_PAIR = [callers.ENTRY_PREFIX + CHECK_ENTRY, CHECK_ENTRY]

REFERENCE = objects.reference("admissionregistration.k8s.io/v1", REGISTRATION_KIND, NAME)


def entries(registration: Json | None) -> dict[str, Json]:
    """Return a registration's webhooks by name. A registration that does not exist has none."""
    return {entry["name"]: entry for entry in (registration or {}).get("webhooks", [])}


def service_namespace(registration: Json | None) -> str | None:
    """Return the namespace of the Service that a registration calls."""
    services = (entry["clientConfig"].get("service") for entry in entries(registration).values())
    return next((str(service["namespace"]) for service in services if service), None)


async def installed_namespace(api: Api) -> str | None:
    """Return the namespace that trialhook is installed in, even if its registration is deleted or not yet written."""
    if namespace := service_namespace(await api.get(REGISTRATION)):
        return namespace
    binding = await api.get(objects.path(objects.reference(objects.RBAC, "ClusterRoleBinding", NAME))) or {}
    return next((str(subject["namespace"]) for subject in binding.get("subjects", []) if "namespace" in subject), None)


def entry_covering(registration: Json | None, namespace_labels: dict[str, str]) -> Json | None:
    """Return the entry that makes trials in a namespace with these labels, or None."""
    for name in (TRIALS_ENTRY, ANNOTATED_ENTRY, KATIB_ENTRY):
        entry = entries(registration).get(name)
        if entry and selectors.matches(entry["namespaceSelector"], namespace_labels):
            return entry
    return None


def covers_katib(registration: Json | None) -> bool:
    """Whether our registration makes trials in the namespaces that have Katib's label."""
    return KATIB_ENTRY in entries(registration)


def is_only_for_dry_runs(registration: Json | None) -> bool:
    return list(entries(registration)) == _CHECK_PAIR


async def create_for_dry_runs(api: Api, wanted: Json) -> bool:
    """Register only the check entries of `wanted`, unless a registration exists. Return whether one was created."""

    async def attempt() -> bool:
        if await api.get(REGISTRATION):
            return False
        await _replace(api, None, wanted | {"webhooks": [entries(wanted)[name] for name in _CHECK_PAIR]})
        return True

    return await objects.retry_on_conflict(attempt)


async def write(api: Api, wanted: Json) -> objects.Action:
    """Give the registration exactly the entries of `wanted`, and return what that did."""

    async def attempt() -> objects.Action:
        live = await api.get(REGISTRATION)
        return objects.action_between(live, await _replace(api, live, wanted))

    return await objects.retry_on_conflict(attempt)


async def _replace(api: Api, live: Json | None, wanted: Json) -> Json:
    # This is no server-side apply, which would keep the rules and conditions that `kubectl apply` put there.
    webhooks = await _with_replicas_fields(api, live, wanted)
    method, path = ("PUT", REGISTRATION) if live else ("POST", objects.path(wanted, collection=True))
    body = live or wanted | {"metadata": {"name": NAME, "labels": LABELS}}
    return await api.request(method, path, body | {"webhooks": webhooks}, query=objects.FIELD_MANAGER)


async def _with_replicas_fields(api: Api, live: Json | None, wanted: Json) -> list[Json]:
    """Return the entries of `wanted` with what the replicas would add to them, so that no call fails meanwhile."""
    bundle = next(filter(None, map(bundle_of, entries(live).values())), None)
    bundle = bundle or pair_in(await api.get(secret_path(service_namespace(wanted) or NAME))).ca
    secret = next(filter(None, map(callers.secret_of, entries(live).values())), None) or callers.new_secret()
    webhooks: list[Json] = copy(wanted["webhooks"])
    for entry in webhooks:
        entry["clientConfig"]["caBundle"] = base64.b64encode(bundle).decode()
    for index, path in callers.paths_with(secret, webhooks).items():
        webhooks[index]["clientConfig"]["service"]["path"] = path
    return webhooks
