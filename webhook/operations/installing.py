"""`install`. The order is the point: a server that has answered a real admission first, what fails closed last."""

import contextlib
import dataclasses

from webhook.admission.certificates.shared import REGISTRATION
from webhook.contract import keys
from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.operations import (
    dry_run,
    katib_injector,
    manifests,
    namespaces,
    objects,
    registration,
    removing,
    rights,
    rollout,
)
from webhook.operations.manifests import LABELS, Options
from webhook.operations.objects import Report

_ADMISSION_SECONDS = 20
_ROLLBACK_SECONDS = 60


async def install(api: Api, options: Options, *, replace_katib: bool, timeout: float, report: Report) -> None:
    """Install or upgrade. On a Failure it has rolled back, or removed the registration if no replica answers."""
    await rights.require(api, _needed_rights(manifests.render(options), options.namespace))
    options = await _fitted_to_cluster(api, options, replace_katib)
    rendered = manifests.render(options)
    deployment, wanted = manifests.find(rendered, "Deployment"), manifests.find(rendered, manifests.REGISTRATION_KIND)
    previous, was_registered = await api.get(objects.path(deployment)), await api.get(REGISTRATION)
    controller = rollout.reference(options.namespace, keys.CONTROLLER)
    previous_controller = await api.get(objects.path(controller))
    if previous:  # somebody may have scaled it up
        deployment["spec"]["replicas"] = max(deployment["spec"]["replicas"], previous["spec"]["replicas"])
    try:
        for obj in rendered:
            if obj is not wanted:
                report(await _apply(api, obj, timeout, report), objects.title(obj))
        for pod in filter(rollout.fault, await rollout.pods(api, options.namespace) if previous else []):
            await objects.delete(api, pod, report)  # the kubelet might wait five minutes before its next try
        await rollout.wait(api, deployment, timeout, report)
        await _register(api, wanted, options, replace_katib, report)
        verdict = await check_reachable(api, options.namespace)
    except Failure as failure:
        aftermath = ""
        with contextlib.suppress(ApiError):
            if previous_controller and rollout.available(previous_controller):
                await objects.apply(
                    api,
                    controller
                    | {"metadata": controller["metadata"] | {"labels": LABELS}, "spec": previous_controller["spec"]},
                )
            if previous and rollout.available(previous):
                await _roll_back(api, deployment | {"spec": previous["spec"]}, was_registered, report)
            aftermath = await lift_unless_served(api, options.namespace, report)
        raise Failure(f"{failure}. {aftermath}".rstrip()) from None
    await _prune(api, rendered, options.namespace, report)
    if "no-controller" not in options.switches:
        await namespaces.admit_controller(api, options.namespace, report)
        try:
            await rollout.wait(api, manifests.find(rendered, "Deployment", keys.CONTROLLER), timeout, report)
        except Failure as failure:
            raise Failure(f"the webhook serves, but the controller does not: {failure}") from None
    if verdict.result == "refused":
        report("warning", f"the webhook is reachable, but the dry run of a Job was refused: {verdict.detail}")
    else:
        report("checked", "a dry-run Job went through the API server and came back a trial")


async def namespace_in_use(api: Api) -> str | None:
    """Where trialhook is registered, or still runs after being lifted. What a failed install left does not count."""
    if registered := registration.served_from(await api.get(REGISTRATION)):
        return registered
    home = await registration.installed_namespace(api)
    return home if home and rollout.available(await api.get(objects.path(rollout.reference(home)))) else None


def _needed_rights(rendered: list[Json], namespace: str) -> list[rights.Right]:
    return [
        *(right for obj in rendered for right in rights.on(obj, "get", "create", "patch")),
        *rights.on(registration.REFERENCE, "update", "delete"),
        *rights.on(dry_run.workload(namespace), "create"),
        *rights.on(objects.reference("v1", "Pod", "", namespace), "list"),
        *rights.on(objects.reference("v1", "Secret", "", namespace), "get"),
    ]


