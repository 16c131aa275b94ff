"""`trialhook collect`"""

from pathlib import Path

import click

from webhook.cli.metric_options import OnePerLine, metric_names
from webhook.contract import result
from webhook.contract.collector import DIRECTORY, FORMATS, Arguments, Objective, StopRule
from webhook.errors import BadInput
from webhook.pod.collector import sidecar
from webhook.pod.collector.rules import COMPARISONS


@click.command("collect")
@click.option("--metrics", required=True, metavar="NAME,...", help="The metrics to collect.")
@click.option("--path", type=Path, metavar="FILE", help="Read this file, and not the trainer's output.")
@click.option("--format", "format_", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--pattern", type=OnePerLine(), multiple=True, metavar="REGEX", help="Its two groups: a name, a value.")
@click.option(
    "--stop-when", type=OnePerLine(), multiple=True, metavar="JSON", help="One entry of a profile's stopWhen."
)
@click.option("--objective", metavar="JSON", help="A profile's objective, which says whether lower is better.")
@click.option("--shown-path", metavar="FILE", help="What --path is called in the trainer's container, for hints.")
@click.option("--control", metavar="FILE", help="Holds the controller's reason once it stops this pod.")
@click.option("--whole-run", is_flag=True, help="Report a rule that fires, and leave the stop to the controller.")
@click.option("--unwrapped", is_flag=True, help="The trainer has no wrapper to say when it ends.")
@click.option("--mlflow-uri", metavar="URL", help="Send the series to this MLflow server.")
@click.option("--dir", "directory", type=Path, default=DIRECTORY, show_default=True, help="Shared with the wrapper.")
@click.option("--result", "message", type=Path, default="/dev/termination-log", show_default=True, metavar="FILE")
@click.option(
    "--result-bytes",
    type=click.IntRange(min=result.SHORTEST_MESSAGE, clamp=True),
    default=result.LONGEST_MESSAGE,
    show_default=True,
    help="The most that the result may take in that file.",
)
def command(
    metrics: str,
    path: Path | None,
    format_: str,
    pattern: tuple[str, ...],
    stop_when: tuple[str, ...],
    objective: str | None,
    shown_path: str | None,
    control: str | None,
    whole_run: bool,
    unwrapped: bool,
    mlflow_uri: str | None,
    directory: Path,
    message: Path,
    result_bytes: int,
) -> None:
    """Read a trainer's metrics until SIGTERM; this is the sidecar.

    The result goes to the termination message, and from time to time to standard output.
    """
    names = metric_names(metrics)
    if not directory.is_dir():
        raise BadInput(f"--dir: {directory} is no directory; name the one that the wrapper writes to")
    arguments = Arguments(
        metrics=names,
        path=str(path) if path else None,
        format=format_,
        patterns=pattern,
        rules=tuple(map(_rule, stop_when)),
        objective=_objective(objective) if objective else None,
        shown_path=shown_path,
        control=control,
        whole_run=whole_run,
        unwrapped=unwrapped,
    )
    sidecar.run(arguments, directory, message, result_bytes, mlflow_uri)


def _objective(text: str) -> Objective:
    try:
        return Objective.parse(text)
    except ValueError:
        example = '{"name": "loss", "goal": "minimize"}'
        raise BadInput(f"--objective: {text!r} is not an objective such as {example}, or maximize") from None


def _rule(text: str) -> StopRule:
    try:
        return StopRule.parse(text)
    except ValueError:
        example = '{"name": "loss", "comparison": "greater", "value": 10, "startStep": 5}'
        cause = f"{text!r} is not a rule such as {example}; the comparisons are {', '.join(COMPARISONS)}"
        raise BadInput(f"--stop-when: {cause}") from None
