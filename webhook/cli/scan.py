"""`trialhook scan`"""

import json
import shutil
import tempfile
from pathlib import Path

import click

from webhook.cli.metric_options import OnePerLine, metric_names
from webhook.contract import keys
from webhook.contract.collector import FORMATS, Arguments
from webhook.contract.curve import Metric
from webhook.contract.result import sparkline
from webhook.errors import BadInput, Failure, printable
from webhook.pod.collector.readers import patterns
from webhook.pod.collector.scanning import MOST_NAMES, scan


@click.command("scan")
@click.argument("file", type=click.Path(exists=True, allow_dash=True))
@click.option("--metrics", metavar="NAME,...", help="Read only these, just as a trial would.")
@click.option("--pattern", type=OnePerLine(), multiple=True, metavar="REGEX", help="Its two groups: a name, a value.")
@click.option(
    "--format", "format_", type=click.Choice(FORMATS), help="By default tensorboard for event files, or text."
)
def command(file: str, metrics: str | None, pattern: tuple[str, ...], format_: str | None) -> None:
    """Show the metrics that can be read from FILE, and the annotation that collects them.

    FILE is a log, a table, or a directory of TensorBoard's event files; - is standard input.
    The exit code is 1 if nothing can be read, or if a trial with these names would report a doubt.
    """
    path = Path(file)
    format_ = format_ or ("tensorboard" if path.is_dir() or "tfevents" in path.name else "text")
    if path.is_dir() and format_ != "tensorboard":
        raise BadInput(f"{file} is a directory, which only --format=tensorboard reads; name a file in it")
    if pattern and format_ != "text":
        raise BadInput(f"--pattern reads text, and the format is {format_}; leave out one of the two")
    patterns.compiled(pattern, _refuse)
    names = metric_names(metrics) if metrics is not None else ()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            source = path if path.is_dir() else _as_regular_file(file, Path(scratch), format_)
            arguments = Arguments(names, str(source), format_, pattern, shown_path=file, unwrapped=True)
            result, suggested, is_truncated = scan(arguments, Path(scratch))
        except OSError as error:
            raise BadInput(f"cannot read {file}: {error.strerror}") from None
    if result.metrics:
        click.echo(_table(result.metrics))
    if suggested:
        click.echo("\n" + _annotations(suggested, arguments))
    ambiguous = [name for name in names if any(each.startswith(f"{name} is ambiguous") for each in result.problems)]
    notes = [f"{name}: {hint}" for name, hint in result.missing.items() if name not in ambiguous] + result.problems
    notes += [f"only the {MOST_NAMES} most frequent names were tried; ask for others with --metrics"] * is_truncated
    for note in notes:
        click.echo(printable(note), err=True)
    if result.missing or result.problems:
        raise click.exceptions.Exit(1)
    if not result.metrics:
        raise Failure(f"no metric can be read from {file}; print lines such as loss=0.5, or try --pattern")


def _refuse(problem: str) -> None:
    raise BadInput(f"--pattern: {problem.partition(' is ignored: ')[2]}")


def _as_regular_file(file: str, scratch: Path, format_: str) -> Path:
    """A path that can be read twice, as a pipe cannot. An event file is copied to a directory of its own."""
    if Path(file).is_file() and format_ != "tensorboard":
        return Path(file)
    copy = scratch / "input.tfevents"
    with click.open_file(file, "rb") as given, copy.open("wb") as kept:
        shutil.copyfileobj(given, kept)
    return scratch if format_ == "tensorboard" else copy


def _table(metrics: dict[str, Metric]) -> str:
    rows = [("NAME", "COUNT", "LAST", "CURVE")]
    rows += [(printable(name), str(it.count), f"{it.last:.6g}", sparkline(it.curve)) for name, it in metrics.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _annotations(names: list[str], arguments: Arguments) -> str:
    """The annotations that collect these names, as YAML. Values are quoted as JSON, which is valid YAML."""
    options: dict[str, object] = {"patterns": arguments.patterns} if arguments.patterns else {}
    file = Path(arguments.shown_path or "")
    if arguments.format != "text":
        options["format"] = arguments.format
    if arguments.format == "tensorboard" or file.suffix in (".csv", ".tsv", ".json", ".jsonl"):
        is_event_file = arguments.format == "tensorboard" and not file.is_dir()
        options["path"] = str((file.parent if is_event_file else file).resolve())
    lines = ["metadata:", "  annotations:", f"    {keys.METRICS}: {json.dumps(','.join(names), ensure_ascii=False)}"]
    if options:
        lines.append(f"    {keys.METRICS_OPTIONS}: |")
    for key, value in options.items():
        lines.append(f"      {key}: {json.dumps(value)}" + "  # as it is in the container" * (key == "path"))
    return "\n".join(map(printable, lines))
