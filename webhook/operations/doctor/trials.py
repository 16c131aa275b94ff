"""The controller, and the trials that are stuck or have failed."""

from collections.abc import AsyncIterator, Iterable, Iterator

from webhook.contract import keys
from webhook.kube.client.api import METADATA_ONLY
from webhook.operations import manifests
from webhook.operations.cluster import namespaces, objects, rights, rollout
from webhook.operations.doctor import tenants
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning
from webhook.outcomes.observer.trials import read_trials
from webhook.outcomes.status.model import TrialStatus

_SHOWN = 10
_HARMLESS = ("Queued", "Deleted", "Lost")
_WITHOUT_IT = "results go with their Pods, runs of several pods are not stopped, and `stuck` and `median` do nothing"


async def check_controller(inspection: Inspection) -> AsyncIterator[Finding]:
    api, home = inspection.api, inspection.home
    deployment = await api.get(objects.path(rollout.reference(home, keys.CONTROLLER)))
    if not deployment:
        yield warning(
            f"there is none, so {_WITHOUT_IT}", "if you want one, run `trialhook install` without --no-controller"
        )
        return
    faults = []
    if deployment["spec"]["replicas"] == 0:
        fix = f"kubectl -n {home} scale deployment/{keys.CONTROLLER} --replicas=1"
        faults.append(failed(f"it is scaled to zero, so {_WITHOUT_IT}", fix))
    elif not rollout.available_replicas(deployment):
        obstacle = rollout.why_not_ready(deployment, await rollout.pods(api, home, keys.CONTROLLER))
        faults.append(failed(f"it is not ready: {obstacle}", f"see `kubectl -n {home} logs deploy/{keys.CONTROLLER}`"))
    rendered = manifests.render(manifests.InstallOptions(namespace=home))
    definition = manifests.find(rendered, manifests.CRD_KIND, manifests.RESULTS_CRD)
    if not await api.get(objects.path(definition), accept=METADATA_ONLY):
        faults.append(failed(f"{objects.title(definition)} is missing, so no result can be stored", REINSTALL))
    wanted = rights.granted_by(manifests.find(rendered, "ClusterRole", keys.CONTROLLER))
    if lacking := await rights.missing_from_account(api, home, wanted, keys.CONTROLLER):
        faults.append(failed(f"it may not {rights.summary(lacking)}", REINSTALL))
    for namespace in filter(namespaces.mode_of, await tenants.namespaces_to_check(inspection)):
        name = namespace["metadata"]["name"]
        if await rights.missing_from_account(
            api, home, [rights.Right("patch", "batch", "jobs", name)], keys.CONTROLLER
        ):
            level = failed if namespaces.was_labelled_by_us(namespace) else warning
            faults.append(level(f"it may not read logs or stop trials in {name}", namespaces.enable_command(namespace)))
    for finding in faults or [ok("it is ready, and has the rights that it needs")]:
        yield finding


async def check_trials(inspection: Inspection) -> AsyncIterator[Finding]:
    """Warnings only, since the installation may be sound. Failed trials count where one namespace is asked about."""
    namespace = inspection.only_namespace["metadata"]["name"] if inspection.only_namespace else ""
    trials = await read_trials(inspection.api, namespace)
    for finding in troubles(each for each in trials if namespace or not each.has_ended):
        yield finding._replace(level="warning")


def troubles(trials: Iterable[TrialStatus]) -> Iterator[Finding]:
    """Why trials are stuck or have failed; those that still run come first."""
    troubled = [each for each in trials if each.reason and each.reason.code not in _HARMLESS]
    troubled.sort(key=lambda trial: trial.has_ended)
    for trial in troubled[:_SHOWN]:
        if reason := trial.reason:
            level = warning if reason.code == "Silent" and not trial.has_ended else failed
            yield level(f"{trial.key.namespace}/{trial.name} is {trial.state}: {reason.message}", reason.fix)
    if troubled[_SHOWN:]:
        yield warning(f"so are {len(troubled) - _SHOWN} more", "`trialhook results` gives each its reason")
