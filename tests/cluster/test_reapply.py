"""Applying a manifest again succeeds and changes nothing, though what is stored is no longer what it says."""

import json

import pytest

from tests.cluster.support import kube, lab
from tests.cluster.support.trainers import METRICS, script
from tests.support.objects import job, pod, pod_of, profile
from tests.support.waiting import until

GPU = {"key": "gpu", "operator": "Exists"}
HELM = ["helm", "upgrade", "--install", "fit"]
TOOLS = {
    "apply": ["kubectl", "apply", "--filename={chart}/templates"],
    "server-side": ["kubectl", "apply", "--server-side", "--filename={chart}/templates"],
    "helm": [*HELM, "{chart}"],
    "helm-client-side": [*HELM, "{chart}", "--server-side=false"],  # as Helm 3 does
}


def blanks(nothing):
    """The keys that we fill, written out with nothing in them, as a chart's template leaves them."""
    in_container = {"env": [], "envFrom": [], "args": [], "volumeMounts": [], "securityContext": {}, "resources": {}}
    in_pod = {"initContainers": [], "volumes": [], "tolerations": [], "nodeSelector": {}, "securityContext": {}}
    in_container, in_pod = ({key: nothing(empty) for key, empty in keys.items()} for keys in (in_container, in_pod))
    # Even without us, a Pod cannot be applied again if `volumes: null` would remove its token.
    return in_container, in_pod | {"automountServiceAccountToken": False}


# Fields of the container, and of the pod.
STYLES = {
    "plain": ({}, {}),
    "empty": blanks(lambda empty: empty),
    "null": blanks(lambda _: None),
    "extended": (
        {
            "command": ["sh", "-c"],
            "args": ["echo $MINE"],
            "env": [{"name": "MINE", "value": "1"}],
            "envFrom": [{"configMapRef": {"name": "mine", "optional": True}}],
            "securityContext": {"capabilities": {"drop": ["NET_RAW"]}},
        },
        {"tolerations": [{"key": "mine", "operator": "Exists"}], "nodeSelector": {"mine": "1"}},
    ),
}


@pytest.fixture
def team(namespace):
    """A namespace whose profile adds to lists and maps. Its pods stay Pending, which is all that these tests need."""
    additions = {
        "tolerations": [GPU],
        "nodeSelector": {"pool": "none"},
        "envFrom": [{"secretRef": {"name": "keys", "optional": True}}],
        "resources": {"requests": {"cpu": "10m"}},
    }
    kube.create(profile(**additions), namespace)

    def is_in_force():
        return "nodeSelector" in kube.create(pod(script()), namespace, dry_run=True)["spec"]

    until(lambda: all(is_in_force() for _ in range(8)))  # on either replica
    return namespace


@pytest.fixture(params=TOOLS)
def apply(request, team, tmp_path):
    """Applies objects to the team's namespace, with each of the tools."""
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: fit, version: 1.0.0}")
    (tmp_path / "templates").mkdir()

    def run(objects, check=True):
        (tmp_path / "templates/all.yaml").write_text("".join(f"---\n{json.dumps(each)}\n" for each in objects))
        return lab.run(*(word.format(chart=tmp_path) for word in TOOLS[request.param]), "-n", team, check=check)

    return run


def workloads(style, kinds=(job, pod), **changes):
    in_container, in_pod = STYLES[style]
    return [kind(script() | in_container | changes, name=style, annotations=METRICS, **in_pod) for kind in kinds]


def stored(objects, namespace):
    """What must not change: each spec, and what we put in the pod's metadata."""
    found = [kube.get(kube.path(each, namespace)) for each in objects]
    ours = [pod_of(each)["metadata"] for each in found]
    return [
        (each["spec"], metadata["labels"], metadata["annotations"]["trialhook.dev/original"])
        for each, metadata in zip(found, ours, strict=True)
    ]


def test_the_same_jobs_and_pods_can_be_applied_again_and_again(team, apply):
    objects = [each for style in STYLES for each in workloads(style)]
    objects += [kind(script(command=None, args=["true"]), name="image", annotations=METRICS) for kind in (job, pod)]
    apply(objects)
    first = stored(objects, team)
    for spec, _, _ in first:
        pod_spec = spec.get("template", {"spec": spec})["spec"]
        assert GPU in pod_spec["tolerations"]
        assert "trialhook" in pod_spec["containers"][0]["command"]

    for _ in range(2):
        apply(objects)
        assert stored(objects, team) == first


@pytest.mark.parametrize(("kind", "refusal"), [(job, "field is immutable"), (pod, "pod updates may not change")])
def test_a_real_edit_of_an_immutable_field_is_refused_by_the_api_server(team, apply, kind, refusal):
    objects = workloads("extended", [kind])
    apply(objects)
    first = stored(objects, team)

    for edit in {"command": ["sh", "-ec"]}, {"env": [{"name": "MINE", "value": "2"}]}, {"workingDir": "/tmp"}:
        result = apply(workloads("extended", [kind], **edit), check=False)

        assert result.returncode != 0, edit
        assert refusal in result.stderr, edit
        assert stored(objects, team) == first


def test_an_edit_that_kubernetes_allows_goes_through(team, apply):
    edited_job, edited_pod = workloads("extended")
    apply([edited_job, edited_pod])
    edited_job["spec"]["suspend"] = True
    edited_pod["spec"]["containers"][0]["image"] = f"{lab.REGISTRY}/pause:1"

    apply([edited_job, edited_pod])

    (job_spec, _, _), (pod_spec, _, _) = stored([edited_job, edited_pod], team)
    assert job_spec["suspend"] is True
    assert pod_spec["containers"][0]["image"] == f"{lab.REGISTRY}/pause:1"
    assert "trialhook" in pod_spec["containers"][0]["command"]
