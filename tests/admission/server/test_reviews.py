import json
import ssl
import sys

import pytest

from tests.support import tls
from tests.support.cli import trialhook
from tests.support.objects import container, job, manifest, pod, pod_of
from tests.support.server import review, serve
from tests.support.waiting import until

TRIAL = "trialhook.dev/trial"


def logged(server, uid):
    return [line for line in server.log() if line.get("uid") == uid]


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_the_probes_answer(server, path):
    assert server.request("GET", path) == (200, "ok\n")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("", "not JSON"),
        ("{", "not JSON"),
        (b"\xff", "not JSON"),
        ("[" * 5000, "no AdmissionReview"),
        ("[]", "no AdmissionReview"),
        (json.dumps(pod()), "no AdmissionReview"),
        (json.dumps(review(pod()) | {"apiVersion": "admission.k8s.io/v1beta1"}), "admission.k8s.io/v1"),
        (json.dumps(review(pod()) | {"request": None}), "$.request"),
        (json.dumps(review(pod(), uid="")), "$.request.uid"),
        (json.dumps(review(pod(), kind="Pod")), "$.request.kind"),
    ],
)
def test_a_body_that_is_no_review_gets_a_400_with_the_reason(server, body, reason):
    status, text = server.request("POST", "/mutate", body)
    assert status == 400
    assert reason in text


def test_only_post_is_taken(server):
    assert server.request("GET", "/mutate")[0] == 405


@pytest.mark.parametrize(
    ("obj", "request_fields"),
    [
        (manifest("v1", "ConfigMap", "settings"), {}),
        (job() | {"apiVersion": "batch.volcano.sh/v1alpha1"}, {}),
        (pod(), {"operation": "DELETE", "object": None}),
        (pod(), {"operation": "CONNECT"}),
        (pod(), {"subResource": "status"}),
        (pod(), {"operation": "UPDATE", "oldObject": None}),
    ],
)
def test_what_is_not_ours_is_allowed_unchanged(server, obj, request_fields):
    verdict = server.admit(obj, **request_fields)
    assert (verdict.allowed, verdict.patch) == (True, [])


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (manifest("v1", "Pod", "fit"), "spec: is missing"),
        (pod(containers=[]), "spec.containers: is missing or empty"),
        (pod(container(command="python fit.py")), "spec.containers[0].command: must be a list, not a string"),
        (job(container(env=[{"name": "N", "value": 3}])), "containers[0].env[0].value: must be a string"),
        (job(labels={"epochs": 3}), "spec.template.metadata.labels.epochs: must be a string, not a whole number; put"),
        (pod(name=None), "metadata.name: is missing"),
        (pod(annotations={"trialhook.dev/argv": "exakt"}), "(did you mean exact?)"),
        (pod(annotations={"trialhook.dev/metrics": "val=loss"}), "write them like accuracy,loss"),
        (pod(annotations={"trialhook.dev/primary-container": "fit"}), "name one that the pod has there (train)"),
        (pod(container(command=None, image="UPPER"), annotations={"trialhook.dev/metrics": "a"}), "set `command`"),
    ],
)
def test_an_object_that_we_cannot_handle_is_denied_with_the_field_and_the_fix(server, obj, message):
    verdict = server.admit(obj)
    assert not verdict.allowed
    assert message in verdict.message


def test_null_fields_count_as_absent_and_unknown_ones_survive(server):
    obj = pod(container(future=None), volumes=None, future={"a": None})
    obj["metadata"] |= {"labels": None, "creationTimestamp": None}
    obj["spec"]["containers"][0] |= {"env": None, "securityContext": None, "future": None}
    mutated = server.admit(obj).object
    assert mutated["metadata"]["labels"] == {TRIAL: "fit"}
    assert (mutated["spec"]["future"], mutated["spec"]["containers"][0]["future"]) == ({"a": None}, None)


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet", "DaemonSet"])
def test_a_long_running_pod_is_a_trial_only_with_the_label(server, kind):
    owned = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "web", "controller": True}]}
    assert server.admit(pod(metadata=owned)).patch == []
    labelled = server.admit(pod(metadata=owned, labels={TRIAL: "eval"}))
    assert (labelled.object["spec"]["containers"][0]["env"][0]["name"], labelled.warnings) == ("TRIAL_NAME", [])


def test_nameless_objects_get_distinct_names(server):
    obj = pod(name=None, metadata={"generateName": "fit-"})
    names = {server.admit(obj).object["metadata"]["labels"][TRIAL] for _ in range(3)}
    assert [(name[:4], len(name)) for name in names] == [("fit-", 9)] * 3


def test_kubectls_default_container_is_the_primary_one(server):
    annotations = {"kubectl.kubernetes.io/default-container": "main"}
    mutated = server.admit(pod(container(name="wait"), container(name="main"), annotations=annotations)).object
    assert ["env" in each for each in mutated["spec"]["containers"]] == [False, True]


