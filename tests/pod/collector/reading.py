"""The collector within the test's own process, for the many cases that need no signals."""

import math
import tempfile
from pathlib import Path

from webhook.contract.collector import Arguments
from webhook.pod.collector.collect import Collector

CAPTURED = Path(__file__).parent / "captured"  # the output of real runs
SAMPLES = Path(__file__).parent / "samples"  # model-written in the shapes of frameworks, and model-labelled


class Run:
    """A running trainer and its collector. With `file`, the metrics are read from that name in the folder."""

    def __init__(self, folder, names="loss", file=None, **options):
        self.folder, self.file = folder, folder / (file or "output.log")
        self.arguments = Arguments(tuple(names.split(",")), file and str(self.file), **options)
        self.start_attempt()
        self.collector = Collector(self.arguments, folder)

    def start_attempt(self):
        """As the wrapper does."""
        (self.folder / "stop").unlink(missing_ok=True)
        (self.folder / "exit").write_text("running\n")
        with (self.folder / "attempts").open("a") as attempts:
            attempts.write("\n")
        if not self.arguments.path and self.file.exists():
            self.write(b"\n\x1etrialhook-new-attempt\n")

    def write(self, data):
        with self.file.open("ab") as file:
            file.write(data.encode() if isinstance(data, str) else data)

    def read(self):
        self.collector.read(math.inf, thorough=True)
        return self.collector.result()

    def print(self, data):
        self.write(data)
        return self.read()

    def rewrite(self, text):
        self.file.write_text(text)
        return self.read()

    def exit(self, text=0):
        (self.folder / "exit").write_text(f"{text}\n")
        return self.read()

    def restart_collector(self):
        self.collector.save()
        self.collector = Collector(self.arguments, self.folder)

    @property
    def fired(self):
        """The breach that the collector has acted on."""
        return self.collector.state.fired

    def fires_on(self, data):
        self.print(data)
        return self.fired

    @property
    def is_told_to_stop(self):
        return (self.folder / "stop").exists()


def result_of(*writes, names="loss", restarts=False, **options):
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Path(folder), names, **options)
        for data in writes:
            run.print(data)
            if restarts:
                run.restart_collector()
        return run.exit()


def rounded(values):
    return [float(f"{value:.5g}") for value in values]


def curves_of(data, names="loss", **options):
    """Each series, of a log that gives no cause for doubt."""
    result = result_of(data, names=names, **options)
    assert result.problems == []
    return {name: rounded(metric.curve) for name, metric in result.metrics.items()}
