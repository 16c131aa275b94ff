import random
import shutil

import pytest

from tests.support import kubelet, previewing
from tests.support.objects import container, pod
from tests.support.registry import registry

# Prints each argument with a NUL after it, which no argument can hold.
SHOW = [shutil.which("printf"), "%s\\0", "start"]
PIECES = [
    *" \t\n\r'\"`\\$()[]{}<>|&;*?~#!=%-",
    *("", "--", "$$", "$(NOTE)", "$$(NOTE)", "$(UNKNOWN)", "$(", "${HOME}", "$@", "$1", "join=1", "dir=/", "-c"),
    *("trialhook", "word", "é", "日本語", "🙂", "\x01", "\x7f", "\u0081", "\u0088"),
]
NOTE = [{"name": "NOTE", "value": 'it\'s "a"; $(b) $$'}]


def draw_words(rng):
    return ["".join(rng.choices(PIECES, k=rng.randrange(5))) for _ in range(rng.randrange(12))]


def shown(output):
    return output.decode().split("\0")[1:-1]


@pytest.mark.parametrize("seed", range(12))
def test_any_argv_reaches_the_trainer_byte_for_byte(node, seed):
    rng = random.Random(seed)
    bare = container(command=SHOW + draw_words(rng), args=draw_words(rng) + draw_words(rng), env=NOTE)
    wrapped = node.admit(bare)
    code, output, _ = node.run(wrapped)
    assert (code, shown(output)) == (0, kubelet.argv(bare)[len(SHOW) :])
    assert wrapped["args"] == bare["args"]


@pytest.mark.parametrize("seed", range(4))
def test_an_images_words_are_never_expanded(node, seed, tmp_path):
    rng = random.Random(seed)
    entrypoint, cmd = [*SHOW, "$(NOTE)", *draw_words(rng)], ["a$$b", *draw_words(rng)]
    with registry(tmp_path) as images:
        bare = container(image=images.push("fit:1", entrypoint, cmd), command=None, env=NOTE)
        bare |= {"args": ["$(NOTE)", *draw_words(rng)]} if seed % 2 else {}
        wrapped = node.admit(bare, flags=["--registries", str(images.settings_file())])
    assert shown(node.run(wrapped)[1]) == kubelet.argv(bare, entrypoint, cmd)[len(SHOW) :]


KATIB = {"trialhook.dev/argv": "katib"}
SCRIPT = 'printf "%s\\0" start'


@pytest.mark.parametrize(
    ("command", "args", "expected"),
    [
        (["printf", "'%s\\0'", "start"], ["--net=\"{'a': [1, 2]}\"", "--lr 1"], ["--net={'a': [1, 2]}", "--lr", "1"]),
        (["cd", "/", "&&", SCRIPT], ["$PWD"], ["/"]),
        (["WHO=me", "sh", "-c", f"'{SCRIPT} $WHO'"], [], ["me"]),
        ([SCRIPT, "$(TWO)"], [], ["one", "two"]),
        (["sh", "-c"], [SCRIPT, "--lr=1", "a b"], ["--lr=1", "a", "b"]),
        (["/bin/sh", "-ec", f"{SCRIPT} 'a  b' # comment"], [], ["a  b"]),
        (["bash", "-eo", "pipefail", "-c", f"{SCRIPT} x\n{SCRIPT}\n"], [], ["x", "start"]),
        (["sh", "-c", f"{SCRIPT} '$1'"], ["--lr=1"], ["$1", "--lr=1"]),
        (["env", "WHO=me", "sh", "-c", f"true; {SCRIPT} $WHO"], [], ["me"]),
        (["sh", "-c", f'{SCRIPT} "$0" "$@"'], ["zero", "one two"], ["zero", "one two"]),
        (["sh", "-c", f'{SCRIPT} "${{1}}"', "zero"], ["one two"], ["one two"]),
    ],
)
def test_katibs_reading_of_argv_is_kept(node, command, args, expected):
    bare = container(command=command, args=args, env=[{"name": "TWO", "value": "one two"}])
    wrapped = node.admit(bare, annotations=KATIB)
    assert shown(node.run(wrapped)[1]) == expected
    assert wrapped["args"] == args
    assert node.admit(wrapped, annotations=KATIB) == wrapped


def test_under_katib_an_images_words_stay_exact_beside_the_users(node, tmp_path):
    with registry(tmp_path) as images:
        bare = container(image=images.push("fit:1", [*SHOW, "it's $HOME; $$"]), command=None, args=["--lr 1"])
        wrapped = node.admit(bare, annotations=KATIB, flags=["--registries", str(images.settings_file())])
    assert shown(node.run(wrapped)[1]) == ["it's $HOME; $$", "--lr", "1"]


@pytest.mark.parametrize(
    "command",
    [["sh"], ["sh", "-c"], ["python", "fit.py", "--lr=0.1", "--run=$(TRIAL_NAME)", "naïve"], ["bash", "run.sh", "a#b"]],
)
def test_under_katib_plain_words_need_no_shell_and_give_no_warning(command):
    result = previewing.once(pod(container(command=command), annotations=KATIB | {"trialhook.dev/metrics": "loss"}))
    wrapped = result.container["command"]
    assert (wrapped[wrapped.index("--") + 1 :], result.warnings) == (command, [])


def test_a_command_that_only_looks_like_the_wrapper_is_kept_whole(node):
    bare = container(command=["sh", "-c", f'{SCRIPT} "$0" "$@"', "trialhook", "--", "a"])
    assert shown(node.run(node.admit(bare))[1]) == ["trialhook", "--", "a"]
