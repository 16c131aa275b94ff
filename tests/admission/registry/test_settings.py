import json
import re

import pytest

from tests.support.cli import ROOT
from webhook.admission.registry import RegistrySettings, load_settings, reference
from webhook.errors import BadInput

PROVIDER = {
    "name": "login",
    "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
    "matchImages": ["*.r.io"],
    "defaultCacheDuration": "1m",
}


def mistake(folder, text):
    (folder / "registries.yaml").write_text(text)
    with pytest.raises(BadInput) as refused:
        load_settings(str(folder / "registries.yaml"))
    assert str(folder) in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[]", "the document: must be a map"),
        ("images: {}\n---\nimages: {}", "holds 2 YAML documents"),
        ("registies: {}", "registies: unknown field (did you mean registries?)"),
        ("registries: [r.io]", "registries: must be a map"),
        ("registries: {'https://r.io': {}}", "registries['https://r.io']: must be named host[:port]"),
        ("registries: {docker.io: {}, index.docker.io: {}}", "names the same registry as an earlier entry"),
        ("registries: {r.io: {plainHttp: true}}", "plainHttp: unknown field (did you mean plainHTTP?)"),
        ("registries: {r.io: {plainHTTP: 'true'}}", "registries['r.io'].plainHTTP: must be true or false"),
        ("registries: {r.io: {mirrors: m.io}}", "mirrors: must be a list"),
        ("registries: {r.io: {mirrors: ['http://m.io']}}", "mirrors[0]: must be host[:port][/path], with no scheme"),
        ("registries: {r.io: {fallback: false}}", "fallback: is false, which leaves nothing to ask"),
        ("registries: {r.io: {allowAddresses: [10.0.0.1/8]}}", "allowAddresses[0]: must be an address, or a range"),
        ("registries: {r.io: {ca: absent.crt}}", "ca: cannot be read: No such file"),
        ("registries: {r.io: {ca: registries.yaml}}", "ca: holds no valid PEM certificate"),
        ('registries: {r.io: {ca: "a\\0"}}', "ca: must not hold a NUL"),
        ("images: {Fit: {cmd: [a]}}", "images.Fit: must be named after an image"),
        ("images: {fit: {}}", "images.fit: says nothing"),
        ("images: {fit: {cmd: python fit.py}}", "images.fit.cmd: must be a list"),
        (
            "images: {fit: {cmd: [sleep, 1]}}",
            "images.fit.cmd[1]: must be text, but YAML reads it as a number; put it in quotes",
        ),
        ("images: {fit: {cmd: [a]}, docker.io/library/fit: {cmd: [b]}}", "names the same image"),
        ("credentialProviders: [{config: a, binDir: b}]", "credentialProviders[0].namespaces: is required"),
        ("credentialProviders: [{namespaces: []}]", "credentialProviders[0].namespaces: must not be empty"),
        ("credentialProviders: [{namespaces: [team-*]}]", "namespaces[0]: must be the name of a namespace"),
        ("credentialProviders: [{namespaces: [a], config: a}]", "credentialProviders[0].binDir: is required"),
        ("credentialProviders: [{namespaces: [a], config: a, binDir: b}]", "a cannot be read: No such file"),
    ],
)
def test_a_mistake_names_its_file_its_field_and_the_fix(tmp_path, text, expected):
    assert expected in mistake(tmp_path, text)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": "absent"}, "providers[0].name: must name an executable file"),
        ({"name": "/bin/sh"}, "providers[0].name: must name an executable file"),
        ({"apiVersion": "v1"}, "apiVersion: must be 'credentialprovider.kubelet.k8s.io/v1', "),
        ({"matchImages": []}, "matchImages: must not be empty"),
        ({"defaultCacheDuration": "1 day"}, "defaultCacheDuration: must be a duration"),
        ({"tokenAttributes": {"requireServiceAccount": True}}, "requireServiceAccount: must be false"),
    ],
)
def test_a_provider_that_could_not_work_is_refused_at_the_start(tmp_path, change, expected):
    (tmp_path / "login").touch(0o755)
    config = {"kind": "CredentialProviderConfig", "providers": [PROVIDER | change]}
    (tmp_path / "kubelet.json").write_text(json.dumps(config))
    assert expected in mistake(tmp_path, "credentialProviders: [{config: kubelet.json, binDir: ., namespaces: ['*']}]")


def test_an_empty_file_changes_nothing(tmp_path):
    (tmp_path / "registries.yaml").write_text("# later\n")
    assert load_settings(str(tmp_path / "registries.yaml")) == RegistrySettings()


def test_a_null_is_left_out_and_the_kubelets_other_fields_are_ignored(tmp_path):
    (tmp_path / "login").touch(0o755)
    provider = PROVIDER | {"args": None, "env": [{"name": "A", "value": None, "new": 1}], "tokenAttributes": {"new": 1}}
    (tmp_path / "k").write_text(json.dumps({"kind": "CredentialProviderConfig", "new": 1, "providers": [provider]}))
    (tmp_path / "registries.yaml").write_text(
        "registries: {r.io: null, 5000: {ca: null, fallback: null}}\n"
        "images: {fit: {cmd: null, user: 0}}\n"
        "credentialProviders: [{config: k, binDir: ., namespaces: [a]}]"
    )
    settings = load_settings(str(tmp_path / "registries.yaml"))
    assert settings.hosts == dict.fromkeys(["r.io", "5000"], settings.host("other.io"))
    assert settings.given(reference.parse("fit")).user == "0"
    assert settings.providers[0].env == {"A": ""}


def test_the_example_loads():
    settings = load_settings(str(ROOT / "examples/registries.yaml"))
    assert settings.host("index.docker.io").mirrors
    assert settings.given(reference.parse("trainer:dev")).entrypoint


def test_the_files_in_the_manual_load(tmp_path, certificate):
    """Each YAML block that opens with its file's name is written there, and each --registries file is then read."""
    blocks = re.findall(r"```yaml\n# (\S+)\n(.*?)```", (ROOT / "docs/registries.md").read_text(), re.DOTALL)
    (tmp_path / "harbor-ca.crt").write_bytes((certificate / "tls.crt").read_bytes())
    for program in re.findall(r"- name: (\S+)", dict(blocks)["credential-providers.yaml"]):
        (tmp_path / program).touch(0o755)
    (tmp_path / "credential-providers.yaml").write_text(dict(blocks)["credential-providers.yaml"])
    providers = 0
    for text in [text for name, text in blocks if name == "registries.yaml"]:
        (tmp_path / "registries.yaml").write_text(text.replace("/opt/credential-providers", str(tmp_path)))
        providers += len(load_settings(str(tmp_path / "registries.yaml")).providers)
    assert providers == 3
