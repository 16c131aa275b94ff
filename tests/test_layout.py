import re

from tests.support.cli import ROOT


def test_no_test_imports_another():
    imports_a_test = re.compile(r"^\s*(?:from|import) .*\btest_\w+", re.MULTILINE)
    files = [*ROOT.glob("tests/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    assert [str(file.relative_to(ROOT)) for file in files if imports_a_test.search(file.read_text())] == []


def test_each_room_has_a_folder_of_tests():
    rooms = {package.parent.name for package in ROOT.glob("webhook/*/__init__.py")}
    assert rooms - {folder.name for folder in ROOT.glob("tests/*/")} == set()
