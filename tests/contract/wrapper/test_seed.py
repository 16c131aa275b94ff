"""The copy of what the image has under a new volume."""

import os
import shutil
import subprocess

import pytest

from tests.support import kubelet
from webhook.contract import wrapper


def seed(node, directory, *prefix):
    busybox = shutil.which("busybox") if node.shell_name == "busybox" else None
    words = kubelet.argv({"command": wrapper.seeder_command(str(directory), str(node.volume), busybox)})
    command = [*prefix, node.shell, *words[words.index("-c") :]]
    return subprocess.run(command, env={"PATH": "/nowhere"}, capture_output=True, text=True)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "my model/.cache").mkdir(parents=True)
    (tmp_path / "my model/.cache/weights").write_bytes(bytes(100_000))
    return tmp_path / "my model"


def test_files_keep_their_modes_times_and_links(node, model):
    (model / "fit").touch(0o750)
    os.utime(model / "fit", (1, 1))
    (model / "latest").symlink_to(".cache/weights")
    model.chmod(0o700)
    assert seed(node, model).returncode == 0
    copied = (node.volume / "fit").stat()
    assert (copied.st_mode & 0o777, copied.st_mtime, node.volume.stat().st_mode & 0o777) == (0o750, 1, 0o777)
    assert str((node.volume / "latest").readlink()) == ".cache/weights"
    assert (node.volume / "latest").stat().st_size == 100_000


def test_a_directory_that_the_image_lacks_stays_empty(node, tmp_path):
    assert (seed(node, tmp_path / "results").returncode, list(node.volume.iterdir())) == (0, [])


def test_a_file_that_the_trainer_could_not_read_is_passed_over(node, model):
    (model / "private").touch(0)
    assert seed(node, model, shutil.which("unshare"), "--user").returncode == 0  # which takes root's powers away
    assert [path.name for path in node.volume.iterdir()] == [".cache"]


def test_a_copy_that_does_not_fit_fails_with_the_fix(node, model):
    small = f'/bin/mount -t tmpfs -o size=16k none {node.volume} && exec "$@"'
    done = seed(node, model, shutil.which("unshare"), "--map-root-user", "--mount", "/bin/sh", "-c", small, "sh")
    assert (done.returncode, "put metrics.path in a directory of its own" in done.stderr) == (1, True)
