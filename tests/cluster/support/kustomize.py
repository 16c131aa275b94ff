"""manifests/, as kustomize builds it."""

import os

import yaml

from tests.cluster.support import kube
from tests.support.cli import ROOT


def by_name(text):
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in yaml.safe_load_all(text)}


def build(folder, components, **settings):
    base = os.path.relpath(ROOT / "manifests", folder)
    overlay = {"resources": [base], "components": [f"{base}/components/{name}" for name in components], **settings}
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    built = by_name(kube.kubectl("kustomize", folder).stdout)
    for (kind, _), obj in built.items():
        if kind.startswith("ValidatingAdmissionPolicy"):  # kustomize gives them a namespace, which the cluster drops
            obj["metadata"].pop("namespace", None)
    return built
