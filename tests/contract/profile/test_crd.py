"""manifests/crd.yaml is the model's output. `REFRESH=1 pytest tests/contract/profile/test_crd.py` rewrites it."""

import os

from tests.support.cli import ROOT
from tests.support.profiles import spec_fields
from webhook.contract.profile.crd import definition
from webhook.kube import documents

CRD = ROOT / "manifests/crd.yaml"
HEADER = "# Generated from webhook/contract/profile by `REFRESH=1 pytest tests/contract/profile/test_crd.py`.\n"


def test_the_crd_equals_the_model():
    if os.environ.get("REFRESH"):
        CRD.write_text(HEADER + documents.write([definition()]))
    assert [document.body for document in documents.read([str(CRD)])] == [definition()]


def test_kubectl_explain_has_a_description_of_every_field():
    described = {path: bool(field.get("description")) for path, field in spec_fields().items()}
    assert described["spec.metrics.stopWhen.startStep"]
    assert [path for path in described if not described[path]] == []
