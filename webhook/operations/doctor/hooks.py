"""The API server's side: our registration, Katib's, and a live call."""

import itertools
from collections.abc import AsyncIterator
from typing import Any

from webhook.kube import Json
from webhook.operations import dry_run, katib_injector, manifests, objects, registration
from webhook.operations.doctor.findings import REINSTALL, Finding, Installation, failed, ok, warning
from webhook.operations.registration import CHECK_ENTRY, KATIB_ENTRY, TRIALS_ENTRY

_REGISTRATION_SWITCHES = ("no-jobs", "no-opt-out", "no-katib")
_ADDED_BY_AKS = ("control-plane", "kubernetes.azure.com/managedby")  # to keep each webhook out of its own namespaces
_TUNABLE = ("timeoutSeconds", "reinvocationPolicy")


async def check_registration(found: Installation) -> AsyncIterator[Finding]:
    if not found.registration:
        yield failed(f"{objects.title(registration.REFERENCE)} is missing, so nothing is made a trial", REINSTALL)
        return
    live = {name: _without_platforms_additions(each) for name, each in registration.entries(found.registration).items()}
    differences, switches = min(
        ((_differences(live, found.home, chosen), chosen) for chosen in _every_choice()), key=lambda each: len(each[0])
    )
    if TRIALS_ENTRY not in live:
        yield failed(f"the entry {TRIALS_ENTRY} is missing, so nothing is made a trial", REINSTALL)
    elif misdirected := [each for each in differences if each.endswith("clientConfig")]:
        yield failed(f"it does not call the Service {found.home}/trialhook as it should: {misdirected[0]}", REINSTALL)
    elif differences:
        yield warning(f"it differs from this release's in {', '.join(differences)}", f"if not on purpose, {REINSTALL}")
    else:
        yield ok(" ".join(["as this release installs it", *(f"--{switch}" for switch in switches)]))


def _without_platforms_additions(entry: Json) -> Json:
    requirements = entry.get("namespaceSelector", {}).get("matchExpressions", ())
    ours = [each for each in requirements if each["key"] not in _ADDED_BY_AKS or each["operator"] in ("In", "Exists")]
    return entry | {"namespaceSelector": {"matchExpressions": ours}}


def _every_choice() -> list[tuple[str, ...]]:
    sizes = range(len(_REGISTRATION_SWITCHES) + 1)
    return [chosen for size in sizes for chosen in itertools.combinations(_REGISTRATION_SWITCHES, size)]


def _differences(live: dict[str, Json], home: str, switches: tuple[str, ...]) -> list[str]:
    rendered = manifests.render(manifests.Options(None, home, frozenset(switches)))
    wanted = registration.entries(manifests.find(rendered, manifests.REGISTRATION_KIND))
    return [
        *(f"the entry {name}" for name in sorted(wanted.keys() ^ live.keys())),
        *(
            f"{name}: {key}"
            for name, entry in wanted.items()
            for key in entry
            if name in live and key not in _TUNABLE and not _holds(live[name].get(key), entry[key])
        ),
    ]


def _holds(live: Any, wanted: Any) -> bool:
    """Equal, but for the fields that the API server fills in."""
    if isinstance(wanted, dict):
        return isinstance(live, dict) and all(_holds(live.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(live or ()) == len(wanted) and all(map(_holds, live or (), wanted))
    return bool(live == wanted)


async def check_katib(found: Installation) -> AsyncIterator[Finding]:
    theirs = await found.api.get(katib_injector.PATH)
    we_cover = KATIB_ENTRY in registration.entries(found.registration)
    if katib_injector.injects(theirs) and we_cover:
        yield failed(
            f"Katib's injector {katib_injector.INJECTOR} is "
            f"{'back' if katib_injector.is_replaced(theirs) else 'registered'}, "
            "and runs on the same pods as trialhook",
            "run `trialhook install` with your options and --replace-katib, or with --no-katib to leave them to Katib",
        )
    elif katib_injector.injects(theirs):
        yield ok("its namespaces are left to its own injector")
    elif katib_injector.is_replaced(theirs) and not we_cover:
        yield failed(
            "its injector was taken out and trialhook does not stand in, so its trials get no collector",
            "run `trialhook install` again, or `trialhook uninstall` to put the injector back",
        )
    elif theirs and we_cover:
        yield ok("trialhook stands in for its injector")


async def check_dry_run(found: Installation) -> AsyncIterator[Finding]:
    trials = []
    if CHECK_ENTRY in registration.entries(found.registration):
        trials.append(dry_run.workload(found.home))
    labels = objects.labels(found.asked_about or {})
    entry = registration.covering(found.registration, labels)
    if found.asked_about and entry and entry["name"] != KATIB_ENTRY:  # which leaves a plain Pod alone
        trials.append(dry_run.workload(found.asked_about["metadata"]["name"], "Pod"))
    for obj in trials:
        verdict = await dry_run.admit(found.api, obj)
        what = f"a {obj['kind']} in {obj['metadata']['namespace']}"
        if verdict.result == "mutated":
            yield ok(f"{what} came back a trial")
        elif verdict.result == "refused":
            yield warning(f"{what} was refused: {verdict.detail}", "if real trials are refused too, do as that says")
        else:
            cause = verdict.detail or "it came back unchanged"
            yield failed(f"{what} did not reach the webhook: {cause}", dry_run.advice(verdict, found.home))
