"""Checks of the controller: that it runs, can store results, and has its rights."""

import json
from collections.abc import AsyncIterator

from webhook.contract import keys
from webhook.errors import first_few
from webhook.kube import Json
from webhook.kube.client import finalizers
from webhook.kube.client.api import METADATA_ONLY
from webhook.operations import manifests
from webhook.operations.cluster import namespaces, objects, rights, rollout
from webhook.operations.doctor import tenants
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning

_MAX_NAMED = 5
_WITHOUT_IT = "results go with their Pods, runs of several pods are not stopped, and `stuck` and `median` do nothing"


async def check_controller(inspection: Inspection) -> AsyncIterator[Finding]:
    deployment = await rollout.read(inspection.api, inspection.home, keys.CONTROLLER)
    if not rollout.available_replicas(deployment) and (held := await _held_pods(inspection)):
        yield held
    if not deployment:
        fix = "if you want one, run `trialhook install` with --unset no-controller"
        yield warning(f"there is none, so {_WITHOUT_IT}", fix)
        return
    problems = [
        *[each async for each in _readiness_problems(inspection, deployment)],
        *[each async for each in _cluster_wide_problems(inspection)],
        *[each async for each in _namespace_problems(inspection)],
    ]
    for finding in problems or [ok("it is ready, and has the rights that it needs")]:
        yield finding


async def _held_pods(inspection: Inspection) -> Finding | None:
    held = await finalizers.held_pods(inspection.api, keys.RESULT_FINALIZER, inspection.only_name)
    if not held:
        return None
    names = first_few(["/".join(each) for each in held], _MAX_NAMED)
    release = json.dumps(finalizers.removal_of(keys.RESULT_FINALIZER))
    return failed(
        f"none runs, so these Pods cannot be deleted: {names}",
        f"start the controller; or give up their results, each with "
        f"`kubectl -n {held[0][0]} patch pod {held[0][1]} -p '{release}'`",
    )


async def _readiness_problems(inspection: Inspection, deployment: Json) -> AsyncIterator[Finding]:
    api, home = inspection.api, inspection.home
    if deployment["spec"]["replicas"] == 0:
        fix = f"kubectl -n {home} scale deployment/{keys.CONTROLLER} --replicas=1"
        yield failed(f"it is scaled to zero, so {_WITHOUT_IT}", fix)
    elif not rollout.available_replicas(deployment):
        cause = rollout.why_not_ready(deployment, await rollout.pods(api, home, keys.CONTROLLER))
        yield failed(f"it is not ready: {cause}", f"see `kubectl -n {home} logs deploy/{keys.CONTROLLER}`")


async def _cluster_wide_problems(inspection: Inspection) -> AsyncIterator[Finding]:
    api, home = inspection.api, inspection.home
    rendered = manifests.render(manifests.InstallOptions(namespace=home))
    crd = manifests.find(rendered, manifests.CRD_KIND, manifests.RESULTS_CRD)
    if not await api.get(objects.path(crd), accept=METADATA_ONLY):
        yield failed(f"{objects.title(crd)} is missing, so no result can be stored", REINSTALL)
    roles = (manifests.find(rendered, "ClusterRole", keys.CONTROLLER + suffix) for suffix in ("", "-release"))
    wanted = [right for role in roles for right in rights.granted_by(role)]
    if missing := await rights.missing_from_account(api, home, wanted, keys.CONTROLLER):
        yield failed(f"it may not {rights.summary(missing)}", REINSTALL)


async def _namespace_problems(inspection: Inspection) -> AsyncIterator[Finding]:
    for namespace in filter(namespaces.mode_of, await tenants.namespaces_to_check(inspection)):
        name = namespace["metadata"]["name"]
        patch_jobs = rights.Right("patch", "batch", "jobs", name)  # one binding gives all its rights there
        if await rights.missing_from_account(inspection.api, inspection.home, [patch_jobs], keys.CONTROLLER):
            level = failed if namespaces.was_labelled_by_us(namespace) else warning
            yield level(f"it may not read logs or stop trials in {name}", namespaces.enable_command(namespace))
