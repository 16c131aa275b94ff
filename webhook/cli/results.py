"""`trialhook results`"""

import contextlib
import functools
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from webhook.cli.terminal import check_namespace, cluster_options
from webhook.errors import BadInput, Failure
from webhook.kube import names
from webhook.outcomes.leaderboard.ranking import Ranking
from webhook.outcomes.status.model import STATES


@click.command("results")
@click.option("-n", "--namespace", metavar="NAME", help="By default that of the kubeconfig's context.")
@click.option("-A", "--all-namespaces", is_flag=True, help="The trials of every namespace.")
@click.option("--experiment", metavar="NAME", help="Only the trials of this experiment, or of the Job of this name.")
@click.option("--trial", metavar="NAME", help="One trial in full: its attempts, what it used, and why it failed.")
@click.option("--all-runs", is_flag=True, help="Also the earlier Jobs of the same name; by default only the latest.")
@click.option("--sort", metavar="METRIC", help="Rank by this metric; by default the objective, or the first metric.")
@click.option(
    "--best",
    type=click.Choice(["lowest", "highest"]),
    help="Which value ranks first; by default as the objective says, or as a name like loss or accuracy implies.",
)
@click.option(
    "--rank-by",
    type=click.Choice(["last", "best"]),
    help="Each trial's last value, or the best that it ever had. By default the last, or for Katib's as Katib does.",
)
@click.option(
    "--state",
    "states",
    type=click.Choice(STATES, case_sensitive=False),
    multiple=True,
    help="Only the trials in this state; may be repeated.",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first N trials.")
@click.option("-o", "--output", type=click.Choice(["table", "json", "csv"]), default="table", show_default=True)
@click.option("--plot", type=Path, metavar="FILE", help="Also draw the trials into this .png or .svg file.")
@click.option("-w", "--watch", is_flag=True, help="Keep showing the trials as they change, until Ctrl-C.")
@click.option("--wait", is_flag=True, help="Return once all of the trials have ended; exit with 1 if none has won.")
@cluster_options
def command(plot: Path | None, kubeconfig: str | None, context: str | None, **flags: Any) -> None:
    """Compare trials by their metrics: stored, finished and running ones."""
    import asyncio

    from webhook.outcomes.leaderboard.show import ResultsOptions, show
    from webhook.pod.collector.replay import LogReplay

    options = ResultsOptions(**flags)
    if options.namespace:
        check_namespace(options.namespace, "--namespace")
    if options.experiment and not names.is_label_value(options.experiment):
        raise BadInput(f"--experiment: {options.experiment!r} is no label value; give that of trialhook.dev/experiment")
    draw = _drawing_into(plot) if plot else None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal's encoding has the sparkline's bars
    # Ctrl-C is how a watch ends, but a pipeline must not take an interrupted wait for a finished one.
    with contextlib.nullcontext() if options.wait else contextlib.suppress(KeyboardInterrupt):
        asyncio.run(show(options, LogReplay, draw, kubeconfig, context))


def _drawing_into(path: Path) -> Callable[[Ranking], None]:
    """A function that draws a ranking into `path`. The path is checked now, and not after a long --wait."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise BadInput(f"--plot: {path} has no known ending; name a .png or .svg file")
    if not path.parent.is_dir():
        raise BadInput(f"--plot: there is no folder {path.parent}; create it, or choose another place")
    try:
        from webhook.outcomes.leaderboard.plot import draw
    except ImportError:
        raise Failure("--plot needs matplotlib; install it with `pip install matplotlib`") from None
    return functools.partial(draw, path=path)
