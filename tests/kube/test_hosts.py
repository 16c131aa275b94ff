import pytest

from webhook.kube.hosts import proxy_for


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("*", "r.test", True),
        ("R.test", "r.test", True),
        ("r.test", "eu.r.test", True),
        ("r.test", "other.test", False),
        (".r.test", "r.test", False),
        ("*.r.test", "eu.r.test", True),
        ("r.test:443", "r.test", True),
        ("r.test:5000", "r.test", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "r.test", False),
        ("fd00::1", "fd00::1", True),
        *(("", host, True) for host in ("localhost", "127.0.0.2", "::1")),
    ],
)
def test_no_proxy_takes_names_ports_and_ranges(no_proxy, host, direct):
    environment = {"https_proxy": "proxy.test:3128", "NO_PROXY": no_proxy}
    assert proxy_for("https", host, 443, environment) == (None if direct else "http://proxy.test:3128")
    assert proxy_for("http", host, 443, environment) is None
