"""Profiles from a cluster. The API server is a stand-in, which lets in what the CRD would refuse."""

from tests.support.apiserver import api_server
from tests.support.objects import pod, profile
from tests.support.server import serve
from tests.support.waiting import until

VISION = {"team": "vision"}


def test_a_broken_profile_is_skipped_with_a_warning_in_its_reach_until_it_is_mended(tmp_path):
    def vision(**spec):
        return profile("vision", selector={"matchLabels": VISION}, nodeSelector={"pool": "vision"}, **spec)

    with api_server(tmp_path) as api:
        api.put(profile("site", "trialhook", nodeSelector={"pool": "site"}))
        api.put(profile("unselective", "other", selector="all"))
        api.put(vision(timeout="2d"))
        with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
            skipped = server.admit(pod(labels=VISION))
            assert skipped.object["spec"]["nodeSelector"] == {"pool": "site"}
            (warning,) = skipped.warnings
            assert warning.startswith("TrialProfile research/vision is invalid and was skipped: spec.timeout:")
            assert server.admit(pod()).warnings == []
            assert "spec.selector" in server.admit(pod(), namespace="other").warnings[0]
            assert server.metric("trialhook_invalid_profiles") == 2

            api.put(vision(timeout="48h"))
            until(lambda: not server.admit(pod(labels=VISION)).warnings)
            assert server.admit(pod(labels=VISION)).object["spec"]["nodeSelector"] == {"pool": "vision"}
            assert server.metric("trialhook_invalid_profiles") == 1
