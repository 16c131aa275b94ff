"""What the cluster's commands share: progress lines, and the options that choose a cluster and a namespace."""

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

import click

from webhook.errors import BadInput, printable
from webhook.kube import names

_Command = TypeVar("_Command", bound=Callable[..., None])

_COLOURS = {
    **dict.fromkeys(("created", "checked", "ok"), "green"),
    **dict.fromkeys(("changed", "deleted"), "cyan"),
    "warning": "yellow",
    "FAILED": "red",
}


def show(word: str, text: str, *, err: bool = False) -> None:
    """Prints a coloured word and then `text`, with control characters escaped, as it may come from the cluster."""
    click.echo(f"{click.style(word.ljust(9), fg=_COLOURS.get(word))} {printable(text)}", err=err)


class LineCounter(Counter[str]):
    """Shows lines, and counts them by their first word."""

    def show(self, word: str, text: str) -> None:
        self[word] += 1
        show(word, text)


def cluster_options(command: _Command) -> _Command:
    """Adds the parameters `kubeconfig` and `context`."""
    kubeconfig = click.option("--kubeconfig", metavar="FILE", help="By default $KUBECONFIG, then ~/.kube/config.")
    context = click.option("--context", metavar="NAME", help="A context of the kubeconfig; by default the current.")
    return kubeconfig(context(command))


def is_from_variable(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is click.core.ParameterSource.ENVIRONMENT


def announce_home(home: str | None, *, err: bool = False) -> None:
    """Prints trialhook's own namespace if a variable chose it, since the user may have meant the trials' namespace."""
    if is_from_variable("home"):
        show("namespace", f"{home}, from the variable TRIALHOOK_NAMESPACE", err=err)


def announce_cluster(context: str | None, server: str) -> None:
    """Prints the cluster on stderr, and any TRIALHOOK_ variable that chose it, since kubectl would not follow that."""
    variables = [f"TRIALHOOK_{name.upper()}" for name in ("kubeconfig", "context") if is_from_variable(name)]
    source = f", chosen by {' and '.join(variables)}" if variables else ""
    show("context", f"{context or 'none, so the service account of this pod'}, at {server}{source}", err=True)


def check_namespace(name: str, given_as: str) -> str:
    if not names.is_namespace(name):
        raise BadInput(
            f"{given_as}: {name!r} is no namespace's name; use up to 63 lower-case letters, digits and dashes"
        )
    return name


namespace_argument = click.argument("namespace", callback=lambda _, __, name: check_namespace(name, "NAMESPACE"))
home_option = click.option(
    "--namespace",
    "home",
    metavar="NAME",
    callback=lambda _, __, name: None if name is None else check_namespace(name, "--namespace"),
    help="The namespace of trialhook itself; by default where it is installed, else trialhook.",
)
