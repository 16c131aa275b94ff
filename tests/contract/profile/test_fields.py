"""Each field of the model makes a difference to some workload, so none can be added and then dropped in silence."""

import copy

import pytest

from tests.support.objects import container, job
from tests.support.previewing import once
from tests.support.profiles import EVERYTHING, own_fields
from tests.support.registry import registry
from webhook.contract.profile.model import Spec
from webhook.contract.profile.settings import Section
from webhook.errors import Denial

RIVAL = EVERYTHING | {"metadata": {"name": "rival"}, "spec": {"priority": 5, "nodeSelector": {"pool": "rival"}}}

# Where leaving a field out changes nothing, or is refused, another value must make the difference.
OTHER_VALUES = {
    "mode": "report",
    "primary.container": "other",
    "primary.podLabels": {"role": "master"},
    "wandb.apiKeySecret.name": "other",
    "wandb.apiKeySecret.key": "other",
    "code.claimName": "other",
    "code.mountPath": "/other",
    "command.argv": "katib",
    "metrics.format": "json",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    with registry(tmp_path_factory.mktemp("registry")) as images:
        bare = container(image=images.push("fit:1", entrypoint=["fit"], user="1000"), command=None)
        team = {"team": "vision"}
        workloads = [
            job(bare, labels=team, restartPolicy="Always", securityContext={"runAsUser": 7}),
            job(bare | {"command": ["fit", "a b"]}, labels=team, serviceAccountName="trainer"),
            job(bare, labels=team, serviceAccountName="admin"),
            job(bare, labels=team, priorityClassName="critical"),
            job(bare),
        ]

        def outcome(workload, profile):
            try:
                return once(workload, profile, RIVAL, env=images.env).object
            except Denial:
                return None

        yield lambda profile: (outcome(workload, profile) for workload in workloads)


@pytest.mark.parametrize(
    "path", [*own_fields(), "affinity.nodeAffinity", "affinity.podAffinity", "affinity.podAntiAffinity"]
)
def test_each_field_is_carried_through_to_a_workload(path, outcomes):
    whole = copy.deepcopy(EVERYTHING)
    if path == "metrics.format":
        del whole["spec"]["metrics"]["patterns"]  # they read only text
    changed = copy.deepcopy(whole)
    *sections, name = path.split(".")
    section = changed["spec"]
    for key in sections:
        section = section[key]
    assert section.pop(name, None) is not None, f"set {path} in everything.yaml"
    if path in OTHER_VALUES:
        section[name] = OTHER_VALUES[path]
    pairs = zip(outcomes(whole), outcomes(changed), strict=True)
    assert any(one != other for one, other in pairs), f"no mutation reads {path}"


def test_each_field_says_how_it_merges():
    def unmarked(model):
        for name, field in model.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
                yield from unmarked(field.annotation)
            elif "Setting[" not in str(field.annotation):
                yield name

    assert list(unmarked(Spec)) == ["selector", "priority", "mode"]
