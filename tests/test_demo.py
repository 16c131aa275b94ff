import re
import subprocess
import sys

from tests.support.cli import ROOT, environment


def test_the_demo_turns_a_job_and_a_pod_into_trials_runs_them_and_prints_their_metrics(tmp_path):
    # The user's own settings must not reach the demo's server.
    env = environment(TMPDIR=tmp_path, TRIALHOOK_CERT_DIR=tmp_path / "absent", PYTHONUTF8=1)

    demo = subprocess.run([sys.executable, ROOT / "examples/demo/run.py"], env=env, capture_output=True, text=True)

    assert (demo.returncode, demo.stderr) == (0, "")
    assert re.search(r"^\+ +- name: trialhook-collector$", demo.stdout, re.MULTILINE)
    assert "the image's ENTRYPOINT and CMD" in demo.stdout
    assert demo.stdout.count("sent again: a patch of 0 operations") == 2
    assert """‹--lr=2› ‹--note=fit-fast isn't "slow"; $HOME && *›""" in demo.stdout
    printed = re.findall(r"^epoch 4: accuracy=(\S+)", demo.stdout, re.MULTILINE)
    collected = re.findall(r"^fit\S* +0 +accuracy +(\S+)", demo.stdout, re.MULTILINE)
    assert len(collected) == 2
    assert list(map(float, collected)) == list(map(float, printed))
    assert not list(tmp_path.iterdir())
