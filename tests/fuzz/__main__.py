"""python -m tests.fuzz [TARGET...]: fuzz each target with atheris for FUZZ_SECONDS (60). A find is saved in finds/."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

FINDS = Path(__file__).with_name("finds")

if os.environ.get("FUZZ_TARGET"):  # libFuzzer ends its process, so each target has one of its own
    with atheris.instrument_imports(include=["webhook"]):
        from tests.fuzz import targets
    atheris.Setup(sys.argv, getattr(targets, os.environ["FUZZ_TARGET"]))
    atheris.Fuzz()

from tests.fuzz import targets  # noqa: E402

failed = False
for target, seeds in targets.SEEDS.items():
    name = target.__name__
    if sys.argv[1:] and name not in sys.argv[1:]:
        continue
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
        FINDS.mkdir(exist_ok=True)
        limits = [f"-max_total_time={os.environ.get('FUZZ_SECONDS', 60)}", "-timeout=10", "-max_len=4096"]
        command = [sys.executable, "-m", "tests.fuzz", corpus, f"-artifact_prefix={FINDS}/{name}-", *limits]
        run = subprocess.run(command, env=os.environ | {"FUZZ_TARGET": name}, capture_output=True, errors="replace")
    print(f"{name}: {run.stdout + run.stderr[-1500:] if run.returncode else run.stderr.splitlines()[-1]}", flush=True)
    failed |= run.returncode != 0
sys.exit(failed)
