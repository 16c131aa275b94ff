"""Puts the wrapper in front of the trainer's command."""

import posixpath
import re
from collections.abc import Generator

from msgspec import structs

from webhook.admission.katib.argv import Argv, as_katib_reads
from webhook.admission.mutations import collector as collector_volumes
from webhook.admission.mutations import katib as katib_volumes
from webhook.admission.mutations import shell as injected_shell
from webhook.admission.mutations.notes import Note, Notes, changed, warning
from webhook.admission.trial import Trial
from webhook.contract import collector, keys, tekton, wrapper
from webhook.contract.profile.settings import BUILT_IN
from webhook.errors import Denial
from webhook.kube import Json, defaults
from webhook.kube.expansion import literal
from webhook.kube.workloads import Workload, command_line

# An init system, or a script that signals its own process group.
_MUST_BE_FIRST_PROCESS = re.compile(r"^(?:/init|/sbin/init|/\S*/systemd)(?: |$)|\bkill (?:-\S+ ){0,2}(?:0\b|-\$)")
# These match only where a shell's command starts, so not in a comment or at the start of a quoted script.
_COMMAND_START = r"(?m)(?:^|[;&]) *+"
_KILL_AT_EXIT = re.compile(rf"""{_COMMAND_START}trap ["']kill (?:-TERM |-- )?0["'](?: \w{{1,16}}){{0,8}} EXIT\b""")
_TRAP_OR_EXEC = re.compile(rf"{_COMMAND_START}trap |\bexec (?![0-9]?[<>])")


def needs_command(workload: Workload, trial: Trial) -> bool:
    return trial.wraps_command and not workload.spec["containers"][trial.container.value].get("command")


def mutate(workload: Workload, trial: Trial) -> Notes:
    if not trial.wraps_command:
        return
    path, trainer = workload.container(trial.container.value)
    if trial.is_wrapper_optional and (obstacle := _obstacle(trainer, trial)):
        effect = "if it is evicted and exits with 0, it is not run again" if trial.sweep else "it is left unwrapped"
        yield warning(f"{path}.command: {effect}, since {obstacle}")
        return
    shell = ["/bin/sh"]
    if trial.shell.value == "injected":
        shell = [f"{injected_shell.inject(workload.spec, trainer, trial)['mountPath']}/busybox", "sh"]
        yield changed("a shell for an image that has none", trial.shell.source)

    earlier = wrapper.parse(trainer.get("command", []))
    argv = _argv_within(earlier) if earlier else (yield from _argv_to_wrap(path, trainer, trial, shell))
    if argv is None:
        return
    settings = _settings(workload.spec, trainer, trial, argv, shell)
    if earlier and (count := earlier.setting(wrapper.THREADS)):  # threads.py decides on that one
        settings.append(f"{wrapper.THREADS}={count}")
    wrapped = wrapper.Wrapped(shell, _script(workload.spec, trial, argv, earlier), settings, argv.command)
    if wrapped != earlier:
        trainer["command"] = wrapped.to_words()
        yield _note(trial, argv)


def _argv_within(earlier: wrapper.Wrapped) -> Argv:
    join = earlier.setting("join") or ""
    return Argv(earlier.command, int(join) if re.fullmatch("[0-9]{1,6}", join) else None)


def _argv_to_wrap(path: str, trainer: Json, trial: Trial, shell: list[str]) -> Generator[Note, None, Argv | None]:
    """What the wrapper is to run, for a command that does not start with it. None if it is wrapped in another way."""
    words = command_line(trainer)
    if wrapper.is_among(words):  # another injector has put its own program in front, and runs ours
        return None
    if trial.katib and any(wrapper.KATIB_WORDS in word and "$$.pid" in word for word in words):
        fix = "`trialhook doctor` says how to remove that"
        yield warning(f"{path}.command: Katib's own injector wrapped it first; {fix}")
        return None
    from_image = [] if trainer.get("command") else _image_words(path, trainer, trial)
    if trial.collection:
        _require_no_kill_at_exit(path, from_image + words)
    if trial.argv.value == "katib" and not trial.is_wrapper_optional:
        argv = as_katib_reads(from_image, trainer, shell)
    else:
        argv = Argv(from_image + trainer.get("command", []))
    if argv.caveat:
        fix = f"annotate {keys.ARGV}: exact to pass them as they are"
        yield warning(f"{path}.command: {argv.caveat}, as Katib does; {fix}")
    yield from _warn_of_lost_variables(path, trainer)
    return structs.replace(argv, is_from_image=True) if from_image else argv


def _require_no_kill_at_exit(path: str, words: list[str]) -> None:
    """Behind the wrapper, `kill 0` also kills the script. Another trap or `exec` may prevent that, so those pass."""
    script = "\n".join(words)
    if "kill" in script and _KILL_AT_EXIT.search(script) and len(_TRAP_OR_EXEC.findall(script)) == 1:
        raise Denial(
            "bad_metrics",
            f"{path}: its script's `trap 'kill 0' EXIT` would fail even a good run, since collecting metrics puts a"
            " wrapper in front of the script; remove the trap, as background processes end with the container",
        )


