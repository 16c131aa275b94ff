"""Whatever a tenant or a registry sends, a parser answers or raises a LookupFault."""

import base64
import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from webhook.admission.registry import PullSecret, keyring, manifests, platforms, reference, repository, transport
from webhook.admission.registry.faults import LookupFault

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)

DIGEST = "sha256:" + "a" * 64
WORDS = st.sampled_from(
    [
        *("manifests", "config", "digest", "mediaType", "platform", "os", "architecture", "variant", "annotations"),
        *("Entrypoint", "Cmd", "User", "token", "expires_in", "auth", "username", "r.io", "*.io", "", "é", DIGEST),
        *("matchExpressions", "key", "operator", "values", "In", "kubernetes.io/arch", "amd64"),
    ]
)
VALUES = st.recursive(
    WORDS | st.sampled_from([None, True, -1, 1, 1e308]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)


def texts(*pieces):
    return st.lists(st.sampled_from([*pieces, " ", "\n", "é", "\0"]), max_size=10).map("".join)


@quick
@given(texts("r.io", "localhost", "a", "A", "/", ":", "5", "@", DIGEST, "[", "::1", "]", ".", "_", "-"))
def test_a_reference_that_is_accepted_reads_the_same_when_written_out(image):
    with contextlib.suppress(LookupFault):
        parsed = reference.parse(image)
        written = parsed.repository + f":{parsed.tag}" * bool(parsed.tag) + f"@{parsed.digest}" * bool(parsed.digest)
        assert reference.parse(written) == parsed


@quick
@given(texts("https://", "//", "r.io", "/", "@", ":", "9", "[", "::1", "]", "?", "#", "%", "\\", "\udcff", ".."))
def test_a_location_is_a_plain_url_or_a_fault(location):
    with contextlib.suppress(LookupFault):
        url = transport.follow(URL("https://r.io/v2/"), location, "redirect")
        assert (url.user, url.password, url.scheme) == (None, None, "https")
        assert str(url).isascii()
        assert str(url).isprintable()


@quick
@given(texts("Bearer", "realm", "scope", "=", '"', ",", "\\", "repository:", "a", ":push"))
def test_no_challenge_makes_us_ask_for_more_than_a_pull(header):
    for challenge in repository.parse_challenges(header).values():
        assert all(scope.endswith(":pull") for scope in repository.scopes(challenge, "fit"))


@quick
@given(OBJECTS)
def test_any_json_from_a_registry_is_read_or_refused_without_being_quoted(value):
    for document in value, {"manifests": [value]}, {"config": value}, {"manifests": [{"platform": value}]}:
        for parse in manifests.parse_manifest, manifests.parse_config, repository.parse_token:
            try:
                parse(json.dumps(document).encode())
            except LookupFault as fault:
                assert fault.cause.isascii()  # noqa: PT017, either outcome is right


@pytest.mark.parametrize("text", [b"[" * 100_000, b"\xff", b'{"a": 1e999}'], ids=["deep", "not UTF-8", "out of range"])
def test_json_that_cannot_be_decoded_is_refused(text):
    with pytest.raises(LookupFault, match="not a JSON object"):
        manifests.parse_config(text)
    secret = {"type": "kubernetes.io/dockercfg", "data": {".dockercfg": base64.b64encode(text).decode()}}
    assert "not a Docker config" in keyring.from_secrets([PullSecret("s", secret)], "r.io/fit")[1][0]


@quick
@given(VALUES)
def test_any_secret_gives_credentials_or_a_reason(value):
    encoded = base64.b64encode(json.dumps({"auths": {"r.io": value}}).encode()).decode()
    for data in value, {".dockerconfigjson": value}, {".dockerconfigjson": encoded}:
        for field in "data", "stringData":
            secrets = (PullSecret("s", {"type": "kubernetes.io/dockerconfigjson", field: data}),)
            found, skipped = keyring.from_secrets(secrets, "r.io/fit")
            assert len(found) + len(skipped) == 1
            assert keyring.fingerprint(secrets)


@quick
@given(OBJECTS, VALUES)
def test_any_node_selection_chooses_only_among_what_is_offered(selector, term):
    offered = [platforms.Platform("linux", "amd64"), platforms.Platform("linux", "arm", "v6")]
    terms = {"nodeSelectorTerms": [term, {"matchExpressions": [term]}]}
    nodes = platforms.nodes_of(selector, {"requiredDuringSchedulingIgnoredDuringExecution": terms})
    assert set(platforms.choose(offered, nodes)) <= set(offered)
