"""Checks of what the API server calls: our registration, Katib's registration, and a dry run."""

import itertools
from collections.abc import AsyncIterator
from typing import Any

from webhook.kube import Json
from webhook.operations import manifests
from webhook.operations.cluster import dry_run, katib_injector, objects, registration
from webhook.operations.cluster.registration import CHECK_ENTRY, KATIB_ENTRY, TRIALS_ENTRY
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning

_REGISTRATION_SWITCHES = ("no-jobs", "no-opt-out", "no-katib")
# AKS adds namespace selectors with these keys to every webhook, to keep it out of the namespaces that AKS manages.
_ADDED_BY_AKS = ("control-plane", "kubernetes.azure.com/managedby")
_TUNABLE = ("timeoutSeconds", "reinvocationPolicy")  # an operator may change these


async def check_registration(inspection: Inspection) -> AsyncIterator[Finding]:
    if not inspection.registration:
        yield failed(f"{objects.title(registration.REFERENCE)} is missing, so nothing is made a trial", REINSTALL)
        return
    live = {name: _without_aks_selectors(each) for name, each in registration.entries(inspection.registration).items()}
    # The switches are not recorded, so take the combination that comes closest to what is registered.
    by_switches = {chosen: _differences(live, inspection.home, chosen) for chosen in _switch_combinations()}
    switches, differences = min(by_switches.items(), key=lambda item: len(item[1]))
    if TRIALS_ENTRY not in live:
        yield failed(f"the entry {TRIALS_ENTRY} is missing, so nothing is made a trial", REINSTALL)
    elif misdirected := [each for each in differences if each.endswith("clientConfig")]:
        yield failed(
            f"it does not call the Service {inspection.home}/trialhook as it should: {misdirected[0]}", REINSTALL
        )
    elif differences:
        yield warning(f"it differs from this release's in {', '.join(differences)}", f"if not on purpose, {REINSTALL}")
    else:
        yield ok(" ".join(["as this release installs it", *(f"--{switch}" for switch in switches)]))


def _without_aks_selectors(entry: Json) -> Json:
    requirements = entry.get("namespaceSelector", {}).get("matchExpressions", ())
    ours = [each for each in requirements if each["key"] not in _ADDED_BY_AKS or each["operator"] in ("In", "Exists")]
    return entry | {"namespaceSelector": {"matchExpressions": ours}}


def _switch_combinations() -> list[tuple[str, ...]]:
    sizes = range(len(_REGISTRATION_SWITCHES) + 1)
    return [chosen for size in sizes for chosen in itertools.combinations(_REGISTRATION_SWITCHES, size)]


def _differences(live: dict[str, Json], home: str, switches: tuple[str, ...]) -> list[str]:
    """Name the entries and fields in which `live` differs from what `install` registers with these switches."""
    rendered = manifests.render(manifests.InstallOptions(namespace=home, switches=frozenset(switches)))
    wanted = registration.entries(manifests.find(rendered, manifests.REGISTRATION_KIND))
    differences = [f"the entry {name}" for name in sorted(wanted.keys() ^ live.keys())]
    for name, entry in wanted.items():
        if name in live:
            compared = (key for key in entry if key not in _TUNABLE)
            differences += [f"{name}: {key}" for key in compared if not _matches(live[name].get(key), entry[key])]
    return differences


def _matches(live: Any, wanted: Any) -> bool:
    """Whether `live` equals `wanted`, ignoring the fields that `wanted` leaves out and the API server fills in."""
    if isinstance(wanted, dict):
        return isinstance(live, dict) and all(_matches(live.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(live or ()) == len(wanted) and all(map(_matches, live or (), wanted))
    return bool(live == wanted)


async def check_katib(inspection: Inspection) -> AsyncIterator[Finding]:
    katibs_registration = await inspection.api.get(katib_injector.PATH)
    we_cover_katib = registration.covers_katib(inspection.registration)
    if katib_injector.is_registered(katibs_registration) and we_cover_katib:
        yield failed(
            f"Katib's injector {katib_injector.INJECTOR} is "
            f"{'back' if katib_injector.was_removed(katibs_registration) else 'registered'}, "
            "and runs on the same pods as trialhook",
            "run `trialhook install` with --replace-katib, or with --no-katib to leave them to Katib",
        )
    elif katib_injector.is_registered(katibs_registration):
        yield ok("its namespaces are left to its own injector")
    elif katib_injector.was_removed(katibs_registration) and not we_cover_katib:
        yield failed(
            "its injector was taken out and trialhook does not stand in, so its trials get no collector",
            "run `trialhook install` again, or `trialhook uninstall` to put the injector back",
        )
    elif katibs_registration and we_cover_katib:
        yield ok("trialhook stands in for its injector")


async def check_dry_run(inspection: Inspection) -> AsyncIterator[Finding]:
    workloads = []
    if CHECK_ENTRY in registration.entries(inspection.registration):
        workloads.append(dry_run.workload(inspection.home))
    labels = objects.labels(inspection.only_namespace or {})
    entry = registration.entry_covering(inspection.registration, labels)
    if inspection.only_namespace and entry and entry["name"] != KATIB_ENTRY:  # that entry ignores a plain Pod
        workloads.append(dry_run.workload(inspection.only_name, "Pod"))
    for obj in workloads:
        result = await dry_run.admit(inspection.api, obj)
        what = f"a {obj['kind']} in {obj['metadata']['namespace']}"
        if result.outcome == "mutated":
            yield ok(f"{what} came back a trial")
        elif result.outcome == "refused":
            yield warning(f"{what} was refused: {result.detail}", "if real trials are refused too, do as that says")
        else:
            cause = result.detail or "it came back unchanged"
            yield failed(f"{what} did not reach the webhook: {cause}", dry_run.advice(result, inspection.home))
