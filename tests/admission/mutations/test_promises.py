"""What the user wrote wins, and twice is once, for seeded pairs. tests/cluster asks the API server about the same."""

import pytest

from tests.support import pairs
from tests.support.objects import pod_of
from tests.support.previewing import namespace, once
from tests.support.registry import registry
from webhook.contract.wrapper import wrapper_length
from webhook.kube import names, quantities

SEEDS = range(400)
UNSET = {"backoffLimit": 6, "serviceAccountName": "default", "imagePullPolicy": "IfNotPresent"}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """(pair, its workload after one pass, after two), by seed. Odd seeds are in a restricted namespace."""
    with registry(tmp_path_factory.mktemp("registry")) as images:
        image = images.push("fit:1", entrypoint=["fit"], user="1000")
        drawn = {seed: pairs.draw(seed, image, restricted=seed % 2) for seed in SEEDS}
        drawn = {seed: pair for seed, pair in drawn.items() if not pair.is_forbidden}
        for seed, pair in drawn.items():
            pair.workload["metadata"]["namespace"] = f"ns{seed}"
        rest = [namespace(f"ns{seed}", "restricted") for seed in drawn if seed % 2]
        rest += [each for pair in drawn.values() for each in pair.profiles]
        first = once(*(pair.workload for pair in drawn.values()), *rest, env=images.env).items
        second = once(*first, env=images.env).items
    assert len(drawn) > 300
    return {seed: (pair, first[index], second[index]) for index, (seed, pair) in enumerate(drawn.items())}


def containers(workload):
    spec = pod_of(workload)["spec"]
    return spec.get("initContainers", []) + spec["containers"]


def survives(written, result, key=None):
    """Whether all that was written is still there, lists in their order."""
    if isinstance(written, dict):
        return all(name in result and survives(value, result[name], name) for name, value in written.items())
    if key == "command":
        return result[wrapper_length(result) :] == written
    if key == "args":
        return result == written
    if isinstance(written, list):
        remaining = iter(result)
        return all(any(survives(item, candidate) for candidate in remaining) for item in written)
    return written == result or UNSET.get(key) == written or (key == "image" and result.startswith(f"{written}@"))


def without_security(value):
    if isinstance(value, dict):
        return {key: without_security(each) for key, each in value.items() if key != "securityContext"}
    return [without_security(each) for each in value] if isinstance(value, list) else value


def test_a_second_pass_changes_nothing(outcomes):
    for seed, (pair, first, second) in outcomes.items():
        assert first != pair.workload, seed
        assert second == first, seed


def test_what_the_user_wrote_stays_unless_a_profile_overrides_security(outcomes):
    for seed, (pair, first, _) in outcomes.items():
        written = without_security(pair.workload) if pair.sets("security", "override") else pair.workload
        assert survives(written, first), seed


def test_the_result_is_a_valid_pod(outcomes):
    for seed, (_, first, _) in outcomes.items():
        volumes = [volume["name"] for volume in pod_of(first)["spec"].get("volumes", ())]
        assert len(set(volumes)) == len(volumes), seed
        assert all(map(names.is_label_value, pod_of(first)["metadata"]["labels"].values())), seed
        for container in containers(first):
            mounts = container.get("volumeMounts", [])
            assert {mount["name"] for mount in mounts} <= set(volumes), seed
            for keys in ([each["mountPath"] for each in mounts], [each["name"] for each in container.get("env", ())]):
                assert len(set(keys)) == len(keys), seed
            context = container["securityContext"]
            if context.get("privileged") or "CAP_SYS_ADMIN" in context.get("capabilities", {}).get("add", ()):
                assert context.get("allowPrivilegeEscalation") is not False, seed


def test_requests_fit_their_limits(outcomes):
    for seed, (_, first, _) in outcomes.items():
        for resources in (each.get("resources", {}) for each in containers(first)):
            limits = resources.get("limits", {})
            for name, request in resources.get("requests", {}).items():
                if name in ("cpu", "memory"):
                    assert quantities.parse(request) <= quantities.parse(limits.get(name, request)), seed
                else:
                    assert request == limits[name], seed
            if "hugepages-2Mi" in limits:
                assert {"cpu", "memory"} & {*limits, *resources.get("requests", ())}, seed


def test_a_pod_that_passed_the_restricted_level_still_does(outcomes):
    for seed, (_, first, _) in outcomes.items():
        if seed % 2:
            spec = pod_of(first)["spec"]
            assert not any({"hostPath", "nfs"} & volume.keys() for volume in spec.get("volumes", ())), seed
            assert spec["securityContext"].get("runAsUser") != 0, seed
            for context in (spec["securityContext"] | each["securityContext"] for each in containers(first)):
                assert (context["runAsNonRoot"], context["allowPrivilegeEscalation"]) == (True, False), seed
                assert (context["capabilities"]["drop"], context["seccompProfile"]["type"]) == (
                    ["ALL"],
                    "RuntimeDefault",
                )
                assert context.get("runAsUser") != 0, seed
