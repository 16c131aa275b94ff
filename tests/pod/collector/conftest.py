import pytest

from tests.pod.collector.pod import Pod


@pytest.fixture
def pod(tmp_path):
    pod = Pod(tmp_path)
    yield pod
    pod.kill()
