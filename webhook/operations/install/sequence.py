"""The steps of installing and uninstalling, which `trialhook install` and the Helm chart's hooks share.

An install is `check` and then `install`. The order of the steps keeps a failure from blocking the cluster: the webhook
is handed work only after it has answered a dry run, and it is unregistered before anything else is deleted.
"""

import contextlib
from abc import ABC, abstractmethod

from webhook.admission.certificates.shared import REGISTRATION, SECRET
from webhook.contract import keys
from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client import finalizers
from webhook.kube.client.api import Api, ApiError
from webhook.operations.cluster import dry_run, katib_injector, namespaces, objects, registration, rollout
from webhook.operations.cluster.objects import ReportProgress
from webhook.operations.manifests import NAME, InstallOptions, container_of

_DRY_RUN_SECONDS = 20


class Installer(ABC):
    """The parts of an install that depend on who applies the objects: we ourselves, or Helm."""

    def __init__(self, api: Api, options: InstallOptions, report: ReportProgress) -> None:
        self.api = api
        self.options = options
        self.report = report

    @abstractmethod
    def how_to_set(self, flag: str) -> str:
        """Return the words that tell this installer's user to turn on a flag of `install`, such as "no-katib"."""

    @abstractmethod
    async def check(self) -> None:
        """Raise Failure if something that only matters to this installer is in the way."""

    @abstractmethod
    async def apply_objects(self) -> Json | None:
        """Apply every object but the registration, and return that. Return None if it is applied already."""

    @abstractmethod
    async def roll_back(self) -> None:
        """Go back to the installation that was there before, as far as this installer can."""

    @abstractmethod
    async def finish(self) -> None:
        """Do what had to wait until the new webhook serves."""


async def check(installer: Installer) -> None:
    """Raise Failure if the install cannot succeed in this cluster. Changes nothing."""
    api, options = installer.api, installer.options
    in_use = await namespace_in_use(api)
    if in_use not in (None, options.namespace):
        raise Failure(
            f"trialhook is installed in the namespace {in_use}, and a cluster has room for one; "
            f"pass --namespace {in_use}, or uninstall that one first"
        )
    katibs_registration = await api.get(katib_injector.PATH)
    has_chosen = options.replace_katib or "no-katib" in options.switches
    if katib_injector.is_registered(katibs_registration) and not has_chosen:
        raise Failure(
            f"Katib's injector ({katib_injector.INJECTOR}) is registered, and both must never run on one pod; "
            f"nothing was changed. Either {installer.how_to_set('replace-katib')} to take over Katib's namespaces, "
            f"or {installer.how_to_set('no-katib')} to leave them to Katib"
        )
    if options.replace_katib and options.namespace == registration.service_namespace(katibs_registration):
        raise Failure(
            f"no trial is made in trialhook's own namespace, so Katib's experiments in {options.namespace} would get "
            "no collector; nothing was changed. Choose another --namespace"
        )
    await installer.check()


async def install(installer: Installer) -> None:
    """Install or upgrade. If the webhook does not come to serve, leave nothing blocked and raise Failure."""
    api, options, report = installer.api, installer.options, installer.report
    try:
        pending_registration = await installer.apply_objects()
        await _return_namespaces_to_katib(installer)  # Helm has changed the registration by now
        await rollout.wait(api, options.namespace, NAME, options.timeout, report)
        await _register(installer, pending_registration)
        answer = await _require_answer(api, options.namespace)
    except Failure as failure:
        raise Failure(f"{failure}. {await _recover(installer)}".rstrip()) from None
    await installer.finish()
    if "no-controller" in options.switches:
        await _release_pods(api, report)
    else:
        await _start_controller(installer)
    if answer.outcome == "refused":
        report("warning", f"the webhook is reachable, but the dry run of a Job was refused: {answer.detail}")
    else:
        report("checked", "a dry-run Job went through the API server and came back a trial")


async def uninstall(api: Api, home: str, report: ReportProgress) -> None:
    """Stop trialhook, and undo what it did outside its manifests. The caller then deletes the manifests' objects."""
    await _unregister(api, report)
    for name in (NAME, keys.CONTROLLER):
        await objects.delete(api, rollout.reference(home, name), report)
    for name in (NAME, keys.CONTROLLER):  # a pod that still ran could bring back what is deleted below
        await rollout.wait_for_pods_to_end(api, home, name, report, every_pod=True)
    await _release_pods(api, report)
    await namespaces.disable_all(api, report)
    await objects.delete(api, objects.reference("v1", "Secret", SECRET, home), report)


