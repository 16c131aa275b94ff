"""`trialhook doctor`. A check yields findings and changes nothing. Each file holds the checks of one subject."""

from collections.abc import AsyncIterator, Callable

from webhook.admission.certificates.shared import REGISTRATION
from webhook.errors import Failure
from webhook.kube.client.api import Api, ApiError
from webhook.operations.cluster import namespaces, registration, rollout
from webhook.operations.doctor import controller, profiles, server, tenants, trials, webhooks
from webhook.operations.doctor.findings import Finding, Inspection, failed
from webhook.operations.manifests import NAME

CHECKS: dict[str, Callable[[Inspection], AsyncIterator[Finding]]] = {
    "registration": webhooks.check_registration,
    "Katib": webhooks.check_katib,
    "endpoints": server.check_endpoints,
    "certificate": server.check_certificate,
    "rights": server.check_rights,
    "callers": server.check_callers,
    "namespaces": tenants.check_namespaces,
    "profiles": profiles.check_profiles,
    "controller": controller.check_controller,
    "trials": trials.check_trials,
    "dry run": webhooks.check_dry_run,
}


async def examine(api: Api, home: str | None, namespace: str | None) -> AsyncIterator[tuple[str, Finding]]:
    """Run every check, and yield each finding with its subject. With `namespace`, check no other namespace."""
    home = home or await registration.installed_namespace(api) or NAME
    inspection = Inspection(
        api,
        home,
        registration=await api.get(REGISTRATION),
        deployment=await rollout.read(api, home),
        only_namespace=await namespaces.read(api, namespace) if namespace else None,
    )
    if not inspection.registration and not inspection.deployment:
        raise Failure(
            f"trialhook is not installed: there is no registration, and no Deployment in the namespace {home}; "
            "run `trialhook install --image IMAGE`"
        )
    for subject, check in CHECKS.items():
        try:
            async for finding in check(inspection):
                yield subject, finding
        except ApiError as error:
            if error.status != 403:
                raise
            yield subject, failed(f"could not be checked: {error}", "use the --context of a cluster admin")
