"""Node selector, affinity, tolerations and the preemption modes."""

import pytest

from tests.support.objects import job, profile
from tests.support.pairs import PREFERRED, REQUIRED
from tests.support.previewing import preview

SPOT = {"key": "spot", "operator": "Exists"}
ON_ONE_NODE = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["gpu-1"]}]}
APART = {REQUIRED: [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}]}


def needs(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


def shuns(key, *values):
    return needs(key, *values, operator="NotIn")


def term(*requirements):
    return {"matchExpressions": list(requirements)}


def nodes(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def spot(mode, labels=None, **rest):
    return profile(preemption={"mode": mode, "nodeLabels": labels or {"spot": "true"}, "tolerations": [SPOT]}, **rest)


def test_the_node_selector_merges_by_key_and_the_users_value_wins():
    result = preview(job(nodeSelector={"pool": "mine"}), profile(nodeSelector={"pool": "training", "disk": "ssd"}))
    assert result.spec["nodeSelector"] == {"pool": "mine", "disk": "ssd"}


def test_each_part_of_the_affinity_fills_an_absent_one_and_never_overwrites():
    mine = {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term(needs("disk", "ssd"))}]}}
    result = preview(job(affinity=mine), profile(affinity=nodes(term(needs("pool", "a"))) | {"podAntiAffinity": APART}))
    assert result.spec["affinity"] == mine | {"podAntiAffinity": APART}


def test_an_affinity_that_says_nothing_is_not_added():
    result = preview(job(), profile(affinity={"podAntiAffinity": {}, "nodeAffinity": {PREFERRED: []}}))
    assert "affinity" not in result.spec


@pytest.mark.parametrize(
    ("written", "default"),
    [
        ({"affinity": nodes(term(needs("pool", "mine")))}, {"nodeSelector": {"pool": "training"}}),
        ({"nodeSelector": {"pool": "mine"}}, {"affinity": nodes(term(needs("pool", "training")))}),
        ({"nodeName": "gpu-1"}, {"nodeSelector": {"pool": "training"}}),
        ({"nodeName": "gpu-1"}, {"affinity": nodes(term(needs("pool", "training")))}),
    ],
)
def test_a_default_that_would_leave_no_node_is_left_out(written, default):
    assert not preview(job(**written), profile(**default)).spec.keys() & default.keys()


def test_tolerations_are_a_union_with_ours_first():
    gpu, mine = {"key": "gpu", "value": "a100"}, {"key": "mine", "operator": "Exists"}
    written = [mine, gpu | {"operator": "Equal"}]
    assert preview(job(tolerations=written), profile(tolerations=[gpu, SPOT])).spec["tolerations"] == [SPOT, *written]


@pytest.mark.parametrize(
    ("mode", "tolerations", "affinity"),
    [
        ("none", None, None),
        ("allow", [SPOT], None),
        ("constrain", [SPOT], nodes(term(needs("spot", "true")), term(needs("tier", "cheap")))),
        ("prevent", None, nodes(term(shuns("spot", "true"), shuns("tier", "cheap")))),
    ],
)
def test_the_four_preemption_modes(mode, tolerations, affinity):
    result = preview(job(), spot(mode, {"spot": "true", "tier": "cheap"}))
    assert (result.spec.get("tolerations"), result.spec.get("affinity")) == (tolerations, affinity)
    assert result.warnings == []


def test_a_wildcard_toleration_does_not_reach_spot_nodes():
    result = preview(job(tolerations=[{"operator": "Exists"}]), spot("prevent"))
    assert result.spec["tolerations"] == [{"operator": "Exists"}]
    assert result.spec["affinity"] == nodes(term(shuns("spot", "true")))


@pytest.mark.parametrize(("mode", "added"), [("prevent", shuns("spot", "true")), ("constrain", needs("spot", "true"))])
def test_the_requirement_joins_every_term_of_the_users_even_one_with_match_fields(mode, added):
    result = preview(job(affinity=nodes(term(needs("zone", "a")), ON_ONE_NODE, {})), spot(mode))
    assert result.spec["affinity"] == nodes(term(needs("zone", "a"), added), ON_ONE_NODE | term(added), {})


@pytest.mark.parametrize(
    ("mode", "written"),
    [
        ("prevent", {"nodeSelector": {"spot": "true"}}),
        ("prevent", {"affinity": nodes(term(needs("spot", "true")))}),
        ("prevent", {"affinity": nodes(term(needs("spot", "true", "true")))}),
        ("prevent", {"nodeName": "spot-1"}),
        ("constrain", {"nodeSelector": {"spot": "false"}}),
        ("constrain", {"affinity": nodes(term(shuns("spot", "true")))}),
        ("constrain", {"affinity": nodes(term({"key": "spot", "operator": "DoesNotExist"}))}),
    ],
)
def test_a_choice_that_contradicts_the_mode_wins_with_a_warning(mode, written):
    result = preview(job(**written), spot(mode))
    assert result.spec.get("affinity") == written.get("affinity")
    assert [f"preemption mode {mode}" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(
    ("mode", "default", "expected"),
    [
        ("prevent", {"nodeSelector": {"spot": "true"}}, shuns("spot", "true")),
        ("prevent", {"affinity": nodes(term(needs("spot", "true")))}, shuns("spot", "true")),
        ("constrain", {"nodeSelector": {"spot": "false"}}, needs("spot", "true")),
        ("constrain", {"affinity": nodes(term(shuns("spot", "true")))}, needs("spot", "true")),
    ],
)
def test_the_workloads_mode_beats_the_profiles_and_any_default_that_contradicts_it(mode, default, expected):
    result = preview(job(annotations={"trialhook.dev/preemption": mode}), spot("none", **default))
    assert (result.spec.get("nodeSelector"), result.spec["affinity"]) == (None, nodes(term(expected)))
    assert result.warnings == []


def test_one_profile_can_describe_the_nodes_and_another_choose_the_mode():
    site = profile("site", preemption={"nodeLabels": {"spot": "true"}, "tolerations": [SPOT]})
    result = preview(job(), site, profile(preemption={"mode": "constrain"}))
    assert (result.spec["tolerations"], result.spec["affinity"]) == ([SPOT], nodes(term(needs("spot", "true"))))


def test_a_mode_with_no_node_labels_says_that_it_does_nothing():
    (warning,) = preview(job(), profile(preemption={"mode": "prevent"})).warnings
    assert "does nothing until a TrialProfile sets preemption.nodeLabels" in warning
