"""The GitHub workflows. This needs no cluster, only the actionlint that the lab installs."""

from tests.cluster.support import lab
from tests.support.cli import ROOT


def test_actionlint_finds_nothing():
    workflows = sorted((ROOT / ".github/workflows").iterdir())
    result = lab.run("actionlint", *workflows, check=False)
    assert (bool(workflows), result.returncode) == (True, 0), result.stdout + result.stderr
