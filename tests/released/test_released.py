"""Today's code opens what each release stored, and still offers all that it offered."""

import asyncio
import copy
import json
from pathlib import Path

import click
import pytest

from tests.outcomes.leaderboard.namespace import Namespace
from tests.pod.collector.pod import Pod
from tests.support import previewing
from tests.support.apiserver import api_server
from tests.support.certificates import SECRET, Store
from tests.support.objects import job, owned_by, pod_from, pod_of
from tests.support.profiles import spec_fields
from tests.support.registry import mirrored_fit_image
from tests.support.server import serve
from webhook import cli
from webhook.admission.certificates.shared import SharedCertificate, pair_in
from webhook.contract.wrapper import COLLECTOR_COMMAND, STUB

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
WORKLOADS = [path for release in RELEASES for path in sorted(release.glob("workloads/*.json"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def each_release_with(file):
    return pytest.mark.parametrize(
        "release", [each for each in RELEASES if (each / file).exists()], ids=lambda path: path.name
    )


def each_workload(kind=None):
    paths = [path for path in WORKLOADS if kind in (None, load(path)["written"]["kind"])]
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parts[-3]}-{path.stem}")


def load(path):
    return json.loads(path.read_text())


def lost(released, today, path=""):
    """The first place where `today` lacks something of `released`. It may hold more, but lists keep their order."""
    if isinstance(released, dict) and isinstance(today, dict):
        return next(filter(None, (lost(each, today.get(key), f"{path}.{key}") for key, each in released.items())), None)
    if isinstance(released, list) and isinstance(today, list):
        rest = iter(today)
        gone = (index for index, item in enumerate(released) if all(lost(item, other, path) for other in rest))
        return next((f"{path}[{index}]" for index in gone), None)
    return None if released == today else path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    with mirrored_fit_image(tmp_path_factory.mktemp("registry")) as registries:
        yield ["-n", "research", "--registries", registries]


@each_workload()
def test_the_file_can_be_applied_again_over_the_stored_workload(path, server):
    case = load(path)
    assert server.admit(case["written"], operation="UPDATE", oldObject=case["stored"]).object == case["stored"]


@each_workload("Job")
def test_a_stored_jobs_next_pod_keeps_its_wrapper_and_its_collector(path, flags):
    case = load(path)
    case["stored"]["metadata"]["uid"] = "uid-of-the-job"
    template = pod_of(case["stored"])
    metadata = template["metadata"] | {"name": "next"} | owned_by(case["stored"])
    if case["stored"]["spec"].get("completionMode") == "Indexed":
        for part in ("labels", "annotations"):
            metadata[part] = metadata.get(part, {}) | {"batch.kubernetes.io/job-completion-index": "0"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    admitted = previewing.once(pod, case["stored"], *case["cluster"], flags=[*flags, "--image=trialhook:next"])
    assert lost(template["spec"], admitted.spec) is None
    assert [each.get("command") for each in admitted.spec["containers"]] == [
        each.get("command") for each in template["spec"]["containers"]
    ]


@each_workload()
def test_the_same_input_still_gets_all_that_it_got(path, flags):
    case = load(path)
    image = f"--image=registry.invalid/trialhook:{path.parts[-3]}"
    today = previewing.once(case["written"], *case["cluster"], flags=[*flags, image]).object
    if today["kind"] == "Job" and "KATIB_TRIAL_NAME" in json.dumps(today):  # its Pods get Katib's collector
        made = previewing.once(pod_from(today), today, *case["cluster"], flags=[*flags, image])
        pod_of(today)["spec"] = made.spec
    expected = copy.deepcopy(case["stored"])
    del pod_of(expected)["metadata"]["annotations"]["trialhook.dev/original"]
    for container in pod_of(expected)["spec"]["containers"]:  # the script itself may improve
        container["command"] = [word for word in container.get("command", []) if "_th_dir" not in word] or None
    if not any("resources" in each for each in pod_of(today)["spec"]["containers"]):  # a BestEffort pod stays one
        for container in pod_of(expected)["spec"].get("initContainers", ()):
            container.pop("resources", None)
    if expected["kind"] == "Job" or "ownerReferences" in expected["metadata"]:  # a trial's pods share one run id
        expected = json.loads(json.dumps(expected).replace('{"fieldPath": "metadata.uid"}', "{}"))
    if "trialhook-seed" in json.dumps(today):  # it takes a share of the termination messages, and the shell early
        collector, *shell = pod_of(expected)["spec"]["initContainers"]
        collector["env"] = [each for each in collector["env"] if each["name"] != "TRIALHOOK_RESULT_BYTES"]
        pod_of(expected)["spec"]["initContainers"] = [*shell, collector]
    assert lost(expected, today) is None


@each_release
def test_the_collectors_arguments_give_the_same_result(release, tmp_path):
    for name, run in load(release / "collector.json").items():
        pod = Pod(tmp_path / name)
        try:
            pod.print(run["log"])
            pod.start(*(f"--path={pod.volume}/output.log" if "--path" in arg else arg for arg in run["args"]))
            pod.wait(lambda result: result["metrics"])
            for metric in run["result"]["metrics"].values():
                metric.pop("bests", None)
                if metric["count"] > len(metric["curve"]):  # which points a long curve keeps is not promised
                    metric |= {"curve": [], "steps": []}
            assert lost(run["result"], pod.finish(run["result"]["exitCode"])) is None, name
        finally:
            pod.kill()


@each_release
def test_results_shows_all_that_it_showed_of_the_stored_pods(release, tmp_path):
    stored = load(release / "results.json")
    with api_server(tmp_path) as api:
        namespace = Namespace(api)
        for pod in stored["pods"]:
            api.put(pod)
        trials, header = namespace.trials(), namespace.results("-o", "csv").stdout.splitlines()[0]
    for trial in stored["json"]["trials"]:
        assert lost(trial | {"notes": []}, trials[trial["name"]]) is None
    assert lost(stored["csv"].splitlines()[0].split(","), header.split(",")) is None


@each_release_with("trial-results.json")
def test_results_shows_all_that_it_showed_of_the_stored_trial_results(release, tmp_path):
    stored = load(release / "trial-results.json")
    with api_server(tmp_path) as api:
        for result in stored["objects"]:
            api.put(result)
        namespace = Namespace(api)
        trials, header = namespace.trials(), namespace.results("-o", "csv").stdout.splitlines()[0]
    assert len(trials) == len(stored["objects"])
    for trial in stored["json"]["trials"]:
        assert lost(trial, trials[trial["name"]]) is None
    assert set(stored["csv"].splitlines()[0].split(",")) <= set(header.split(","))


@each_release_with("live-sweep.json")
def test_results_shows_a_live_sweep_as_it_did(release, tmp_path):
    stored = load(release / "live-sweep.json")
    with api_server(tmp_path) as api:
        namespace = Namespace(api)
        namespace.logs |= stored["logs"]
        for obj in (stored["job"], *stored["pods"], *stored["results"]):
            api.put(obj)
        trials = namespace.trials()
    assert trials.keys() == {trial["name"] for trial in stored["json"]["trials"]}
    for trial in stored["json"]["trials"]:
        del trial["parameters"]["#script"]  # a live trial shows only its hash
        by_the_clock = ("seconds", "reason", "notes") if trial["state"] == "Running" else ()
        assert lost({key: trial[key] for key in trial if key not in by_the_clock}, trials[trial["name"]]) is None


@each_release_with("live-sweep.json")
def test_a_live_sweeps_next_pod_gets_its_point_and_keeps_its_wrapper(release):
    job = load(release / "live-sweep.json")["job"]
    admitted = previewing.once(pod_from(job, 2), job, flags=["--image=trialhook:next"])
    assert (admitted.pod["metadata"]["labels"]["trialhook.dev/trial"], admitted.env["LR"]) == ("live-2", "3")
    assert lost(pod_of(job)["spec"], admitted.spec) is None


@pytest.mark.parametrize("name", ["job-with-a-stop-rule", "job-from-image", "sweep-with-metrics", "profile-everything"])
def test_a_copy_of_a_workload_with_fingerprints_comes_out_as_its_manifest_would(name, flags):
    case = load(Path(__file__).with_name("b0c704c") / f"workloads/{name}.json")
    results = []
    for workload in (case["written"], case["stored"]):
        workload["metadata"]["name"] = "again"
        results.append(previewing.once(workload, *case["cluster"], flags=[*flags, "--image=trialhook:next"]).object)
        del pod_of(results[-1])["metadata"]["annotations"]["trialhook.dev/original"]
    assert results[0] == results[1]


@each_release_with("secret.json")
def test_a_replica_serves_the_stored_certificate_and_leaves_it_alone(release):
    store, secret = Store(), load(release / "secret.json")
    store.objects[SECRET] = copy.deepcopy(secret)
    assert asyncio.run(SharedCertificate(store, "ops").round()) == pair_in(secret)
    assert (store.objects[SECRET], store.bundles()) == (secret, [pair_in(secret).ca] * 2)


@each_release
def test_each_command_keeps_its_flags_with_their_variables_and_choices(release):
    for name, flags in load(release / "surface.json")["commands"].items():
        today = {
            flag: {"variable": option.envvar, "choices": list(getattr(option.type, "choices", ()))}
            for option in cli._trialhook.get_command(None, name).params
            if isinstance(option, click.Option)
            for flag in option.opts
        }
        assert lost(flags, today, name) is None


@each_release
def test_each_label_and_annotation_is_still_known(release, server):
    surface = load(release / "surface.json")
    for part in ("labels", "annotations"):
        for key, values in surface[part].items():
            for value in values:
                verdict = server.admit(job(**{part: {key: value}}, securityContext={"runAsUser": 1000}))
                assert verdict.allowed, verdict.message
                assert not [warning for warning in verdict.warnings if "ignored" in warning]


@each_release
def test_each_route_and_series_is_still_served(release, server):
    surface = load(release / "surface.json")
    assert {server.request("GET", route)[0] for route in surface["routes"]["GET"]} == {200}
    assert all(server.admit(job(), route).allowed for route in surface["routes"]["POST"])
    exposed = server.request("GET", "/metrics")[1]
    assert [name for name in surface["series"] if f"# TYPE {name} " not in exposed] == []


@each_release
def test_a_profile_keeps_each_field_and_choice(release):
    today = {path: schema.get("items", schema).get("enum", []) for path, schema in spec_fields().items()}
    assert lost(load(release / "profile-fields.json"), today | {"spec": []}) is None


def test_a_wrapper_and_its_collector_are_upgraded_together(flags):
    stored = load(RELEASES[0] / "workloads/job-with-a-stop-rule.json")["stored"]
    pod_of(stored)["spec"]["containers"][0]["command"][2] = "an older script"
    pod_of(stored)["metadata"]["annotations"]["trialhook.dev/metrics"] = "f1"
    spec = previewing.once(stored, flags=[*flags, "--image=trialhook:next"]).spec
    assert (spec["containers"][0]["command"][2], spec["initContainers"][0]["image"]) == (STUB, "trialhook:next")
    assert tuple(spec["initContainers"][0]["command"]) == COLLECTOR_COMMAND  # which brings that image's own script
