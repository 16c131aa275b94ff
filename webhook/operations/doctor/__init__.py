"""`doctor`. A check yields findings and changes nothing; each file holds the checks of one subject."""

from collections.abc import AsyncIterator, Callable

from webhook.admission.certificates.shared import REGISTRATION
from webhook.errors import Failure
from webhook.kube.client.api import Api, ApiError
from webhook.operations import namespaces, objects, registration, rollout
from webhook.operations.doctor import hooks, profiles, server, tenants, trials
from webhook.operations.doctor.findings import Finding, Installation, failed
from webhook.operations.manifests import NAME

CHECKS: dict[str, Callable[[Installation], AsyncIterator[Finding]]] = {
    "registration": hooks.check_registration,
    "Katib": hooks.check_katib,
    "endpoints": server.check_endpoints,
    "certificate": server.check_certificate,
    "rights": server.check_rights,
    "callers": server.check_callers,
    "namespaces": tenants.check_namespaces,
    "profiles": profiles.check_profiles,
    "controller": trials.check_controller,
    "trials": trials.check_trials,
    "dry run": hooks.check_dry_run,
}


async def examine(api: Api, home: str | None, namespace: str | None) -> AsyncIterator[tuple[str, Finding]]:
    """Run every check, and yield each finding with its subject. `namespace` narrows them to that one."""
    home = home or await registration.installed_namespace(api) or NAME
    found = Installation(
        api,
        home,
        registration=await api.get(REGISTRATION),
        deployment=await api.get(objects.path(rollout.reference(home))),
        asked_about=await namespaces.read(api, namespace) if namespace else None,
    )
    if not found.registration and not found.deployment:
        raise Failure(
            f"trialhook is not installed: there is no registration, and no Deployment in the namespace {home}; "
            "run `trialhook install --image IMAGE`"
        )
    for subject, check in CHECKS.items():
        try:
            async for finding in check(found):
                yield subject, finding
        except ApiError as error:
            if error.status != 403:
                raise
            yield subject, failed(f"could not be checked: {error}", "use the --context of a cluster admin")
