import re

import pytest

from tests.support.cli import ROOT, trialhook

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "certs/README.md"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readmes_diff_is_cut_from_the_real_one():
    shown = (ROOT / "README.md").read_text().split("```diff\n")[1].split("```")[0]
    real = trialhook("preview", ROOT / "examples/job.yaml", "-o", "diff").stdout
    assert re.search(".*".join(map(re.escape, shown.split(" ...\n"))), real, re.DOTALL)