def _note(trial: Trial, argv: Argv) -> Note:
    if trial.is_wrapper_optional:
        purpose = "has it run again if it is interrupted"
    else:
        purpose = "tells the collector what it prints and how it ends"
    source = _source_of_wrapper(trial) + (", and the image's ENTRYPOINT and CMD" if argv.is_from_image else "")
    return changed(f"runs the command unchanged, and {purpose}", source)


def _source_of_wrapper(trial: Trial) -> str:
    """Returns what asked for the metrics or the retries, and so for the wrapper, as --explain names it."""
    if trial.katib:
        return trial.katib.source
    asked = trial.collection.names if trial.collection else trial.sweep or trial.defaults.job.retry_disruptions
    return asked.source if asked else BUILT_IN


def _obstacle(container: Json, trial: Trial) -> str | None:
    """Why a wrapper could keep this container from running as it does bare, with the fix; None if nothing says so."""
    words = container.get("command", [])
    if wrapper.is_among(command_line(container)):
        return None
    if not words and (image := trial.images.get(container["name"])):
        words = [*image.entrypoint, *(container.get("args") or image.cmd)]
    if not words:
        return "the image's ENTRYPOINT could not be read from its registry; set `command`"
    if _MUST_BE_FIRST_PROCESS.search(" ".join(words + container.get("args", []))):
        return "it must be its container's first process, and gets no wrapper; have it exit with 143 on SIGTERM"
    if odd := _odd_variables(container):
        return f"a wrapper would drop the variable {odd[0]}; use letters, digits and _ in its name"
    return None


def _script(spec: Json, trial: Trial, argv: Argv, earlier: wrapper.Wrapped | None) -> str:
    """The stub if a container of ours brings wrapper.sh, and otherwise a whole script."""
    if trial.is_wrapper_optional and trial.shell.value == "injected":
        return earlier.script if earlier else wrapper.STUB
    sidecar, is_for_katib = collector.container_in(spec), bool(trial.katib and trial.katib.collector)
    if sidecar and not is_for_katib and tuple(sidecar.get("command", ())) == wrapper.COLLECTOR_COMMAND:
        # If wrapper.sh never came, the stub could not run words that are yet to be joined.
        return wrapper.STUB if argv.join_after is None else wrapper.SCRIPT
    if earlier:
        was_for_katib = any(word.startswith(wrapper.KATIB_WORDS) for word in earlier.settings)
        has_lost_collector = earlier.script == wrapper.STUB and not sidecar
        if was_for_katib == is_for_katib and not has_lost_collector:
            return earlier.script  # it may be another release's, and must stay with that release's collector
    return wrapper.KATIB_SCRIPT if is_for_katib else wrapper.SCRIPT


def _settings(spec: Json, trainer: Json, trial: Trial, argv: Argv, shell: list[str]) -> list[str]:
    """The words between the script and the trainer's command, which `_th_read_settings` in wrapper.sh explains."""
    directory, log, mode = "", None, []
    if trial.katib and (katib := trial.katib.collector):
        directory = literal(
            katib_volumes.metrics_mount(spec, trainer, katib)["mountPath"] if katib.log else katib.directory or ""
        )
        log = katib.log and f"{directory}/{posixpath.basename(katib.log)}"
        mode = [wrapper.KATIB_WORDS + literal(katib.directory or "")]
    elif wanted := trial.collection:
        directory = collector_volumes.shared_mount(spec, trainer)["mountPath"]
        log = f"{directory}/{collector.LOG_FILE}" if wanted.is_primary_pod and not wanted.options.path else None
        mode = ["watch"] if wanted.rules and not wanted.has_peers else []
        if wanted.obeys_controller:
            mode.append(f"control={collector_volumes.control_mount(spec, trainer)['mountPath']}/{collector.STOP_FILE}")
        mode += ["peers"] if wanted.has_peers else []
    elif trial.shell.value == "injected":
        directory = posixpath.dirname(shell[0])
    else:
        directory = collector_volumes.shared_mount(spec, trainer)["mountPath"]
    if trial.retries_interruptions:
        mode.append(wrapper.RETRY)
    if tekton.is_step(trainer):
        mode.append("relayed")
    settings = [f"dir={directory}", f"grace={spec.get('terminationGracePeriodSeconds', defaults.GRACE_SECONDS)}"]
    if log:
        settings.append(f"log={log}")
    if argv.join_after is not None:
        settings.append(f"join={argv.join_after}")
    if trial.shell.value == "injected":
        settings.append(f"busybox={shell[0]}")
    return settings + mode


def _image_words(path: str, container: Json, trial: Trial) -> list[str]:
    """What the runtime would put in front of `args`. The kubelet never expands it, so neither may it now."""
    image = trial.images[container["name"]]
    words = image.entrypoint if container.get("args") else image.entrypoint + image.cmd
    if not words and not container.get("args"):
        raise Denial("nothing_to_run", f"{path}.image: it has neither ENTRYPOINT nor CMD; set `command`")
    return [literal(word) for word in words]


def _odd_variables(container: Json) -> list[str]:
    return [entry["name"] for entry in container.get("env", ()) if not entry["name"].isidentifier()]


def _warn_of_lost_variables(path: str, container: Json) -> Notes:
    if odd := _odd_variables(container):
        yield warning(
            f"{path}.env: most shells drop {', '.join(odd[:5])} from a wrapped command; use letters, digits and _"
        )
