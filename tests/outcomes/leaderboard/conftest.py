import pytest

from tests.outcomes.leaderboard.namespace import Namespace
from tests.support.apiserver import api_server


@pytest.fixture
def namespace(tmp_path):
    with api_server(tmp_path) as api:
        yield Namespace(api)
