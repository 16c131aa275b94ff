import pytest

from tests.pod.collector.reading import CAPTURED, result_of
from webhook.contract.collector import Arguments
from webhook.pod.collector.replay import LogReplay


def replayed(data, size, names="loss", **options):
    replay = LogReplay(Arguments(tuple(names.split(",")), **options))
    for start in range(0, len(data), size):
        replay.feed(data[start : start + size])
    return replay.result()


@pytest.mark.parametrize("size", [1, 7, 10**6])
def test_a_log_cut_anywhere_gives_what_the_collector_read(size):
    log, names = (CAPTURED / "lightning-2.6.txt").read_bytes(), "val_loss,absent"
    found, expected = replayed(log, size, names), result_of(log, names=names)
    assert (list(found.metrics), found.metrics, list(found.missing)) == (["val_loss"], expected.metrics, ["absent"])


@pytest.mark.parametrize("size", [1000, 10**6])
def test_a_long_line_is_cut_and_the_last_needs_no_end(size):
    assert replayed(b"loss=3 " + b"x" * 200_000 + b" loss=9\nloss=1", size).metrics["loss"].curve == [3, 1]


@pytest.mark.parametrize("options", [{"path": "/metrics.log"}, {"patterns": (r"(loss)=(\S+)",)}])
def test_the_log_does_not_stand_in_for_a_file_or_a_pattern(options):
    result = replayed(b"loss=1\n", 9, **options)
    assert (result.metrics, list(result.missing)) == ({}, ["loss"])


def test_a_log_is_never_quoted_since_its_secrets_are_not_known():
    assert "plum" not in replayed(b"+ fit --hub plum loss mse\n", 9).missing["loss"]
