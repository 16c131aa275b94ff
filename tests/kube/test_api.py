"""An API server that asks for a request again, as it does while a watch cache starts."""

import asyncio

import pytest

from tests.outcomes.leaderboard.namespace import Namespace, message
from tests.support.apiserver import api_server
from webhook.kube.client.api import ApiError, connect


@pytest.fixture
def api(tmp_path):
    with api_server(tmp_path) as api:
        yield api


async def status_of_a_read(api):
    async with connect(str(api.kubeconfig)) as client:
        try:
            await client.request("GET", "/api/v1")
        except ApiError as error:
            return error.status
    return 200


def test_results_waits_for_a_server_that_warms_up(api):
    namespace = Namespace(api)
    namespace.pod("fit", message(loss=1))
    api.warming_up["pods"] = [(429, "1"), (503, "0"), (500, "0")]
    assert (namespace.winner("--wait"), api.warming_up["pods"]) == ("fit", [])


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([(429, "0")] * 10, 200),
        ([(429, "0")] * 11, 429),
        ([(503, None)], 503),
        ([(503, "soon")], 503),
        ([(403, "0")], 403),
        ([(429, "3600")], 429),
    ],
)
def test_a_request_is_repeated_only_when_asked_ten_times_at_most_and_within_its_timeout(api, replies, status):
    api.warming_up["v1"] = [*replies]
    assert asyncio.run(status_of_a_read(api)) == status
