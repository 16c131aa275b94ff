"""Plays /tekton/bin/entrypoint: waits for the step before, runs the command in a new group, and posts its end."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

end = sys.argv.index("--")
flags = dict(zip(sys.argv[1:end:2], sys.argv[2:end:2], strict=True))
wait_file, post_file = flags["-wait_file"], flags["-post_file"]


def finish(code):
    Path(f"{post_file}.err" if code else post_file).touch()
    sys.exit(code)


print("waiting", flush=True)
while not Path(wait_file).exists():
    if Path(f"{wait_file}.err").exists():
        finish(1)
    time.sleep(0.05)
signal.signal(signal.SIGTERM, lambda number, _: os.killpg(step.pid, number))
step = subprocess.Popen([flags["-entrypoint"], *sys.argv[end + 1 :]], process_group=0)
finish(step.wait())