async def namespace_in_use(api: Api) -> str | None:
    """Return the namespace in which trialhook is registered or serves. What a failed install left does not count."""
    if registered := registration.service_namespace(await api.get(REGISTRATION)):
        return registered
    home = await registration.installed_namespace(api)
    return home if home and await _has_ready_replicas(api, home) else None


async def _register(installer: Installer, pending: Json | None) -> None:
    """Write the registration `pending`, if there is one, and change places with Katib's injector as the options say."""
    api, options, report = installer.api, installer.options, installer.report
    is_new = pending is not None and await registration.create_for_dry_runs(api, pending)
    # An earlier install's registration is not tried first, since this install may be meant to repair it.
    if pending is None or registration.is_only_for_dry_runs(await api.get(REGISTRATION)):
        await _require_answer(api, options.namespace)
    if options.replace_katib:
        await katib_injector.remove(api, report)
    if pending is not None:
        action = await registration.write(api, pending)
        report("created" if is_new else action, objects.title(pending))
        await _return_namespaces_to_katib(installer)


async def _return_namespaces_to_katib(installer: Installer) -> None:
    """With the switch no-katib, restore Katib's injector as soon as our registration leaves its namespaces out."""
    api = installer.api
    if "no-katib" in installer.options.switches and not registration.covers_katib(await api.get(REGISTRATION)):
        await katib_injector.restore(api, installer.report)


async def _require_answer(api: Api, home: str) -> dry_run.DryRunResult:
    """Return the result of a dry run that reached the webhook. Raise Failure if none does."""
    result = await dry_run.admit_with_retries(api, dry_run.workload(home), _DRY_RUN_SECONDS)
    if not result.was_answered:
        cause = result.detail or "a dry-run Job came back unchanged"
        raise Failure(f"the API server does not reach the webhook ({cause}); {dry_run.advice(result, home)}")
    return result


async def _start_controller(installer: Installer) -> None:
    api, options, report = installer.api, installer.options, installer.report
    await namespaces.grant_controller_rights(api, options.namespace, report)
    try:
        await rollout.wait(api, options.namespace, keys.CONTROLLER, options.timeout, report)
    except Failure as failure:
        raise Failure(f"the webhook serves, but the controller does not: {failure}") from None


async def _recover(installer: Installer) -> str:
    """Roll a failed install back, and unregister unless a replica answers. Return a sentence on how things stand."""
    api, home, report = installer.api, installer.options.namespace, installer.report
    with contextlib.suppress(ApiError):  # the first failure is the one to report
        await installer.roll_back()
        webhook = await rollout.read(api, home)
        if webhook and "--hold-pods" not in container_of(webhook).get("args", ()):
            await _release_pods(api, report)  # the new replicas may have held some before they were rolled back
        live = await api.get(REGISTRATION)
        if not registration.covers_katib(live):
            await katib_injector.restore(api, report)
        if not live:
            return "The webhook is not registered, so nothing is blocked"
        if not registration.is_only_for_dry_runs(live) and await _has_ready_replicas(api, home):
            result = await dry_run.admit_with_retries(api, dry_run.workload(home), _DRY_RUN_SECONDS / 2)
            if result.outcome != "unreachable":
                return "The installation that was there keeps serving"
        await _unregister(api, report)
        return "So the registration was removed: nothing is blocked, and nothing is made a trial"
    return ""


async def _release_pods(api: Api, report: ReportProgress) -> None:
    if count := await finalizers.release_pods(api, keys.RESULT_FINALIZER):
        report("changed", f"{count} Pod(s): no finalizer {keys.RESULT_FINALIZER}")


async def _unregister(api: Api, report: ReportProgress) -> None:
    await objects.delete(api, registration.REFERENCE, report)
    await katib_injector.restore(api, report)


async def _has_ready_replicas(api: Api, home: str) -> bool:
    return rollout.available_replicas(await rollout.read(api, home)) > 0
