import time


def until(check, seconds=30, what=None):
    """The first true result of `check`; fails the test when the time is up."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (result := check()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what or check}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result
