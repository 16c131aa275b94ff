"""What `install` would apply, and the commands' answers when there is no cluster to be had."""

import json
import socket

import pytest
import yaml

from tests.support import tls
from tests.support.cli import trialhook

IMAGE = "registry.example/ops/trialhook:7"


def rendered(*flags):
    result = trialhook("install", "--image", IMAGE, "--dry-run", *flags, env={"KUBECONFIG": "/nonexistent"})
    assert result.returncode == 0, result.stderr
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in yaml.safe_load_all(result.stdout)}


def entries(objects):
    return {
        each["name"].removesuffix(".trialhook.dev"): each
        for each in objects["MutatingWebhookConfiguration", "trialhook"]["webhooks"]
    }


def container(objects):
    return objects["Deployment", "trialhook"]["spec"]["template"]["spec"]["containers"][0]


@pytest.fixture(scope="module")
def plain():
    return rendered()


def test_the_namespace_comes_first_and_the_registration_last_with_no_certificate_in_between(plain):
    kinds = [kind for kind, _ in plain]
    assert (kinds[0], kinds[-1]) == ("Namespace", "MutatingWebhookConfiguration")
    assert container(plain)["image"] == IMAGE
    assert "Secret" not in kinds
    assert not any("caBundle" in entry["clientConfig"] for entry in entries(plain).values())


def test_the_webhook_writes_only_its_secret_and_its_registration_and_lists_no_secrets(plain):
    bindings = [obj for obj in plain.values() if "roleRef" in obj and obj["subjects"][0]["name"] == "trialhook"]
    bound = [(each["roleRef"]["kind"], each["roleRef"]["name"]) for each in bindings]
    rules = [
        rule for key in [*bound, ("ClusterRole", "trialhook-known-owners")] for rule in plain[key].get("rules", [])
    ]
    writing = [rule for rule in rules if set(rule["verbs"]) - {"get", "list", "watch"}]
    assert [(rule["resources"], rule["resourceNames"]) for rule in writing] == [
        (["secrets"], ["trialhook-tls"]),
        (["mutatingwebhookconfigurations"], ["trialhook"]),
    ]
    assert [rule for rule in rules if "secrets" in rule["resources"]] == writing[:1]
    assert '"*"' not in json.dumps([obj.get("rules") for obj in plain.values()])


def test_another_namespace_replaces_ours_everywhere():
    objects = rendered("--namespace", "ml-platform", "--cluster-pull-secrets")
    assert ("Namespace", "ml-platform") in objects
    assert objects["ClusterRoleBinding", "trialhook-pull-secrets"]["subjects"][0]["namespace"] == "ml-platform"
    assert '"namespace": "trialhook"' not in json.dumps(list(objects.values()))
    for entry in entries(objects).values():
        (by_name,) = (each for each in entry["namespaceSelector"]["matchExpressions"] if "metadata.name" in each["key"])
        assert by_name["values"][0] == "ml-platform"


def test_the_switches_each_take_out_their_own_part(plain):
    objects = rendered("--no-jobs", "--no-opt-out")
    for name in ("trials", "services", "katib"):
        entry, before = entries(objects)[name], entries(plain)[name]
        assert [rule["resources"] for rule in entry["rules"]] == [["pods"]]
        assert entry["matchConditions"] == [
            each for each in before["matchConditions"] if each["name"] != "not-opted-out"
        ]
    assert container(objects)["args"] == [*container(plain)["args"], "--no-jobs", "--no-opt-out"]
    assert set(entries(plain)) - set(entries(rendered("--no-katib"))) == {"mutate.katib", "katib"}


def test_files_reach_the_server_with_their_cas_written_in_and_without_any_key(tmp_path):
    tls.self_signed(tmp_path)
    certificate = (tmp_path / "tls.crt").read_text()
    (tmp_path / "both.pem").write_text((tmp_path / "tls.key").read_text() + certificate)
    (tmp_path / "registries.yaml").write_text("registries: {registry.example: {ca: both.pem}}")
    flags = {"--registries": "registries.yaml", "--registry-ca": "both.pem", "--client-ca": "both.pem"}
    objects = rendered(*(f"{flag}={tmp_path / name}" for flag, name in flags.items()))
    (files,) = (obj["data"] for obj in objects.values() if obj["kind"] == "ConfigMap")
    folder = container(objects)["volumeMounts"][0]["mountPath"]
    given = {e["name"]: files[e["value"].removeprefix(f"{folder}/")] for e in container(objects)["env"] if "value" in e}
    assert given["SSL_CERT_FILE"] == given["TRIALHOOK_CLIENT_CA"] == certificate
    assert yaml.safe_load(given["TRIALHOOK_REGISTRIES"]) == {"registries": {"registry.example": {"ca": certificate}}}


def test_registry_settings_are_read_as_the_server_reads_them(tmp_path):
    (tmp_path / "registries.yaml").write_text("registries: {registry.example: {plainHTTP: true}}", encoding="utf-16")
    objects = rendered(f"--registries={tmp_path / 'registries.yaml'}")
    (files,) = (obj["data"] for obj in objects.values() if obj["kind"] == "ConfigMap")
    assert yaml.safe_load(files["registries.yaml"]) == {"registries": {"registry.example": {"plainHTTP": True}}}


@pytest.fixture
def kubeconfig(tmp_path):
    """Of a cluster whose port is ours, and refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = {
            "current-context": "here",
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}],
            "users": [{"name": "u", "user": {"token": "hunter2"}}],
            "contexts": [{"name": "here", "context": {"cluster": "c", "user": "u"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        yield tmp_path / "config"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (f"install --image {IMAGE} --kubeconfig /nonexistent", 2, "no kubeconfig at /nonexistent"),
        (f"install --image {IMAGE} --context there", 2, "no context 'there'"),
        (f"install --image {IMAGE}", 1, "cannot reach the cluster"),
        ("install --image Trial:Hook:1", 2, "--image 'Trial:Hook:1'"),
        (f"install --image {IMAGE} --replace-katib --no-katib", 2, "contradict"),
        (f"install --image {IMAGE} --keep-for=1h --unset=keep-for", 2, "contradict"),
        (f"install --image {IMAGE} --client-ca {__file__}", 2, "holds no PEM certificate"),
        (f"install --image {IMAGE} --registries /dev/null", 2, "is no regular file"),
        ("uninstall --namespace ../x", 2, "--namespace: '../x' is no namespace's name"),
        ("enable Research", 2, "NAMESPACE: 'Research' is no namespace's name"),
        ("doctor research deployment/x", 2, "write pod/NAME or job/NAME"),
    ],
    ids=lambda value: value if isinstance(value, str) and " --" not in value else "",
)
def test_bad_input_is_one_clear_message(kubeconfig, arguments, code, message):
    result = trialhook(*arguments.split(maxsplit=4), env={"KUBECONFIG": kubeconfig})
    errors = [line for line in result.stderr.splitlines() if not line.startswith("context ")]
    assert (result.returncode, result.stdout, len(errors)) == (code, "", 1), result.stderr
    assert message in result.stderr
    assert "hunter2" not in result.stderr
