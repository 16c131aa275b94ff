"""The Helm chart's hooks: what `install`, `enable` and `uninstall` do besides applying and deleting objects.

Each runs in a Job in the release's namespace, as `python3 -m webhook.operations.helm STEP SETTINGS`.
"""

import asyncio
import sys

import msgspec

from webhook.admission.certificates.shared import SECRET
from webhook.contract import keys
from webhook.errors import Failure, printable
from webhook.kube.client.api import MERGE_PATCH, Api, connect
from webhook.operations import installing, katib_injector, namespaces, objects, registration, removing, rollout
from webhook.operations.manifests import NAME

# On a namespace that the values list, so that one which leaves the list is told from one that was enabled by hand.
_LISTED = "trialhook.dev/enabled-by-helm"


class Settings(msgspec.Struct, rename="camel"):
    """The chart's values that a hook needs."""

    namespaces: dict[str, list[str]]  # by mode
    katib_namespace: str
    timeout: int
    replace_katib: bool = False
    no_katib: bool = False
    no_controller: bool = False

    @property
    def modes(self) -> dict[str, str]:
        return {name: mode for mode, names in self.namespaces.items() for name in names}


async def check(api: Api, home: str, settings: Settings) -> None:
    """Before Helm changes anything. That it runs at all proves the image, before a registration can fail closed."""
    elsewhere = await installing.namespace_in_use(api)
    if elsewhere not in (None, home):
        raise Failure(
            f"trialhook is installed in the namespace {elsewhere}, and a cluster has room for one; "
            f"pass --namespace {elsewhere}, or uninstall that one first"
        )
    theirs = await api.get(katib_injector.PATH)
    if katib_injector.injects(theirs) and not (settings.replace_katib or settings.no_katib):
        raise Failure(
            f"Katib's injector ({katib_injector.INJECTOR}) is registered, and both must never run on one pod; "
            "set replaceKatib=true to take over Katib's namespaces, or noKatib=true to leave them to Katib"
        )
    katib_namespace = registration.served_from(theirs)
    if katib_namespace not in (None, settings.katib_namespace) and not settings.no_katib:
        raise Failure(
            f"katibNamespace is {settings.katib_namespace}, but Katib runs in {katib_namespace}; "
            f"set katibNamespace={katib_namespace}"
        )
    for name, mode in settings.modes.items():
        try:
            await namespaces.read(api, name)
        except Failure as failure:
            raise Failure(f"namespaces.{mode}: {failure}") from None


async def finish(api: Api, home: str, settings: Settings) -> None:
    """After Helm has applied the objects. Nothing is handed to the webhook until it has answered a real admission."""
    if settings.no_katib:  # at once, since our entry for Katib's namespaces is gone already
        await katib_injector.put_back(api, _report)
    try:
        await _wait(api, home, NAME, settings.timeout)
        await installing.check_reachable(api, home)
    except Failure as failure:
        raise Failure(f"{failure}. {await installing.lift_unless_served(api, home, _report)}") from None
    if settings.replace_katib:
        await katib_injector.take_out(api, _report)
    await _enable_only(api, settings.modes)
    if not settings.no_controller:
        await namespaces.admit_controller(api, home, _report)
        await _wait(api, home, keys.CONTROLLER, settings.timeout)


async def remove(api: Api, home: str, _: Settings) -> None:
    """Before Helm deletes the objects, in an order that might leave the registration without its server."""
    if await registration.installed_namespace(api) not in (None, home):
        return  # `check` refused this release, and what runs is another's
    await removing.unregister(api, _report)
    # Early, so that the replicas have lost the right to bring their Secret back by the time that it goes.
    await objects.delete(api, objects.reference(objects.RBAC, "RoleBinding", f"{NAME}-certificate", home), _report)
    await _enable_only(api, {})
    await namespaces.disable_all(api, _report)
    await objects.delete(api, objects.reference("v1", "Secret", SECRET, home), _report)


async def _wait(api: Api, home: str, name: str, seconds: int) -> None:
    deployment = await api.request("GET", objects.path(rollout.reference(home, name)))
    await rollout.wait(api, deployment, seconds, _report)


async def _enable_only(api: Api, modes: dict[str, str]) -> None:
    """Enable these namespaces, and disable those that earlier values listed."""
    for namespace in await objects.listed(api, "v1", "Namespace"):
        metadata = namespace["metadata"]
        name, was_listed = metadata["name"], _LISTED in metadata.get("annotations", {})
        if "deletionTimestamp" in metadata:
            continue
        if name in modes:
            await _mark(api, name, "true")
            await namespaces.enable(api, name, modes[name], _report)
        elif was_listed:
            await namespaces.disable(api, name, _report)
            await _mark(api, name, None)


async def _mark(api: Api, name: str, value: str | None) -> None:
    path, change = objects.path(objects.reference("v1", "Namespace", name)), {"annotations": {_LISTED: value}}
    await api.request("PATCH", path, {"metadata": change}, query=objects.MANAGER, content_type=MERGE_PATCH)


def _report(word: str, text: str) -> None:
    print(f"{word:9} {printable(text)}", flush=True)


async def _run(step: str, settings: str) -> None:
    run = {"check": check, "finish": finish, "remove": remove}[step]
    async with connect(None) as api:
        await run(api, api.namespace, msgspec.json.decode(settings, type=Settings))


if __name__ == "__main__":
    try:
        asyncio.run(_run(*sys.argv[1:]))
    except Failure as failure:
        sys.exit(f"error: {printable(str(failure))}")
