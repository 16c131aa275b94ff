"""The values of the trainer's Secrets are in nothing that the collector reports."""

import os

import pytest

from tests.pod.collector.reading import Run, result_of
from webhook.contract import result
from webhook.pod.collector import secrets

SECRET = "plumtree" * 12  # plain words, and longer than a quote


@pytest.fixture
def mounted(tmp_path, monkeypatch):
    (tmp_path / "secrets/hub").mkdir(parents=True)
    monkeypatch.setattr(secrets, "SECRETS_DIRECTORY", str(tmp_path / "secrets"))
    return tmp_path / "secrets/hub"


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("+ fit --hub {} loss mse", {}),
        ("loss=7B at {}", {}),
        ("{}_loss=1", {}),
        ('{{"loss": 1, "at": {}}}', {"format": "json"}),
        ("loss {}", {"patterns": (r"(loss)=(\S+)",)}),
    ],
)
def test_no_hint_or_problem_holds_any_of_a_secret(mounted, line, options):
    (mounted / "token").write_text(SECRET + "\n")
    reported = result.encode(result_of(line.format(SECRET) + "\n", **options))
    assert (b"***" in reported, b"plum" in reported) == (True, False), reported


def test_a_secret_that_comes_after_the_collector_has_started_is_known(mounted, tmp_path):
    run = Run(tmp_path)
    run.print("starting\n")
    (mounted / "token").write_text("late-pear")
    os.utime(mounted, (1, 1))  # the clock may not have moved
    assert '"+ fit *** loss mse"' in run.print("+ fit late-pear loss mse\n").missing["loss"]
