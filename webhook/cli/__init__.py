"""The `trialhook` command. Each subcommand is a module with a `command`, loaded only when it runs."""

import importlib
import sys

import click

from webhook import __version__
from webhook.errors import Failure, printable

COMMANDS = {
    "preview": "Show what the webhook would do to the workloads in some files.",
    "serve": "Run the webhook.",
    "controller": "Store results, stop whole runs, and end stuck trials.",
    "install": "Put the webhook into a cluster.",
    "uninstall": "Take the webhook out of a cluster.",
    "enable": "Turn the Jobs and Pods of a namespace into trials.",
    "disable": "Leave a namespace alone again.",
    "doctor": "Say what is wrong with an installation, or why a workload is no trial.",
    "results": "Compare trials by their metrics.",
    "scan": "Show the metrics that can be read from a log.",
    "collect": "Read a trainer's metrics; this is the sidecar.",
}


def _load(name: str) -> click.Command:
    """Import a command, and give each of its options an environment variable named after the flag."""
    try:
        command: click.Command = importlib.import_module(f"{__name__}.{name}").command
    except ModuleNotFoundError as error:
        raise Failure(
            f"`{name}` needs the Python package {error.name}, which is not installed. The collector's image has only"
            " `collect`: give it as --collector-image, and the full one as --image"
        ) from None
    for option in _options(command):
        option.envvar = "TRIALHOOK_" + max(option.opts, key=len).lstrip("-").replace("-", "_").upper()
    return command


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option)]


def _is_meant_for_another_command(option: click.Option) -> bool:
    """Whether this option refuses the value of its variable, while another command's option accepts it.

    Commands share variables. TRIALHOOK_OUTPUT=csv suits `results`, and must not make `preview` fail.
    """
    if isinstance(option.type, click.Path) or _accepts_its_variable(option):  # a missing file is wrong for any command
        return False
    all_options = (each for name in COMMANDS for each in _options(_load(name)))
    return any(each.envvar == option.envvar and _accepts_its_variable(each) for each in all_options)


def _accepts_its_variable(option: click.Option) -> bool:
    context = click.Context(_trialhook)
    try:
        option.type_cast_value(context, option.value_from_envvar(context))
    except click.BadParameter:
        return False
    return True


class _LazyGroup(click.Group):
    """Imports only the command that runs, since the collector's image lacks what the others need."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = _load(cmd_name)
        for option in _options(command):
            if _is_meant_for_another_command(option):
                option.envvar = None
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group("trialhook", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="trialhook")
def _trialhook() -> None:
    """Turn ordinary training Pods and Jobs into trials.

    Each flag is also an environment variable: --cert-dir is TRIALHOOK_CERT_DIR.
    """


def main() -> None:
    try:
        _trialhook()
    except Failure as failure:
        click.echo("\n".join(map(printable, f"error: {failure}".split("\n"))), err=True)
        sys.exit(failure.exit_code)
