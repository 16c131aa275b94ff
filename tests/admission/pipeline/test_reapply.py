"""The UPDATE hook's decisions; tests/cluster/test_reapply.py has the real clients."""

import copy

import pytest

from tests.support.objects import container, job, pod, pod_of
from tests.support.server import serve

ORIGINAL = "trialhook.dev/original"
METRICS = {"trialhook.dev/metrics": "loss"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("reapply")) as server:
        yield server


def update(server, stored, edit):
    written = copy.deepcopy(stored)
    edit(pod_of(written))
    verdict = server.admit(written, operation="UPDATE", oldObject=stored)
    assert verdict.allowed
    return written, verdict.object


def set_command(*words):
    return lambda template: template["spec"]["containers"][-1].update(command=list(words))


@pytest.mark.parametrize("make", [job, pod])
def test_a_field_set_back_to_its_original_keeps_its_stored_value(server, make):
    stored = server.admit(make(annotations=METRICS)).object
    assert update(server, stored, set_command("python", "fit.py"))[1] == stored


@pytest.mark.parametrize(
    "edit",
    [
        set_command("python", "other.py"),
        lambda template: template["spec"]["containers"][0].pop("command"),
        lambda template: template["spec"]["containers"][0].update(image="other"),
        lambda template: template["spec"]["containers"][0]["env"].append({"name": "NEW"}),
    ],
)
def test_a_real_edit_is_left_for_the_api_server_to_judge(server, edit):
    written, result = update(server, server.admit(job(annotations=METRICS)).object, edit)
    assert result == written


def test_a_container_is_found_although_a_mesh_has_put_its_own_first(server):
    stored = server.admit(pod(annotations=METRICS)).object
    stored["spec"]["containers"].insert(0, container(name="istio-proxy"))
    stored = server.admit(stored).object
    assert update(server, stored, set_command("python", "fit.py"))[1] == stored


def test_a_copy_of_a_trial_that_is_changed_further_can_be_applied_again(server):
    copied = server.admit(job(annotations=METRICS)).object
    pod_of(copied)["metadata"]["annotations"]["trialhook.dev/metrics"] = "f1"
    stored = server.admit(copied).object
    assert stored != copied
    assert server.admit(copied, operation="UPDATE", oldObject=stored).object == stored


def test_the_record_holds_no_value(server):
    stored = server.admit(pod(container(env=[{"name": "TOKEN", "value": "hunter2"}]))).object
    assert "hunter2" not in stored["metadata"]["annotations"][ORIGINAL]


def test_version_1_of_the_record_is_read(server):
    """Live Jobs carry this text, so it must never be edited to pass."""
    record = '{"v":1,"pod":{"spec":{"containers":{"train":{"command":"5b9bff56dde7","workingDir":"-"}}}}}'
    stored = job(container(command=["wrapped"], workingDir="/code"), annotations={ORIGINAL: record})
    assert server.admit(job(), operation="UPDATE", oldObject=stored).object == stored


@pytest.mark.parametrize("record", ["", "{", "[]", '{"v":2}', '{"v":1,"pod":{"spec":7}}', '{"v":1,"pod":"-"}'])
def test_a_record_that_is_not_ours_restores_nothing_and_is_replaced_on_create(server, record):
    stored = pod(annotations=METRICS | {ORIGINAL: record})
    written, result = update(server, stored, set_command("other"))
    assert result == written
    created = server.admit(stored).object
    assert update(server, created, set_command("python", "fit.py"))[1] == created


def test_the_record_is_left_out_where_it_would_make_the_annotations_too_large(server):
    mutated = server.admit(pod(annotations={"note": "x" * (256 * 1024 - 10)})).object
    assert list(mutated["metadata"]["annotations"]) == ["note"]
