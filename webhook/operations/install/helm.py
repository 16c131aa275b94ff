"""The Helm chart's hooks, which run the shared steps before and after Helm applies or deletes the objects.

Each is a Job in the release's namespace that runs `python3 -m webhook.operations.install.helm HOOK VALUES`.
"""

import asyncio
import sys

import msgspec

from webhook.errors import Failure, printable
from webhook.kube.client.api import MERGE_PATCH, Api, connect
from webhook.operations.cluster import katib_injector, namespaces, objects, registration
from webhook.operations.install import chart, sequence
from webhook.operations.manifests import InstallOptions

# This annotation tells a namespace that has left the values' lists from one that somebody enabled by hand.
_ENABLED_BY_HELM = "trialhook.dev/enabled-by-helm"


class _HookValues(msgspec.Struct, rename="camel"):
    """The chart's values that the hooks need."""

    namespaces: dict[str, list[str]]  # the names to enable, by mode
    katib_namespace: str
    timeout: int
    replace_katib: bool = False
    no_katib: bool = False
    no_controller: bool = False


class _HelmInstaller(sequence.Installer):
    def __init__(self, api: Api, values: _HookValues) -> None:
        switches = {"no-katib": values.no_katib, "no-controller": values.no_controller}
        options = InstallOptions(
            namespace=api.namespace,
            switches=frozenset(name for name, is_on in switches.items() if is_on),
            katib_namespace=values.katib_namespace,
            replace_katib=values.replace_katib,
            timeout=values.timeout,
        )
        super().__init__(api, options, _print_progress)
        self._modes = {name: mode for mode, names in values.namespaces.items() for name in names}

    def how_to_set(self, flag: str) -> str:
        return f"set {chart.value_name(flag)}=true"

    async def check(self) -> None:
        """Refuse values that name the wrong namespace for Katib, or a namespace that does not exist."""
        given = self.options.katib_namespace
        actual = registration.service_namespace(await self.api.get(katib_injector.PATH))
        if actual not in (None, given) and "no-katib" not in self.options.switches:
            raise Failure(f"katibNamespace is {given}, but Katib runs in {actual}; set katibNamespace={actual}")
        for name, mode in self._modes.items():
            try:
                await namespaces.read(self.api, name)
            except Failure as failure:
                raise Failure(f"namespaces.{mode}: {failure}") from None

    async def apply_objects(self) -> None:
        """Helm has applied them all, the registration too."""

    async def roll_back(self) -> None:
        """Only Helm can roll a release back, and it does so if its user asks."""

    async def finish(self) -> None:
        await _enable_exactly(self.api, self._modes)


async def _uninstall(installer: sequence.Installer) -> None:
    api, home = installer.api, installer.options.namespace
    if await registration.installed_namespace(api) not in (None, home):
        return  # `check` refused this release, so the installation that runs is not its own
    await sequence.uninstall(api, home, installer.report)
    await _enable_exactly(api, {})


async def _enable_exactly(api: Api, modes: dict[str, str]) -> None:
    """Enable each namespace in `modes` with its mode, and disable the others that earlier values listed."""
    for namespace in await objects.list_all(api, "v1", "Namespace"):
        metadata = namespace["metadata"]
        name = metadata["name"]
        if "deletionTimestamp" in metadata:
            continue
        if name in modes:
            await _annotate(api, name, "true")
            await namespaces.enable(api, name, modes[name], _print_progress)
        elif _ENABLED_BY_HELM in metadata.get("annotations", {}):
            await namespaces.disable(api, name, _print_progress)
            await _annotate(api, name, None)


async def _annotate(api: Api, namespace: str, value: str | None) -> None:
    """Set the annotation _ENABLED_BY_HELM on a namespace, or remove it if `value` is None."""
    path = objects.path(objects.reference("v1", "Namespace", namespace))
    change = {"metadata": {"annotations": {_ENABLED_BY_HELM: value}}}
    await api.request("PATCH", path, change, query=objects.FIELD_MANAGER, content_type=MERGE_PATCH)


def _print_progress(action: str, text: str) -> None:
    print(f"{action:9} {printable(text)}", flush=True)


_HOOKS = {"check": sequence.check, "finish": sequence.install, "remove": _uninstall}


async def _run(hook: str, values: str) -> None:
    async with connect(None) as api:
        await _HOOKS[hook](_HelmInstaller(api, msgspec.json.decode(values, type=_HookValues)))


if __name__ == "__main__":
    try:
        asyncio.run(_run(*sys.argv[1:]))
    except Failure as failure:
        sys.exit(f"error: {printable(str(failure))}")
