"""The options that choose a cluster, shared by the commands that talk to one."""

from collections.abc import Callable
from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., None])


def cluster_options(command: _Command) -> _Command:
    """Adds the parameters `kubeconfig` and `context`."""
    kubeconfig = click.option("--kubeconfig", metavar="FILE", help="By default $KUBECONFIG, then ~/.kube/config.")
    context = click.option("--context", metavar="NAME", help="A context of the kubeconfig; by default the current.")
    return kubeconfig(context(command))
