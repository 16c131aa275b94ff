"""Profiles and YAML as the real kubectl and API server read them."""

import json

from tests.cluster.support import kube
from tests.contract.profile.mistakes import REFUSED_BY_THE_CRD, REFUSED_BY_US_ALONE
from tests.support.cli import ROOT
from tests.support.objects import profile
from tests.support.text import awkward_text
from webhook.kube import documents


def as_kubectl_reads(text):
    return json.loads(kube.kubectl("patch", "--local", "--type=merge", "-p={}", "-o=json", "-f-", stdin=text).stdout)


def test_the_recording_of_what_kubectl_reads_is_true():
    recorded = json.loads((ROOT / "tests/kube/tricky.json").read_text())
    assert as_kubectl_reads((ROOT / "tests/kube/tricky.yaml").read_text()) == recorded


def test_kubectl_reads_back_what_we_write():
    sample = json.loads((ROOT / "tests/kube/tricky.json").read_text()) | {
        "text": {each: each for each in awkward_text(5000)}
    }
    assert as_kubectl_reads(documents.write([sample])) == sample


def test_the_crd_refuses_the_mistakes_that_a_schema_can_tell(namespace):
    def is_refused(spec):
        path = kube.collection(profile(), namespace) + "?dryRun=All&fieldValidation=Strict"
        try:
            kube.request("POST", path, profile(**spec))
        except kube.Refused as refused:
            return refused.status in (400, 422)
        return False

    assert [spec for spec, _ in REFUSED_BY_THE_CRD if not is_refused(spec)] == []
    assert [spec for spec, _ in REFUSED_BY_US_ALONE if is_refused(spec)] == []


def test_the_crd_takes_the_examples_and_explains_itself(namespace):
    files = [f"--filename={ROOT / each}" for each in ("examples/profiles", "tests/support/everything.yaml")]
    kube.kubectl("create", "--dry-run=server", "-n", namespace, *files)
    kube.create(profile(resources={"requests": {"cpu": 0.5}}), namespace, dry_run=True)
    assert "constrain also requires" in kube.kubectl("explain", "trialprofile.spec.preemption.mode").stdout
