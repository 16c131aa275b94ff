"""The chart's templates and each copy of the version. `REFRESH=1 pytest` on this file rewrites them."""

import os
import re
import shutil

import pytest

from tests.support.cli import ROOT
from webhook import __version__
from webhook.operations.install import chart

CHART = ROOT / "manifests/chart"
GENERATED = CHART / "templates/generated"
STALE = "out of date; run `REFRESH=1 .venv/bin/pytest tests/operations/test_generated.py`"
# Each pattern matches what stands before the version, up to the end of the line.
VERSION_PREFIXES = {
    "manifests/deployment.yaml": r"image: trialhook:",
    "manifests/controller.yaml": r"image: trialhook:",
    "manifests/chart/Chart.yaml": r"^(?:version|appVersion): ",
}


@pytest.fixture(scope="module", autouse=True)
def _refresh():
    if os.environ.get("REFRESH"):
        for name, prefix in VERSION_PREFIXES.items():
            text = re.sub(f"({prefix}).*", rf"\g<1>{__version__}", (ROOT / name).read_text(), flags=re.MULTILINE)
            (ROOT / name).write_text(text)
        templates = chart.templates()
        shutil.rmtree(GENERATED, ignore_errors=True)
        GENERATED.mkdir()
        for name, text in templates.items():
            (GENERATED / name).write_text(text)


@pytest.mark.parametrize(("name", "prefix"), VERSION_PREFIXES.items(), ids=list(VERSION_PREFIXES))
def test_each_copy_of_the_version_is_the_packages(name, prefix):
    assert set(re.findall(f"{prefix}(.*)", (ROOT / name).read_text(), re.MULTILINE)) == {__version__}, STALE


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == __version__


def test_the_charts_templates_equal_what_the_manifests_give():
    committed, generated = {path.name: path.read_text() for path in GENERATED.iterdir()}, chart.templates()
    assert [name for name in committed | generated if committed.get(name) != generated.get(name)] == [], STALE


def test_the_chart_has_no_symbolic_link():
    assert [path for path in CHART.rglob("*") if path.is_symlink()] == []