async def _fitted_to_cluster(api: Api, options: Options, replace_katib: bool) -> Options:
    elsewhere = await namespace_in_use(api)
    if elsewhere not in (None, options.namespace):
        raise Failure(
            f"trialhook is installed in the namespace {elsewhere}, and a cluster has room for one; "
            f"pass --namespace {elsewhere}, or run `trialhook uninstall` first"
        )
    running = await api.get(objects.path(rollout.reference(options.namespace)))
    if release := running and running["metadata"].get("annotations", {}).get("meta.helm.sh/release-name"):
        raise Failure(
            f"trialhook belongs to the Helm release {release}, and nothing was changed; "
            "change it with `helm upgrade`, or run `helm uninstall` first"
        )
    theirs = await api.get(katib_injector.PATH)
    if katib_injector.injects(theirs) and not replace_katib and "no-katib" not in options.switches:
        raise Failure(
            f"Katib's injector ({katib_injector.INJECTOR}) is registered, and both must never run on one pod; "
            "nothing was changed. Pass --replace-katib to take over Katib's namespaces, "
            "or --no-katib to leave them to Katib"
        )
    if replace_katib and options.namespace == registration.served_from(theirs):
        raise Failure(
            f"no trial is made in trialhook's own namespace, so Katib's experiments in {options.namespace} would get "
            "no collector; nothing was changed. Choose another --namespace"
        )
    if replace_katib:
        await rights.require(api, rights.on(katib_injector.REFERENCE, "update"))
    katib_namespace = registration.served_from(theirs)
    return options if katib_namespace == "kubeflow" else dataclasses.replace(options, katib_namespace=katib_namespace)


async def _apply(api: Api, obj: Json, timeout: float, report: Report) -> objects.Action:
    live = await api.get(objects.path(obj))
    if live and "deletionTimestamp" in live["metadata"]:
        report("waiting", f"{objects.title(obj)} is still being deleted")
        if not await objects.until_gone(api, obj, timeout):
            raise Failure(f"{objects.title(obj)} is being deleted; look at its finalizers, and install again")
    elif live and obj["kind"] == "Namespace" and not LABELS.items() <= objects.labels(live).items():
        return "unchanged"  # somebody else's: our Pod Security level might stop their pods
    return await objects.apply(api, obj)


async def _register(api: Api, wanted: Json, options: Options, replace_katib: bool, report: Report) -> None:
    harmless = wanted | {"webhooks": [registration.entries(wanted)[registration.CHECK_ENTRY]]}
    is_new = await registration.register(api, harmless, only_if_absent=True) == "created"
    if _is_harmless(await api.get(REGISTRATION)):
        await check_reachable(api, options.namespace)
    if replace_katib:
        await katib_injector.take_out(api, report)
    action = await registration.register(api, wanted)
    report("created" if is_new else action, objects.title(wanted))
    if "no-katib" in options.switches:
        await katib_injector.put_back(api, report)


def _is_harmless(live: Json | None) -> bool:
    return list(registration.entries(live)) == [registration.CHECK_ENTRY]


async def check_reachable(api: Api, namespace: str) -> dry_run.Verdict:
    verdict = await dry_run.admit_soon(api, dry_run.workload(namespace), _ADMISSION_SECONDS)
    if verdict.result in ("unreachable", "untouched"):
        cause = verdict.detail or "a dry-run Job came back unchanged"
        raise Failure(f"the API server does not reach the webhook ({cause}); {dry_run.advice(verdict, namespace)}")
    return verdict


async def _roll_back(api: Api, deployment: Json, was_registered: Json | None, report: Report) -> None:
    if was_registered and await registration.register(api, was_registered) != "unchanged":
        report("changed", f"{objects.title(was_registered)}: rolled back")
    if await objects.apply(api, deployment) == "changed":
        report("changed", f"{objects.title(deployment)}: rolled back")
        with contextlib.suppress(Failure):
            await rollout.wait(api, deployment, _ROLLBACK_SECONDS, report)


async def lift_unless_served(api: Api, namespace: str, report: Report) -> str:
    """If nothing answers, nothing may fail closed. Returns the state of things, in a sentence."""
    live = await api.get(REGISTRATION)
    if registration.KATIB_ENTRY not in registration.entries(live):
        await katib_injector.put_back(api, report)
    if not live:
        return "The webhook is not registered, so nothing is blocked"
    if not _is_harmless(live) and rollout.available(await api.get(objects.path(rollout.reference(namespace)))):
        verdict = await dry_run.admit_soon(api, dry_run.workload(namespace), _ADMISSION_SECONDS / 2)
        if verdict.result != "unreachable":
            return "The installation that was there keeps serving"
    await removing.unregister(api, report)
    return "So the registration was removed: nothing is blocked, and nothing is made a trial"


async def _prune(api: Api, rendered: list[Json], namespace: str, report: Report) -> None:
    """Delete what only an earlier choice of options needed."""
    wanted = set(map(objects.path, rendered))
    for obj in (*manifests.render_most(namespace), *await removing.files(api, namespace)):
        if objects.path(obj) not in wanted:
            await objects.delete(api, obj, report)
