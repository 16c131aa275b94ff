"""What a result keeps of a failed attempt's output."""

import json

import pytest

from webhook.contract.collector import ATTEMPT_MARK
from webhook.contract.masking import Masker
from webhook.contract.result import READ_FOR_LAST_LINES, last_lines

TRACEBACK = ['  File "fit.py", line 3', "KeyError: 'label'"]


@pytest.mark.parametrize(
    ("ending", "is_quoted"), [("1 crashed", True), (None, True), ("0 finished", False), ("143 interrupted", False)]
)
def test_only_the_attempt_that_failed_is_quoted(pod, ending, is_quoted):
    pod.print(b"an earlier attempt\n" + ATTEMPT_MARK + b"\n")
    pod.print("\r 1%\r50%\r\x1b[32m100%\x1b[0m\r\n--password=hunter2\n" + "\n".join(TRACEBACK))
    pod.start()
    assert pod.finish(ending).get("lastLines") == (["100%", "--password=***", *TRACEBACK] if is_quoted else None)


def test_a_long_log_that_was_freed_keeps_its_end_and_a_small_message_its_last_three_lines(pod):
    lines = [f"line {number:058}" for number in range(32 * 1024 + 20)]  # a little over 2 MiB
    pod.print("\n".join(lines) + "\n")
    pod.start("--result-bytes=1024")
    assert pod.finish("1 crashed")["lastLines"] == lines[-3:]
    assert json.loads(pod.log().splitlines()[-1])["lastLines"] == lines[-32:]


def test_short_lines_are_kept_from_the_end():
    assert last_lines("".join(f"{number}\n" for number in range(100)).encode(), Masker())[-2:] == ["98", "99"]


def test_a_secret_that_is_cut_at_the_start_of_what_is_read_is_left_out():
    output = b"open sesame".ljust(READ_FOR_LAST_LINES - 1) + b"\nfailed"
    assert last_lines(output, Masker(["open sesame"])) == ["failed"]
