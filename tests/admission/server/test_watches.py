import pytest

from tests.support import katib
from tests.support.apiserver import api_server
from tests.support.objects import job, manifest, owned_by, pod, profile
from tests.support.server import serve
from tests.support.waiting import until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Katib and our CRD arrive only after the server has started."""
    folder = tmp_path_factory.mktemp("watches")
    with api_server(folder) as api:
        api.statuses = dict.fromkeys(("trials", "suggestions", "trialprofiles"), 404)
        with serve(folder, "--kubeconfig", api.kubeconfig) as server:
            assert server.admit(pod()).allowed
            api.statuses = {}
            api.put(katib.config())
            api.put(katib.suggestion())
            yield api, server


def trial_pod(api, name, silently=False):
    trial = api.put(katib.trial(name), silently=silently)
    return pod(metadata=owned_by(api.put(job(name=name, metadata=owned_by(trial)), silently=silently)))


def has_collector(verdict):
    return verdict.object["spec"]["containers"][-1]["name"] == katib.COLLECTOR


def test_once_the_watches_have_caught_up_an_admission_reads_nothing(cluster):
    api, server = cluster
    obj = trial_pod(api, "warm")

    def admitted_without_a_read():
        before = api.reads()
        assert has_collector(server.admit(obj, "/mutate-pod"))
        return api.reads() == before

    until(admitted_without_a_read)


def test_a_pod_that_outruns_the_watches_is_still_a_trial(cluster):
    api, server = cluster
    assert has_collector(server.admit(trial_pod(api, "fresh", silently=True), "/mutate-pod"))


def test_an_owner_that_was_made_anew_is_not_taken_from_the_cache(cluster):
    api, server = cluster
    stale = api.put(job(name="reused"))
    assert server.admit(pod(metadata=owned_by(stale)), "/mutate-pod").patch == []
    assert has_collector(server.admit(trial_pod(api, "reused", silently=True), "/mutate-pod"))


def test_a_forged_owner_ends_the_chain_with_a_warning(cluster):
    api, server = cluster
    obj = trial_pod(api, "theirs")
    obj["metadata"]["ownerReferences"][0]["uid"] = "guessed"
    verdict = server.admit(obj, "/mutate-pod")
    assert (verdict.allowed, verdict.patch) == (True, [])
    assert "Job research/theirs" in verdict.warnings[0]


@pytest.mark.parametrize(("status", "allowed", "text"), [(403, True, "may not read it"), (500, False, "answered 500")])
def test_not_a_trial_and_could_not_tell_are_different_answers(cluster, status, allowed, text):
    api, server = cluster
    owner = api.put(manifest("example.invalid/v1", f"Fault{status}", "fit"))
    api.statuses[f"fault{status}s"] = status
    verdict = server.admit(pod(metadata=owned_by(owner)), "/mutate-pod")
    assert verdict.allowed == allowed
    assert text in verdict.message + "".join(verdict.warnings)


def test_an_owner_is_asked_for_again_but_not_past_the_admissions_deadline(api, tmp_path):
    patient, hurried = (api.put(manifest("example.invalid/v1", "Slow", name)) for name in ("patient", "hurried"))
    with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
        api.warming_up["patient"] = [(429, "0")] * 2
        assert server.admit(pod(metadata=owned_by(patient))).allowed
        api.warming_up["hurried"] = [(429, "20")]
        verdict = server.admit(pod(metadata=owned_by(hurried)), "/mutate?timeout=2s")
    assert (verdict.allowed, "try again" in verdict.message) == (False, True)


def test_a_loop_of_owners_ends(cluster):
    api, server = cluster
    owner = api.put(manifest("example.invalid/v1", "Ouroboros", "loop"))
    owner["metadata"] |= owned_by(owner)
    verdict = server.admit(pod(metadata=owned_by(owner)))
    assert verdict.object["metadata"]["labels"]["trialhook.dev/trial"] == "loop"
    assert "only 8 deep" in verdict.warnings[0]


def test_a_watch_that_expired_lists_again_and_sees_what_it_missed(cluster):
    api, server = cluster

    def labels():
        return server.admit(pod(), namespace="expiry").object["metadata"]["labels"]

    old = api.put(profile("old", "expiry", labels={"old": "yes"}))
    until(lambda: "old" in labels())
    api.delete(old, silently=True)
    api.put(profile("new", "expiry", labels={"new": "yes"}), silently=True)
    api.end_watches(expire=True)
    until(lambda: labels().keys() & {"old", "new"} == {"new"})


def test_a_broken_watch_shows_as_stale_until_it_is_back(cluster):
    api, server = cluster
    sample = 'trialhook_watch_staleness_seconds{resource="priorityclasses"}'
    api.statuses["priorityclasses"] = 503
    api.end_watches()
    until(lambda: server.metric(sample) > 0)
    del api.statuses["priorityclasses"]
    until(lambda: server.metric(sample) == 0)


def test_until_the_profiles_are_listed_it_is_not_ready_and_admits_nothing(api, tmp_path):
    api.statuses = {"trialprofiles": 500, "jobs": 403}
    with serve(tmp_path, "--kubeconfig", api.kubeconfig, ready=False) as server:
        until(lambda: server.request("GET", "/readyz") == (503, "still listing trialprofiles\n"))
        assert server.request("POST", "/mutate", "{}")[0] == 503
        assert server.request("GET", "/healthz")[0] == 200
        del api.statuses["trialprofiles"]
        until(lambda: server.request("GET", "/readyz")[0] == 200)


def test_objects_too_large_for_one_page_are_all_listed(api, tmp_path):
    for obj in (katib.config(), katib.suggestion()):
        api.put(obj)
    for n in range(12):
        api.put(job(name=f"large-{n}", annotations={"padding": "x" * 1_000_000}))
    obj = trial_pod(api, "listed-last")

    with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
        assert has_collector(server.admit(obj, "/mutate-pod"))
        assert (api.reads(), api.requests.count(("list", "jobs")) > 2) == (0, True)
