"""Checks of the webhook server: its replicas, its certificate, its rights, and who may call it."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

from webhook.admission.certificates import callers, issuing
from webhook.admission.certificates.shared import SECRET, bundle_of, pair_in, secret_path, service_host
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import manifests
from webhook.operations.cluster import objects, registration, rights, rollout
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning
from webhook.operations.manifests import NAME

_EXPIRY_MARGIN = timedelta(days=14)  # as in TrialhookCertificateExpiring; a renewal is overdue by then
_ROLES = (*(("ClusterRole", NAME + suffix) for suffix in ("", "-known-owners", "-registration")), ("Role", NAME))
_CERTIFICATE_ROLE = ("Role", f"{NAME}-certificate")


async def check_endpoints(inspection: Inspection) -> AsyncIterator[Finding]:
    api, home, deployment = inspection.api, inspection.home, inspection.deployment
    service = objects.reference("v1", "Service", NAME, home)
    if not deployment or not await api.get(objects.path(service)):
        yield failed(f"{objects.title(service if deployment else rollout.reference(home))} is missing", REINSTALL)
        return
    ready = await _count_ready_endpoints(api, home)
    pods, replicas = await rollout.pods(api, home), deployment["spec"]["replicas"]
    fix = f"see `kubectl -n {home} describe pods` and their logs; then {REINSTALL}"
    if replicas == 0:
        yield failed("the Deployment is scaled to zero", f"kubectl -n {home} scale deployment/{NAME} --replicas=2")
    elif not ready and rollout.available_replicas(deployment):
        yield failed("replicas are ready, but the Service selects none of them", REINSTALL)
    elif not ready or any(map(rollout.why_pod_fails, pods)):
        yield failed(f"{ready} of {replicas} replicas are ready: {rollout.why_not_ready(deployment, pods)}", fix)
    elif ready < replicas:
        yield warning(f"{ready} of {replicas} replicas are ready: {rollout.why_not_ready(deployment, pods)}", fix)
    elif ready == 1:
        yield warning("one replica is all there is", f"kubectl -n {home} scale deployment/{NAME} --replicas=2")
    else:
        yield ok(f"{ready} replicas of {manifests.container_of(deployment)['image']} are ready")


async def _count_ready_endpoints(api: Api, home: str) -> int:
    """Return how many pods the Service sends requests to. A pod with two addresses counts once."""
    of_service = {"labelSelector": f"kubernetes.io/service-name={NAME}"}
    slices = await objects.list_all(api, "discovery.k8s.io/v1", "EndpointSlice", home, of_service)
    endpoints = [endpoint for each in slices for endpoint in each.get("endpoints") or []]
    return len({each.get("targetRef", {}).get("name") for each in endpoints if each["conditions"].get("ready")})


async def check_certificate(inspection: Inspection) -> AsyncIterator[Finding]:
    folder = manifests.flag_value(inspection.deployment, "--cert-dir")
    name = _secret_mounted_at(inspection.deployment, folder) if folder and inspection.deployment else SECRET
    if not name:
        yield warning(f"it comes from {folder}, which is no Secret", "watch the alert TrialhookCertificateExpiring")
        return
    where = f"Secret {inspection.home}/{name}"
    fix = (
        f"have its issuer renew the {where}, and put the CA into the registration's caBundle"
        if folder
        else "a running replica mends this within seconds; if none does, mend the endpoints and rights, "
        f"and read `kubectl -n {inspection.home} logs deploy/{NAME}`"
    )
    pair, now = pair_in(await inspection.api.get(secret_path(inspection.home, name))), datetime.now(UTC)
    try:
        expires = pair.expires
    except ValueError:
        yield failed(f"the {where} is missing, or holds no certificate", fix)
        return
    entries_without_ca = [
        entry_name
        for entry_name, entry in registration.entries(inspection.registration).items()
        if issuing.distrust(pair.chain, bundle_of(entry), service_host(inspection.home), now)
    ]
    if expires < now + _EXPIRY_MARGIN:
        yield failed(f"the one in the {where} {'expired' if expires < now else 'expires'} on {expires:%Y-%m-%d}", fix)
    elif entries_without_ca:
        yield failed(f"the caBundle of {entries_without_ca[0]} does not vouch for the one in the {where}", fix)
    else:
        yield ok(f"valid until {expires:%Y-%m-%d}")


def _secret_mounted_at(deployment: Json, folder: str) -> str | None:
    """Return the name of the Secret that is mounted at `folder`, or None if no Secret is."""
    mounts = manifests.container_of(deployment).get("volumeMounts", [])
    mounted = [mount["name"] for mount in mounts if mount["mountPath"].rstrip("/") == folder.rstrip("/")]
    volumes = deployment["spec"]["template"]["spec"].get("volumes", [])
    return next(
        (each["secret"]["secretName"] for each in volumes if each["name"] in mounted and "secret" in each), None
    )


async def check_rights(inspection: Inspection) -> AsyncIterator[Finding]:
    rendered = manifests.render(manifests.InstallOptions(namespace=inspection.home))
    roles = _ROLES if manifests.flag_value(inspection.deployment, "--cert-dir") else (*_ROLES, _CERTIFICATE_ROLE)
    wanted = [right for role in roles for right in rights.granted_by(manifests.find(rendered, *role))]
    account = manifests.find(rendered, "ServiceAccount")
    if not await inspection.api.get(objects.path(account)):
        yield failed(f"{objects.title(account)} is missing", REINSTALL)
    elif lacking := await rights.missing_from_account(inspection.api, inspection.home, wanted):
        yield failed(f"the webhook may not {rights.summary(lacking)}", REINSTALL)
    else:
        yield ok("the webhook has all that it needs")


async def check_callers(inspection: Inspection) -> AsyncIterator[Finding]:
    if not inspection.registration:
        return
    entries = registration.entries(inspection.registration)
    with_secret = [entry for entry in entries.values() if callers.secret_of(entry)]
    if manifests.flag_value(inspection.deployment, "--client-ca"):
        yield ok("a review needs the API server's client certificate")
    elif showing := [entry["name"] for entry in with_secret if entry["failurePolicy"] != "Ignore"]:
        yield failed(f"{showing[0]} does not ignore failures, so an outage shows users its secret path", REINSTALL)
    elif not with_secret:
        yield failed("the registration has no secret path, by which the replicas would know the API server", REINSTALL)
    elif await callers.has_older_replicas(inspection.api, inspection.home):
        yield warning("any pod can send a review while replicas of an older release run", "finish the upgrade")
    else:
        yield ok("a review needs the secret path that only the API server knows")
