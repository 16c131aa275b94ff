"""The security levels, the user, and overriding."""

import pytest

from tests.support.objects import container, job, profile
from tests.support.previewing import namespace, preview
from tests.support.registry import registry
from webhook.errors import Denial

SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}
UNCONFINED = {"seccompProfile": {"type": "Unconfined"}}
HARDENED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}} | SECCOMP
RESTRICTED = HARDENED | {"runAsNonRoot": True}
STRICT = {"level": "restricted", "runAsUser": 1000}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    with registry(tmp_path_factory.mktemp("registry")) as started:
        yield started


def secured(written, pod=None, env=None, image="registry.invalid/fit:3", **security):
    workload = job(container(image=image, securityContext=written), securityContext=pod or {})
    result = preview(workload, profile(security=security), env=env)
    result.context = result.container.get("securityContext")
    return result


@pytest.mark.parametrize(
    ("security", "expected"), [({"level": "none"}, None), ({}, HARDENED), (STRICT, RESTRICTED)], ids=str
)
def test_a_level_covers_every_container(security, expected):
    workload = job(container(), container(name="logs"), initContainers=[container(name="setup")])
    spec = preview(workload, profile(security=security)).spec
    assert [each.get("securityContext") for each in spec["containers"] + spec["initContainers"]] == [expected] * 3


@pytest.mark.parametrize(
    "written",
    [{"runAsUser": 0}, {"allowPrivilegeEscalation": True}, {"capabilities": {"drop": ["NET_RAW"]}}, UNCONFINED],
    ids=str,
)
def test_a_security_context_of_the_users_does_not_switch_the_rest_off(written):
    assert secured(written).context == HARDENED | written


@pytest.mark.parametrize(
    "written",
    [{"privileged": True}, {"capabilities": {"add": ["SYS_ADMIN"]}}, {"capabilities": {"add": ["CAP_SYS_ADMIN"]}}],
)
def test_a_privileged_container_is_left_alone(written):
    assert secured(written).context == written
    result = secured(written, **STRICT)
    assert result.context == written
    assert ["falls short of level restricted" in warning for warning in result.warnings] == [True]


def test_a_seccomp_profile_on_the_pod_or_in_an_annotation_stands():
    assert "seccompProfile" not in secured({}, pod=UNCONFINED).context
    for key in ("container.seccomp.security.alpha.kubernetes.io/train", "seccomp.security.alpha.kubernetes.io/pod"):
        context = preview(job(annotations={key: "unconfined"})).container["securityContext"]
        assert ("seccompProfile" in context) == key.endswith("/pod")  # which no kubelet reads, nor holds against ours


def test_a_windows_pod_gets_none_of_it():
    result = preview(job(os={"name": "windows"}), profile(security=STRICT))
    assert "securityContext" not in result.spec | result.container


def test_the_user_and_groups_fill_gaps():
    result = secured({"runAsGroup": 7}, pod={"runAsUser": 5}, runAsUser=1000, runAsGroup=1000, fsGroup=0)
    assert result.spec["securityContext"] == {"runAsUser": 5, "runAsGroup": 1000, "fsGroup": 0}
    assert (result.context["runAsGroup"], result.warnings) == (7, [])


def test_root_is_no_default_where_it_is_forbidden():
    root = profile(security={"runAsUser": 0})
    for rest in (
        [job(container(securityContext={"runAsNonRoot": True}))],
        [job(metadata={"namespace": "locked"}), namespace("locked", "restricted")],
    ):
        assert "runAsUser" not in preview(*rest, root).spec.get("securityContext", ())


def test_restricted_adds_to_the_dropped_capabilities_and_warns_of_what_it_cannot_mend():
    assert secured({"capabilities": {"drop": ["NET_RAW"]}}, **STRICT).context["capabilities"]["drop"] == [
        "NET_RAW",
        "ALL",
    ]
    for written in (
        {"runAsUser": 0},
        {"capabilities": {"add": ["NET_ADMIN"], "drop": ["ALL"]}},
        {"appArmorProfile": {"type": "Unconfined"}},
        {"seLinuxOptions": {"type": "spc_t"}},
        UNCONFINED,
    ):
        result = secured(written, **STRICT)
        assert written.items() <= result.context.items()
        assert ["falls short of level restricted" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(("name", "warnings"), [("kernel.msgmax", 1), ("net.ipv4.tcp_keepalive_time", 0)])
def test_restricted_warns_of_an_unsafe_sysctl_alone(name, warnings):
    result = secured({}, pod={"sysctls": [{"name": name, "value": "1"}], "seLinuxOptions": {"level": "s0"}}, **STRICT)
    assert ["securityContext.sysctls: stays as written" in each for each in result.warnings] == [True] * warnings


def test_override_replaces_each_weaker_setting_with_a_warning():
    weak = {"runAsUser": 0, "runAsNonRoot": False} | UNCONFINED
    privileged = {"privileged": True, "allowPrivilegeEscalation": True, "capabilities": {"add": ["SYS_ADMIN"]}}
    result = secured(weak | privileged, pod=weak, override=True, **STRICT)
    assert result.spec["securityContext"] == {"runAsUser": 1000}
    assert result.context == RESTRICTED | {"runAsUser": 1000, "capabilities": {"add": [], "drop": ["ALL"]}}
    assert ["overridden by TrialProfile team" in warning for warning in result.warnings] == [True] * 9


def test_override_leaves_a_meshs_containers_their_users():
    proxy = container(name="istio-proxy", securityContext={"runAsUser": 1337})
    setup = container(name="istio-init", securityContext={"runAsUser": 0, "capabilities": {"add": ["NET_ADMIN"]}})
    spec = preview(job(container(), proxy, initContainers=[setup]), profile(security=STRICT | {"override": True})).spec
    assert spec["containers"][1]["securityContext"]["runAsUser"] == 1337
    assert spec["initContainers"][0]["securityContext"]["runAsUser"] == 0
    assert spec["initContainers"][0]["securityContext"]["capabilities"]["add"] == ["NET_ADMIN"]


def test_restricted_takes_the_images_own_user(images):
    image = images.push("numeric:1", entrypoint=["fit"], user="1000:0")
    assert secured({}, env=images.env, image=image, level="restricted").context == RESTRICTED
    root = {"runAsUser": 0}
    result = secured(root, pod=root, env=images.env, image=image, level="restricted", override=True)
    assert (result.context, result.spec["securityContext"]) == (RESTRICTED, {})


@pytest.mark.parametrize(("user", "who"), [("", "root"), ("0:0", "root"), ("root", "root"), ("jovyan", "'jovyan'")])
def test_restricted_refuses_an_image_that_could_not_start_unless_a_user_is_given(images, user, who):
    image = images.push("named:1", entrypoint=["fit"], user=user)
    with pytest.raises(Denial, match=rf"containers\[0\].image: it runs as {who}.*set securityContext.runAsUser"):
        secured({}, env=images.env, image=image, level="restricted")
    assert secured({"runAsUser": 5}, image=image, level="restricted").context["runAsNonRoot"]


def test_another_profiles_root_user_does_not_hide_the_images(images):
    workload = job(container(image=images.push("root:1", entrypoint=["fit"])))
    profiles = profile("a", security={"runAsUser": 0}), profile("b", security={"level": "restricted"})
    with pytest.raises(Denial, match="it runs as root"):
        preview(workload, *profiles, env=images.env)
