"""The options of the installation that is in a cluster, and how they carry over to the next `install`."""

import dataclasses
from collections.abc import Collection
from pathlib import PurePath

from webhook.admission.certificates.shared import REGISTRATION
from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import manifests
from webhook.operations.cluster import katib_injector, objects, registration, rollout
from webhook.operations.cluster.objects import ReportProgress
from webhook.operations.manifests import NAME, InstallOptions

_FILES = {PurePath(file).stem: file for file in manifests.FILE_VARIABLES}  # by the option that gives each
_RETENTION = ("keep-for", "keep-most")
_KATIB_CHOICES = {"no-katib", "replace-katib"}  # they exclude each other
# Records that choice on the webhook's Deployment, since the registration that shows it may be deleted in an emergency.
_KATIB_ANNOTATION = "trialhook.dev/katib"

OPTIONS = ("collector-image", *manifests.SWITCHES, "replace-katib", *_RETENTION, *_FILES)


async def carry_over(api: Api, given: InstallOptions, unset: Collection[str], report: ReportProgress) -> InstallOptions:
    """Return `given` with each installed option that it neither sets nor unsets, and report those."""
    webhook = await rollout.read(api, given.namespace)
    if not webhook:
        return given
    chosen = _by_name(given)
    replaced = chosen.keys() | (_KATIB_CHOICES if _KATIB_CHOICES & chosen.keys() else set())
    for name, value in (await _read(api, given.namespace, webhook)).items():
        flag = f"--{name}={value}" if value and name not in _FILES else f"--{name}"
        if name in unset:
            report("deleted", f"the option {flag}")
        elif name not in replaced:
            report("kept", f"the option {flag}; `--unset {name}` removes it")
            chosen[name] = value
            if name == "collector-image" and given.image != manifests.container_of(webhook)["image"]:
                report("warning", f"--image changes and {flag} does not; the two must be of one release")
    return dataclasses.replace(
        given,
        switches=frozenset(chosen.keys() & manifests.SWITCHES),
        files={file: chosen[name] for name, file in _FILES.items() if name in chosen},
        collector_image=chosen.get("collector-image"),
        controller_flags=tuple(f"--{name}={chosen[name]}" for name in _RETENTION if name in chosen),
        replace_katib="replace-katib" in chosen,
    )


def record_katib_choice(webhook: Json, options: InstallOptions) -> None:
    """Annotate the webhook's Deployment, which is about to be applied."""
    choice = next(iter(_KATIB_CHOICES & _by_name(options).keys()), "")
    webhook["metadata"].setdefault("annotations", {})[_KATIB_ANNOTATION] = choice


def _by_name(options: InstallOptions) -> dict[str, str]:
    """Return the value of each option that is set. A switch has an empty one, and a file has its text."""
    found = dict.fromkeys(options.switches, "")
    found |= {name: options.files[file] for name, file in _FILES.items() if file in options.files}
    found |= dict(flag.removeprefix("--").split("=", 1) for flag in options.controller_flags)
    if options.collector_image:
        found["collector-image"] = options.collector_image
    if options.replace_katib:
        found["replace-katib"] = ""
    return found


async def _read(api: Api, home: str, webhook: Json) -> dict[str, str]:
    """Return the installed options as `_by_name` would. They are read off the objects, whichever release made them."""

    async def exists(kind: str, name: str) -> bool:
        return await api.get(objects.path(objects.reference(objects.RBAC, kind, name))) is not None

    arguments = manifests.container_of(webhook).get("args", [])
    switches = {
        "cluster-pull-secrets": await exists("ClusterRoleBinding", f"{NAME}-pull-secrets"),
        "no-jobs": "--no-jobs" in arguments,
        "no-opt-out": "--no-opt-out" in arguments,
        # The controller's Deployment could also be missing because an install was interrupted.
        "no-controller": await exists("ClusterRole", keys.CONTROLLER)
        and not await exists("ClusterRoleBinding", keys.CONTROLLER),
    }
    controller, files = await rollout.read(api, home, keys.CONTROLLER), await _read_files(api, home, webhook)
    values = {
        "collector-image": manifests.flag_value(webhook, "--collector-image"),
        **{name: manifests.flag_value(controller, f"--{name}") for name in _RETENTION},
        **{name: files.get(file) for name, file in _FILES.items()},
    }
    found = {name: "" for name, is_on in switches.items() if is_on}
    if choice := await _read_katib_choice(api, webhook):
        found[choice] = ""
    return found | {name: value for name, value in values.items() if value}


async def _read_files(api: Api, home: str, webhook: Json) -> dict[str, str]:
    for volume in webhook["spec"]["template"]["spec"].get("volumes", []):
        name = volume.get("configMap", {}).get("name", "")
        if name.startswith(manifests.FILES_CONFIG_MAP_PREFIX):
            config_map = await api.get(objects.path(objects.reference("v1", "ConfigMap", name, home)))
            return dict((config_map or {}).get("data", {}))
    return {}


async def _read_katib_choice(api: Api, webhook: Json) -> str | None:
    if (recorded := webhook["metadata"].get("annotations", {}).get(_KATIB_ANNOTATION)) is not None:
        return recorded if recorded in _KATIB_CHOICES else None
    live = await api.get(REGISTRATION)
    if registration.TRIALS_ENTRY in registration.entries(live) and not registration.covers_katib(live):
        return "no-katib"
    return "replace-katib" if katib_injector.was_removed(await api.get(katib_injector.PATH)) else None
