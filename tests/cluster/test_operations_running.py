"""The installation that `kubectl apply -k` made, through restarts, renewals and outages."""

import base64
from datetime import timedelta

import pytest

from tests.cluster.support import installation, kube, lab, pods
from tests.cluster.support.stream import held, stream
from tests.support.objects import container, job, manifest, pod, template
from tests.support.waiting import until
from webhook.admission.certificates import issuing

ACCOUNT = "system:serviceaccount:trialhook:trialhook"


def may(who, *what):
    return kube.kubectl("auth", "can-i", f"--as={who}", *what, check=False).stdout.strip() == "yes"


def test_the_webhook_has_no_right_beyond_its_needs(new_namespace):
    plain = new_namespace(enabled=False, secrets=False)
    assert not may(ACCOUNT, "get", "secrets", "-n", plain)
    assert not may(ACCOUNT, "create", "secrets", "-n", "trialhook")
    assert not may(ACCOUNT, "get", "secrets/other", "-n", "trialhook")
    assert not may(ACCOUNT, "patch", "mutatingwebhookconfigurations/other")
    assert may(ACCOUNT, "get", "deployments", "-n", plain)


@pytest.mark.parametrize("path", ["/mutate", "/mutate-pod", "/mutate/" + "0" * 64])
def test_a_caller_without_the_secret_path_is_refused(namespace, path):
    assert [status for status, _ in installation.ask_replicas(path, held("Job"), namespace)] == [403, 403]


def test_the_mark_of_an_answer_is_replaced_by_a_real_uid(namespace):
    created = kube.create(held("Job"), namespace)
    logs = kube.kubectl("-n", "trialhook", "logs", "deployment/trialhook", "--all-pods").stdout
    assert created["spec"]["selector"]["matchLabels"] == {
        "batch.kubernetes.io/controller-uid": created["metadata"]["uid"]
    }
    assert (namespace in logs, created["metadata"]["uid"] in logs) == (True, False)  # the log has each review's uid
    assert installation.secret_path().rpartition("/")[2] not in logs


def test_only_a_namespaces_admin_may_write_its_profiles(namespace):
    for role in ("admin", "edit"):
        kube.kubectl("-n", namespace, "create", "rolebinding", role, f"--clusterrole={role}", f"--user=an-{role}")
    until(lambda: may("an-admin", "create", "trialprofiles", "-n", namespace))
    until(lambda: may("an-edit", "list", "trialprofiles", "-n", namespace))
    assert not may("an-edit", "create", "trialprofiles", "-n", namespace)


def test_the_collector_gets_the_image_of_the_webhooks_own_pod(namespace):
    (collector,) = kube.create(held("Pod"), namespace, dry_run=True)["spec"]["initContainers"]
    assert collector["image"] == lab.webhook_image()


@pytest.mark.disruptive
def test_no_admission_fails_through_applying_again_a_rolling_restart_and_a_renewal(namespace, monkeypatch):
    installation.until_admitting(namespace)
    with stream(namespace, "apply again, rolling restart, renewal") as tally:
        trust = installation.stored("ca.crt")
        lab.redeploy()
        assert trust == installation.stored("ca.crt")
        assert installation.secret_path().startswith("/mutate/")
        assert trust in installation.ca_bundle()

        old = {each["metadata"]["name"] for each in installation.replicas()}
        kube.kubectl("-n", "trialhook", "rollout", "restart", "deployment/trialhook")
        until(lambda: len({each["metadata"]["name"] for each in installation.replicas()} - old) == 1, 90)

        # With one old and one new replica serving, the certificate turns out to be near its end.
        monkeypatch.setattr(issuing, "LIFETIME", timedelta(days=1))
        aged = issuing.issue(["trialhook.trialhook.svc"])
        files = {"tls.crt": aged.chain, "tls.key": aged.key, "ca.crt": aged.ca}
        kube.patch(kube.get(installation.SECRET), {"data": {k: base64.b64encode(v).decode() for k, v in files.items()}})

        until(lambda: not any(kube.get(f"/api/v1/namespaces/trialhook/pods/{name}") for name in old), 90)
        until(lambda: installation.served() == {installation.stored("tls.crt")}, 60)
        assert installation.stored("ca.crt") not in (trust, aged.ca.decode())
    assert tally.failed == []


@pytest.mark.disruptive
def test_an_outage_stops_only_trials_and_the_webhook_comes_back_by_itself(namespace, new_namespace):
    shared = new_namespace({"trialhook.dev/injection": "annotated"}, enabled=False)
    sleeper = container(image=lab.BUSYBOX, command=["sleep", "600"])
    quick = {"terminationGracePeriodSeconds": 0}
    labels = [f"namespace/{name}" for name in ("kube-system", "trialhook")]
    kube.kubectl("label", *labels, "trialhook.dev/injection=enabled")  # a mistake that must not matter
    installation.scale(0)
    try:
        until(lambda: "failed calling webhook" in installation.outcome(held("Pod"), namespace))
        message = installation.outcome(held("Job"), namespace)
        assert ("failed calling webhook" in message, "/mutate/" in message) == (True, False), message
        marked = held("Job") | {"metadata": {"name": "marked", "uid": "d7c0a2f4-3b1e-4c5d-8e9f-0a1b2c3d4e5f"}}
        assert "failed calling webhook" in installation.outcome(marked, namespace)
        with pytest.raises(kube.Refused, match="uid mismatch"):
            kube.apply(marked, namespace)
        assert installation.outcome(held("Job", {"trialhook.dev/inject": "false"}), namespace) == "untouched"
        assert "failed calling webhook" in installation.outcome(held("Job"), shared)
        assert [installation.outcome(each, shared) for each in (job(), pod())] == ["untouched"] * 2

        for kind in ("Deployment", "StatefulSet", "DaemonSet"):
            own = {"app": kind, "trialhook.dev/trial": "long-running"}
            body = template(sleeper, labels=own, restartPolicy="Always", **quick)
            spec = {"selector": {"matchLabels": own}, "template": body}
            kube.create(manifest("apps/v1", kind, kind.lower(), spec=spec), namespace)
        system = kube.create(pod(sleeper, name=namespace, **quick), "kube-system")
        running = f"/api/v1/namespaces/{namespace}/pods?fieldSelector=status.phase%3DRunning"
        until(lambda: len(kube.get(running)["items"]) == 3, 90)
        kube.delete(pods.running(system))
    finally:
        installation.scale(2)
        kube.kubectl("label", *labels, "trialhook.dev/injection-")
    installation.until_admitting(namespace)
