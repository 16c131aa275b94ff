import json

import jsonpatch
from hypothesis import given, settings
from hypothesis import strategies as st

from webhook.admission.pipeline.diff import diff

KEYS = st.sampled_from(["a", "b", "c", "", "0", "a/b", "~", "~1", "é"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 2, 2.5, "", "x"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=10,
)
ITEMS = st.lists(st.dictionaries(st.sampled_from("ab"), st.sampled_from("xy")), max_size=6)
OBJECTS = st.builds(lambda rest, items: rest | {"items": items}, st.dictionaries(KEYS, VALUES, max_size=3), ITEMS)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(OBJECTS, OBJECTS)
def test_jsonpatch_turns_the_old_into_the_new_with_our_patch(old, new):
    patch = diff(old, new)
    assert json.dumps(jsonpatch.apply_patch(old, patch), sort_keys=True) == json.dumps(new, sort_keys=True)
    assert bool(patch) == (old != new)
    assert {operation["op"] for operation in patch} <= {"add", "replace", "remove"}
