"""These tests run on the lab's network: `make e2e`, or `tests/cluster/lab exec .venv/bin/pytest tests/cluster`."""

import os

import pytest

from tests.cluster.support import kube, lab


def pytest_configure(config):
    config.addinivalue_line("markers", "disruptive: disturbs the installation or the cluster; runs last, and alone")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("disruptive") is not None)


@pytest.fixture(scope="session", autouse=True)
def _inside_the_lab():
    # Anywhere else, the lab's addresses would be somebody else's.
    if os.environ.get("E2E_INSIDE") != str(lab.STATE):
        pytest.fail("the cluster tests need the lab: run `make e2e`, or see tests/cluster/lab", pytrace=False)


@pytest.fixture
def new_namespace():
    """Makes namespaces, with the arguments of `kube.create_namespace`. KEEP=1 leaves them for a look afterwards."""
    made = []

    def make(*args, **kwargs):
        made.append(kube.create_namespace(*args, **kwargs))
        return made[-1]

    yield make
    for name in made if not os.environ.get("KEEP") else ():
        kube.request("DELETE", f"/api/v1/namespaces/{name}")


@pytest.fixture
def namespace(new_namespace):
    """A new namespace whose Jobs and Pods become trials."""
    return new_namespace()
