"""What a profile may say."""

import copy
import random

import pytest
from pydantic.alias_generators import to_camel

from tests.contract.profile.mistakes import REFUSED_BY_THE_CRD, REFUSED_BY_US_ALONE
from tests.support.objects import job, profile
from tests.support.previewing import preview
from tests.support.profiles import EVERYTHING, places
from webhook.contract.profile import load
from webhook.contract.profile.merging import merge, outranked
from webhook.errors import BadInput

MISTAKES = REFUSED_BY_THE_CRD + REFUSED_BY_US_ALONE


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"preemption": {"mode": "prevent"}},
        {"preemption": {"nodeLabels": {"spot": "true"}}},
        {"metrics": {"path": "/results/out.jsonl", "format": "json"}},
        {"metrics": {"patterns": [r"(?i)([а-я\u4e00-\u9fff]+)\\u0041=([[\d]+)"]}},
        {"labels": {"trialhook.dev/experiment": "by ${user}"}},
        {"labels": {"run": "{draft} ${trial}\n"}},
        {"code": {"claimName": "code-${namespace}"}},
        {"resources": {"requests": {"nvidia.com/gpu": "1"}}},
    ],
)
def test_a_profile_may_say_a_part_and_no_other_is_filled_in(spec):
    assert {to_camel(name) for name, value in load(profile(**spec)) if value} == spec.keys()


def test_quantities_may_be_numbers_and_become_text():
    result = preview(job(), profile(resources={"limits": {"cpu": 0.5, "nvidia.com/gpu": 2}}))
    assert result.container["resources"] == {"limits": {"cpu": "0.5", "nvidia.com/gpu": "2"}}


@pytest.mark.parametrize(("spec", "message"), MISTAKES, ids=[message[:50] for _, message in MISTAKES])
def test_a_mistake_gives_its_field_and_a_fix_but_no_value(spec, message):
    with pytest.raises(BadInput) as raised:
        load(profile(**spec))
    assert str(raised.value).startswith(f"spec.{message}")
    assert "hunter2" not in str(raised.value)


def test_a_misspelt_spec_or_another_version_is_not_taken_for_an_empty_profile():
    with pytest.raises(BadInput, match=r"^sepc: unknown field \(did you mean spec\?\)"):
        load({"sepc": {}})
    with pytest.raises(BadInput, match=r"^apiVersion: must be 'trialhook.dev/v1alpha1'"):
        load(profile() | {"apiVersion": "trialhook.dev/v1"})


def test_many_mistakes_make_one_short_line():
    with pytest.raises(BadInput) as raised:
        load(profile(nodeSelector={f"a\n{index}": index for index in range(50)}))
    assert str(raised.value).endswith("and 47 more")
    assert str(raised.value).isprintable()


def test_garbage_in_any_place_is_refused_or_gives_a_profile_that_merges():
    draw = random.Random(5)
    garbage = [
        None,
        True,
        -1,
        10**400,
        0.5,
        float("nan"),
        "",
        "\n",
        "\ud800",
        "(" * 1000,
        "a-" * 5000,
        [],
        [[]],
        {"": {}},
    ]
    for index in range(len(list(places(EVERYTHING["spec"])))):
        for value in draw.sample(garbage, 3):
            damaged = copy.deepcopy(EVERYTHING)
            parent, key = list(places(damaged["spec"]))[index]
            parent[key] = value
            try:
                spec = load(damaged)
            except BadInput:
                continue
            assert merge({"a": spec}).entries > 50
            assert outranked({"a": spec, "b": spec}) == []
