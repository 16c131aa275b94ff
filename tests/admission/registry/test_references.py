import pytest

from webhook.admission.registry import RegistrySettings, reference
from webhook.admission.registry.fetch import endpoints

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("image", "api_host", "path", "version"),
    [
        ("python", "registry-1.docker.io", "library/python", "latest"),
        ("python:3.12-slim", "registry-1.docker.io", "library/python", "3.12-slim"),
        ("pytorch/pytorch", "registry-1.docker.io", "pytorch/pytorch", "latest"),
        ("docker.io/python", "registry-1.docker.io", "library/python", "latest"),
        ("index.docker.io/python", "registry-1.docker.io", "library/python", "latest"),
        ("localhost:5000", "registry-1.docker.io", "library/localhost", "5000"),
        ("fit.v2", "registry-1.docker.io", "library/fit.v2", "latest"),
        ("localhost/fit", "localhost", "fit", "latest"),
        ("Harbor/fit", "Harbor", "fit", "latest"),
        ("harbor:5000/a/b__c/d---e.f:_V1", "harbor:5000", "a/b__c/d---e.f", "_V1"),
        ("[fd00::1]/fit", "[fd00::1]", "fit", "latest"),
        ("[fd00::1]:5000/fit:2", "[fd00::1]:5000", "fit", "2"),
        (f"ghcr.io/a/fit:2@{DIGEST}", "ghcr.io", "a/fit", DIGEST),
        (f"python@sha512:{'a' * 128}", "registry-1.docker.io", "library/python", f"sha512:{'a' * 128}"),
    ],
)
def test_a_name_is_read_as_the_runtime_reads_it(image, api_host, path, version):
    parsed = reference.parse(image)
    [endpoint] = endpoints(parsed, RegistrySettings())
    assert (endpoint.api_host, endpoint.path, parsed.version) == (api_host, path, version)


@pytest.mark.parametrize(
    ("rest", "rule"),
    [
        ("/Fit", "lower-case"),
        ("/", "path"),
        ("//fit", "path"),
        ("/../fit", "path"),
        ("/a___b", "path"),
        ("/fit?x=1", "path"),
        ("/fit\n", "path"),
        ("/" + "a" * 256, "255"),
        ("/fit:", "tag"),
        ("/fit:-1", "tag"),
        ("/fit:é", "tag"),
        ("/fit:" + "1" * 129, "tag"),
        ("/fit@sha256:abc", "digest"),
        ("/fit@md5:" + "a" * 32, "digest"),
        ("/fit@" + DIGEST.upper(), "digest"),
        ("0000/fit", "port"),
    ],
)
def test_an_invalid_name_is_denied_with_its_rule_and_no_request(client, registry, rest, rule):
    denial = client.denial(registry.host + rest)
    assert denial.reason == "image_invalid_name"
    assert rule in str(denial).partition("not a valid image reference")[2].partition("Write it")[0]
    assert "\n" not in str(denial)
    assert registry.requests == []


@pytest.mark.parametrize(
    "image", ["", " python", "a" * 64, "https://ghcr.io/fit", "-a.io/fit", "a_b.io/fit", "[1:2]/a"]
)
def test_what_is_no_name_at_all_is_refused(image):
    with pytest.raises(reference.LookupFault, match="not a valid image reference"):
        reference.parse(image)


def test_a_password_written_into_the_name_is_not_repeated(client, registry):
    message = str(client.denial(f"robot:hunter2@{registry.host}/fit"))
    assert f"{registry.host}/fit" in message
    assert "hunter2" not in message


def test_a_digest_beats_the_tag_beside_it(client, registry):
    image = registry.push(entrypoint=["old"])
    digest = registry.digest()
    registry.push(entrypoint=["new"])
    found = client.inspect(f"{image}@{digest}")
    assert (found.entrypoint, found.digest) == (("old",), digest)