def test_a_sidecar_of_any_name_that_is_put_first_after_us_is_not_taken_for_the_trainer(server):
    mutated = server.admit(pod(annotations={"trialhook.dev/metrics": "loss"})).object
    mutated["spec"]["containers"].insert(0, container(name="agent"))
    agent = server.admit(mutated).object["spec"]["containers"][0]
    assert (agent["command"], "env" in agent) == (["python", "fit.py"], False)


def test_an_empty_trial_label_counts_as_absent(server):
    assert server.admit(pod(labels={TRIAL: ""}), userInfo=None).object["metadata"]["labels"] == {TRIAL: "fit"}


def test_a_pod_for_windows_nodes_is_neither_wrapped_nor_hardened(server):
    verdict = server.admit(
        pod(annotations={"trialhook.dev/metrics": "a"}, nodeSelector={"kubernetes.io/os": "windows"})
    )
    assert verdict.object["spec"]["containers"][0].keys() == {"name", "image", "command", "env"}
    assert "Windows" in verdict.warnings[0]


def test_a_copy_that_asks_for_other_metrics_gets_them(server):
    copy = server.admit(job(annotations={"trialhook.dev/metrics": "loss"})).object
    pod_of(copy)["metadata"]["annotations"]["trialhook.dev/metrics"] = "f1"
    [collector] = pod_of(server.admit(copy).object)["spec"]["initContainers"]
    assert collector["args"] == ["--metrics=f1"]


def test_no_marker_stands_in_for_the_work(server):
    mutated = server.admit(pod(annotations={"trialhook.dev/metrics": "loss"})).object
    forged = pod() | {"metadata": mutated["metadata"]}
    assert server.admit(forged).object["spec"] == mutated["spec"]


def test_warnings_hold_no_control_character(server):
    [warning] = server.admit(pod(annotations={"trialhook.dev/a\n\x1b[2J": ""})).warnings
    assert warning.startswith(r"metadata.annotations[trialhook.dev/a\n\x1b[2J] is ignored")


def test_each_admission_is_one_log_line_without_env_values_and_is_counted(server):
    sample = 'trialhook_admissions_total{outcome="mutated",reason="trial"}'
    before = server.metric(sample)
    obj = job(container(env=[{"name": "TOKEN", "value": "hunter2"}]), name="two\nlines")
    assert server.admit(obj, uid="logged", dryRun=True).patch == server.admit(obj).patch
    [line] = logged(server, "logged")
    assert line.items() >= {"kind": "Job", "name": "two\nlines", "outcome": "mutated", "dry_run": True}.items()
    assert "hunter2" not in (server.folder / "serve.log").read_text()
    assert server.metric(sample) == before + 2


BROKEN = """
import runpy, sys, webhook.admission.mutations
def fail(workload, trial):
    raise ValueError(workload.spec["containers"][0]["env"][-1]["value"])
    yield
webhook.admission.mutations.AFTER_LOOK_UP += (fail,)
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_an_internal_error_is_a_denial_with_a_reference_into_the_log(tmp_path):
    with serve(tmp_path, prefix=[sys.executable, "-c", BROKEN]) as server:
        verdict = server.admit(pod(container(env=[{"name": "TOKEN", "value": "hunter2"}])), uid="broken")
        [line] = logged(server, "broken")
    assert not verdict.allowed
    assert line["reference"] in verdict.message
    assert (line["error"], line["frames"][-1].split()[-1]) == ("ValueError", "fail")
    assert "hunter2" not in verdict.message + str(line)


def test_with_a_client_ca_reviews_need_its_certificate_and_probes_do_not(tmp_path):
    client = tls.self_signed(tmp_path / "client")
    with serve(tmp_path, "--client-ca", client / "tls.crt", "--no-opt-out") as server:
        body = json.dumps(review(pod(labels={"trialhook.dev/inject": "false"})))
        assert server.request("POST", "/mutate", body)[0] == 403
        assert server.request("GET", "/metrics")[0] == 200
        context = ssl.create_default_context(cafile=tmp_path / "tls.crt")
        context.load_cert_chain(client / "tls.crt", client / "tls.key")
        status, reply = server.request("POST", "/mutate", body, context)
    assert (status, "patch" in json.loads(reply)["response"]) == (200, True)


def test_after_sigterm_it_serves_on_closing_each_connection_and_then_exits_0(tmp_path):
    def closes_connections():
        connection = server.connect()
        connection.request("POST", "/mutate", json.dumps(review(pod())))
        with connection.getresponse() as reply:
            assert reply.status == 200
            return reply.will_close

    with serve(tmp_path, "--drain-seconds=2") as server:
        server.process.terminate()
        until(closes_connections)
        assert server.process.wait(30) == 0


def test_a_port_in_use_is_one_clear_message(server):
    result = trialhook("serve", env={"TRIALHOOK_PORT": server.port})
    assert result.returncode == 1
    assert f"cannot listen on 127.0.0.1 port {server.port}" in result.stderr
