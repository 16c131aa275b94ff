"""The threads that the trainer gets, and what its cgroup says that it used."""

import os
import shlex
from pathlib import Path

import pytest

from tests.contract.wrapper.trainers import script
from webhook.contract.result import Usage
from webhook.contract.wrapper import LAUNCHERS, THREAD_VARIABLES
from webhook.pod.collector.trainer import read_usage

SHOW = "echo " + " ".join(f"${{{name}-unset}}" for name in THREAD_VARIABLES)
OWN_PATH = Path("/proc/self/cgroup").read_text().splitlines()[-1].removeprefix("0::")
VERSION_2 = {
    f"{OWN_PATH}/memory.peak": "5000",
    f"{OWN_PATH}/memory.stat": "anon 1\nfile 900\ninactive_file 100\nactive_file 200",
    f"{OWN_PATH}/cpu.stat": "usage_usec 1500000\nuser_usec 7",
}
VERSION_1 = {
    "memory/memory.max_usage_in_bytes": "5000",
    "memory/memory.stat": "inactive_file 100\nactive_file 200\ntotal_active_file 200",
    "cpuacct/cpuacct.usage": "1500000000",
}


def limited(node, text=SHOW, cpu=1):
    return node.admit(script(text, resources={"limits": {"cpu": cpu}}))


@pytest.mark.parametrize(
    ("cpu", "of_the_image", "shown"),
    [
        ("300m", {}, "1 1"),
        (4096, {}, f"{os.cpu_count()} {os.cpu_count()}"),
        (1, {"OMP_NUM_THREADS": "7"}, "7 unset"),
        (1, {"TF_NUM_INTRAOP_THREADS": "7"}, "1 7"),
    ],
)
def test_threads_follow_the_limit_up_to_the_nodes_cores_unless_the_image_sets_them(node, cpu, of_the_image, shown):
    assert node.run(limited(node, cpu=cpu), env=of_the_image)[:2] == (0, f"{shown}\n".encode())


def test_a_launcher_in_a_script_keeps_its_own_choice(node, tmp_path):
    admitted = limited(node, "cd . && sh ./run.sh *")
    for launcher in (*LAUNCHERS, "python"):
        (tmp_path / "run.sh").write_text(f"{SHOW}\n: {launcher} fit.py")
        assert node.run(admitted, cwd=tmp_path)[1] == (b"1 1\n" if launcher == "python" else b"unset unset\n"), launcher


@pytest.mark.parametrize(
    ("files", "member", "used"),
    [
        (VERSION_2, "$$", Usage(5000, 3.0, 300)),
        (VERSION_1, "$$", Usage(5000, 3.0, 300)),
        ({f"{OWN_PATH}/cpu.stat": "usage_usec 1500000"}, "$$", Usage(None, 3.0)),
        (VERSION_1 | VERSION_2, "0", None),
        ({}, "$$", None),
    ],
    ids=["version-2", "version-1", "an-old-kernel", "the-nodes", "none"],
)
def test_two_attempts_usage_comes_only_from_the_containers_own_cgroup(node, files, member, used):
    steps = ["mount -t tmpfs none /sys/fs/cgroup"]
    for name, text in files.items():
        folder, file = (
            shlex.quote(str(each)) for each in (Path(f"/sys/fs/cgroup/{name}").parent, f"/sys/fs/cgroup/{name}")
        )
        steps += [f"mkdir -p {folder}", f"echo '{text}' >{file}", f"echo {member} >{folder}/cgroup.procs"]
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]
    admitted = node.admit(script("echo done; exit 3"))
    assert [node.run(admitted, prefix=prefix) for _ in range(2)] == [(3, b"done\n", b"")] * 2
    assert read_usage(node.volume) == used
