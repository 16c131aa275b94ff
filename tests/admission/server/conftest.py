import pytest

from tests.support.apiserver import api_server
from tests.support.server import serve


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """With no cluster."""
    with serve(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path) as api:
        yield api
