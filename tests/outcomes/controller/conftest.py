import pytest

from tests.outcomes.controller.trials import Trials, controller
from tests.support.apiserver import api_server


@pytest.fixture
def unwatched(tmp_path):
    """A cluster of the test's own, with no controller yet."""
    with api_server(tmp_path) as api:
        yield Trials(api)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """A cluster with a controller, shared since that takes a second to start. Each test names its own trials."""
    with api_server(tmp_path_factory.mktemp("cluster")) as api:
        trials = Trials(api)
        with controller(api.kubeconfig):
            yield trials
