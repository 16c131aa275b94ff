"""The webhook's side: its replicas, its certificate, its rights, and who may call it."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

from webhook.admission.certificates import issuing
from webhook.admission.certificates.shared import SECRET, bundle_of, pair_in, secret_path, service_host
from webhook.kube import Json, selectors
from webhook.operations import manifests, objects, registration, rights, rollout
from webhook.operations.doctor.findings import REINSTALL, Finding, Installation, failed, ok, warning
from webhook.operations.manifests import LABELS, NAME

_TOO_SOON = timedelta(days=14)  # as in the alert; by then any renewal is overdue
_READING_ROLES = (("ClusterRole", NAME), ("ClusterRole", f"{NAME}-known-owners"), ("Role", NAME))
_WRITING_ROLES = (("Role", f"{NAME}-certificate"), ("ClusterRole", f"{NAME}-registration"))


def setting(deployment: Json | None, flag: str) -> str | None:
    """The value that `serve` gets for a flag, as an argument or from its variable."""
    container = manifests.container_of(deployment) if deployment else {}
    words = [part for word in container.get("command", []) + container.get("args", []) for part in word.split("=", 1)]
    if flag in words[:-1]:
        return str(words[words.index(flag) + 1])
    variable = "TRIALHOOK_" + flag.lstrip("-").replace("-", "_").upper()
    return next((each.get("value") for each in container.get("env", []) if each["name"] == variable), None)


async def check_endpoints(found: Installation) -> AsyncIterator[Finding]:
    api, home, deployment = found.api, found.home, found.deployment
    service = objects.reference("v1", "Service", NAME, home)
    if not deployment or not await api.get(objects.path(service)):
        yield failed(f"{objects.title(service if deployment else rollout.reference(home))} is missing", REINSTALL)
        return
    of_service = {"labelSelector": f"kubernetes.io/service-name={NAME}"}
    slices = await objects.listed(api, "discovery.k8s.io/v1", "EndpointSlice", home, of_service)
    endpoints = [endpoint for each in slices for endpoint in each.get("endpoints") or []]
    ready = len({each.get("targetRef", {}).get("name") for each in endpoints if each["conditions"].get("ready")})
    pods, replicas = await rollout.pods(api, home), deployment["spec"]["replicas"]
    look = f"see `kubectl -n {home} describe pods` and their logs; then {REINSTALL}"
    if replicas == 0:
        yield failed("the Deployment is scaled to zero", f"kubectl -n {home} scale deployment/{NAME} --replicas=2")
    elif not ready and rollout.available(deployment):
        yield failed("replicas are ready, but the Service selects none of them", REINSTALL)
    elif not ready or any(map(rollout.fault, pods)):
        yield failed(f"{ready} of {replicas} replicas are ready: {rollout.obstacle(deployment, pods)}", look)
    elif ready < replicas:
        yield warning(f"{ready} of {replicas} replicas are ready: {rollout.obstacle(deployment, pods)}", look)
    elif ready == 1:
        yield warning("one replica is all there is", f"kubectl -n {home} scale deployment/{NAME} --replicas=2")
    else:
        yield ok(f"{ready} replicas of {manifests.container_of(deployment)['image']} are ready")


async def check_certificate(found: Installation) -> AsyncIterator[Finding]:
    folder = setting(found.deployment, "--cert-dir")
    name = _secret_at(found.deployment, folder) if folder and found.deployment else SECRET
    if not name:
        yield warning(f"it comes from {folder}, which is no Secret", "watch the alert TrialhookCertificateExpiring")
        return
    where = f"Secret {found.home}/{name}"
    fix = (
        f"have its issuer renew the {where}, and put the CA into the registration's caBundle"
        if folder
        else "a running replica mends this within seconds; if none does, mend the endpoints and rights, "
        f"and read `kubectl -n {found.home} logs deploy/{NAME}`"
    )
    pair, now = pair_in(await found.api.get(secret_path(found.home, name))), datetime.now(UTC)
    try:
        expires = pair.expires
    except ValueError:
        yield failed(f"the {where} is missing, or holds no certificate", fix)
        return
    distrusting = [
        entry_name
        for entry_name, entry in registration.entries(found.registration).items()
        if issuing.distrust(pair.chain, bundle_of(entry), service_host(found.home), now)
    ]
    if expires < now + _TOO_SOON:
        yield failed(f"the one in the {where} {'expired' if expires < now else 'expires'} on {expires:%Y-%m-%d}", fix)
    elif distrusting:
        yield failed(f"the caBundle of {distrusting[0]} does not vouch for the one in the {where}", fix)
    else:
        yield ok(f"valid until {expires:%Y-%m-%d}")


def _secret_at(deployment: Json, folder: str) -> str | None:
    mounts = manifests.container_of(deployment).get("volumeMounts", [])
    mounted = [mount["name"] for mount in mounts if mount["mountPath"].rstrip("/") == folder.rstrip("/")]
    volumes = deployment["spec"]["template"]["spec"].get("volumes", [])
    return next(
        (each["secret"]["secretName"] for each in volumes if each["name"] in mounted and "secret" in each), None
    )


async def check_rights(found: Installation) -> AsyncIterator[Finding]:
    rendered = manifests.render(manifests.Options(namespace=found.home))
    roles = _READING_ROLES + (() if setting(found.deployment, "--cert-dir") else _WRITING_ROLES)
    wanted = [right for role in roles for right in rights.granted_by(manifests.find(rendered, *role))]
    account = manifests.find(rendered, "ServiceAccount")
    if not await found.api.get(objects.path(account)):
        yield failed(f"{objects.title(account)} is missing", REINSTALL)
    elif lacking := await rights.account_lacks(found.api, found.home, wanted):
        yield failed(f"the webhook may not {rights.summary(lacking)}", REINSTALL)
    else:
        yield ok("the webhook has all that it needs")


async def check_callers(found: Installation) -> AsyncIterator[Finding]:
    policies = await objects.listed(found.api, "networking.k8s.io/v1", "NetworkPolicy", found.home)
    specs = [policy["spec"] for policy in policies]
    if setting(found.deployment, "--client-ca"):
        yield ok("a review needs the API server's client certificate")
    elif any(
        "Ingress" in spec["policyTypes"] and selectors.matches(spec.get("podSelector", {}), LABELS) for spec in specs
    ):
        yield ok("a NetworkPolicy limits who reaches the webhook")
    else:
        yield warning(
            "neither --client-ca nor a NetworkPolicy is on, so any pod can send the webhook a forged review",
            "install with --client-ca, or add the component network-policy",
        )
