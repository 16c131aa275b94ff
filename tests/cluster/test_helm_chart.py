"""What the chart renders, held against kustomize and `install`. Nothing here is installed."""

import re

import pytest
import yaml

from tests.cluster.support import helm, installation, kube, lab
from tests.cluster.support.kustomize import build
from tests.support.cli import ROOT
from webhook import __version__
from webhook.cli import install

IMAGE = "registry.example/hook:7"
DEFAULTS = yaml.safe_load((helm.CHART / "values.yaml").read_text())
HELMS_OWN_FLAGS = {"--namespace", "--kubeconfig", "--context", "--dry-run", "--unset"}
# In an order in which kustomize can apply them all.
COMPONENTS = {
    "cluster-pull-secrets": {"clusterPullSecrets": True},
    "no-jobs": {"noJobs": True},
    "no-opt-out": {"noOptOut": True},
    "no-katib": {"noKatib": True},
    "no-controller": {"noController": True},
    "cert-manager": {"certManager": {"enabled": True}},
    "monitoring": {"monitoring": {"enabled": True}},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """The packaged chart, which has none of the checkout around it."""
    folder = tmp_path_factory.mktemp("chart")
    helm.run("package", helm.CHART, "--destination", folder)
    return folder / f"trialhook-{__version__}.tgz"


def by_name(text):
    return comparable(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


def comparable(objects):
    """Less the Namespace, which Helm makes itself, and what each installer needs to keep objects at an uninstall."""
    objects = [obj for obj in objects if obj["kind"] != "Namespace" and obj["metadata"]["name"] != "trialhook-keep"]
    for obj in objects:
        if obj["metadata"].get("annotations", {}).keys() & {"helm.sh/resource-policy", "trialhook.dev/keep"}:
            del obj["metadata"]["annotations"]
            obj["metadata"].pop("finalizers", None)
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}


def render(chart, values, *flags, home=helm.HOME):
    return by_name(helm.run("template", chart, *flags, values={"image": IMAGE} | values, home=home).stdout)


def pod_spec(obj):
    return obj["spec"]["template"]["spec"]


def test_it_passes_lint_and_has_the_programs_version(archive):
    helm.run("lint", "--strict", helm.CHART)
    chart = yaml.safe_load(helm.run("show", "chart", archive).stdout)
    assert (chart["version"], chart["appVersion"]) == (__version__, __version__)


def test_every_component_is_compared():
    assert set(COMPONENTS) == {each.name for each in (ROOT / "manifests/components").iterdir()}


@pytest.mark.parametrize(
    "components", [[], *([name] for name in COMPONENTS), list(COMPONENTS)], ids=["base", *COMPONENTS, "all"]
)
def test_it_gives_the_objects_that_kustomize_builds(archive, tmp_path, components):
    # Kustomize's `namespace:` does not reach the two names that cert-manager needs.
    home = "trialhook" if "cert-manager" in components else helm.HOME
    image = {"name": "trialhook", "newName": "registry.example/hook", "newTag": "7"}
    built = comparable(build(tmp_path, components, namespace=home, images=[image]).values())
    values = {key: value for name in components for key, value in COMPONENTS[name].items()}
    assert render(archive, values, "--no-hooks", home=home) == built


def test_everything_follows_a_release_namespace_that_looks_like_a_number(archive):
    values = COMPONENTS["cert-manager"] | COMPONENTS["monitoring"]
    objects = render(archive, values, home="2027")
    assert {obj["metadata"].get("namespace") for obj in objects.values()} == {None, "2027"}
    assert {subject["namespace"] for obj in objects.values() for subject in obj.get("subjects", [])} == {"2027"}
    assert objects["Certificate", "trialhook"]["spec"]["dnsNames"] == ["trialhook.2027.svc"]
    annotations = objects["MutatingWebhookConfiguration", "trialhook"]["metadata"]["annotations"]
    assert annotations == {"cert-manager.io/inject-ca-from": "2027/trialhook"}


def test_every_option_of_install_is_a_value_and_every_value_is_in_the_manual():
    flags = {max(option.opts, key=len) for option in install.command.params} - HELMS_OWN_FLAGS
    names = {re.sub(r"-(\w)", lambda found: found[1].upper(), flag.removeprefix("--")) for flag in flags}
    assert names - set(DEFAULTS) == set()
    manual = (ROOT / "docs/helm.md").read_text()
    assert [name for name in DEFAULTS if not re.search(rf"`{name}[`.]", manual)] == []


def test_the_options_that_are_no_component_do_what_they_do_in_install(archive):
    authority = lab.STATE / "tls.crt"
    flags = ["--collector-image=small:1", "--keep-for=720h", "--keep-most=2000000"]
    flags += [f"--registry-ca={authority}", f"--client-ca={authority}"]
    printed = installation.succeeds("install", "--dry-run", f"--image={IMAGE}", f"--namespace={helm.HOME}", *flags)
    values = {"collectorImage": "small:1", "keepFor": "720h", "keepMost": 2_000_000}
    files = ["--set-file", f"registryCa={authority},clientCa={authority}"]
    assert render(archive, values, "--no-hooks", *files) == by_name(printed)


def test_the_registry_settings_and_katibs_namespace_reach_the_server(archive):
    settings = yaml.safe_load((ROOT / "examples/registries.yaml").read_text())
    objects = render(archive, {"registries": settings, "katibNamespace": "katib"})
    spec = pod_spec(objects["Deployment", "trialhook"])
    files = objects["ConfigMap", spec["volumes"][0]["configMap"]["name"]]["data"]
    assert yaml.safe_load(files["registries.yaml"]) == settings
    container = spec["containers"][0]
    variables = {each["name"]: each.get("value") for each in container["env"]}
    assert variables["TRIALHOOK_REGISTRIES"] == f"{container['volumeMounts'][0]['mountPath']}/registries.yaml"
    assert variables["KATIB_CORE_NAMESPACE"] == "katib"


def test_size_placement_and_pull_secrets_reach_the_pods(archive):
    in_zone = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}
    placement = {
        "tolerations": [{"key": "system", "operator": "Exists"}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [in_zone]}}
        },
        "priorityClassName": "system-cluster-critical",
    }
    spread = [{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]
    resources, proxy = {"limits": {"memory": "1Gi"}}, {"name": "HTTPS_PROXY", "value": "http://proxy.example"}
    own = {"replicas": 5, "resources": resources, "topologySpreadConstraints": spread, "env": [proxy]}
    metadata = {"podLabels": {"team": "ml", "app.kubernetes.io/name": "other"}, "podAnnotations": {"a": "b"}}
    values = {
        "imagePullSecrets": [{"name": "regcred"}],
        "imagePullPolicy": "Always",
        "webhook": placement | own | metadata | {"nodeSelector": {"pool": "system"}},
        "controller": {"nodeSelector": {"pool": "spot"}},
    }
    objects = render(archive, values)
    workloads = {name: obj for (kind, name), obj in objects.items() if kind in ("Deployment", "Job")}
    assert len(workloads) == 5
    for name, obj in workloads.items():
        spec, is_controller = pod_spec(obj), name == "trialhook-controller"
        assert (spec["imagePullSecrets"], spec["containers"][0]["imagePullPolicy"]) == ([{"name": "regcred"}], "Always")
        assert spec["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "spot" if is_controller else "system"}
        assert {key: spec[key] for key in placement if key in spec} == ({} if is_controller else placement)
        kube.create(obj | {"metadata": {"generateName": "chart-"}}, "default", dry_run=True)

    webhook = workloads["trialhook"]
    container = pod_spec(webhook)["containers"][0]
    assert (webhook["spec"]["replicas"], container["resources"], container["env"][-1]) == (5, resources, proxy)
    assert pod_spec(webhook)["topologySpreadConstraints"] == spread
    assert webhook["spec"]["template"]["metadata"] == {
        "labels": {"team": "ml", "app.kubernetes.io/name": "trialhook", "trialhook.dev/secret-path": "true"},
        "annotations": {"a": "b"},
    }


def test_the_monitors_take_their_labels(archive):
    objects = render(archive, {"monitoring": {"enabled": True, "labels": {"release": "a"}}})
    monitors = [obj for obj in objects.values() if obj["apiVersion"].startswith("monitoring.")]
    assert [obj["metadata"]["labels"]["release"] for obj in monitors] == ["a"] * 3


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"image": ""}, "image is not set"),
        ({"noJob": True}, "noJob"),
        ({"webhook": {"replicas": 0}}, "replicas"),
        ({"keepFor": "30d"}, "keepFor"),
        ({"keepFor": "0h"}, "keepFor: it must be above zero"),
        ({"replaceKatib": True, "noKatib": True}, "contradict each other"),
        ({"replaceKatib": True, "katibNamespace": helm.HOME}, "choose another --namespace"),
        ({"namespaces": {"enabled": [helm.HOME]}}, f"never covers {helm.HOME}"),
        ({"namespaces": {"enabled": ["a"], "annotated": ["a"]}}, "a is both enabled and annotated"),
        ({"networkPolicy": {"enabled": True}}, "networkPolicy: the chart has none"),
        ({"registries": {"credentialProviders": [{"config": "ecr.yaml"}]}}, "an image of your own"),
        ({"registries": {"registries": {"a.example": {"ca": "ca.crt"}}}}, "[a.example].ca holds no PEM certificate"),
        ({"clientCa": "-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----"}, "clientCa holds a private key"),
    ],
)
def test_a_mistake_in_the_values_is_named(archive, values, said):
    result = helm.run("template", archive, values={"image": IMAGE} | values, check=False)
    assert (result.returncode, said in result.stderr) == (1, True), result.stderr
