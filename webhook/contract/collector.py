"""What the webhook tells the collector, and the files through which the wrapper and the collector talk."""

from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct

from webhook.contract import keys
from webhook.contract.direction import Goal, goal_by_name

DIRECTORY = "/var/log/trialhook"  # a volume that the trainer's container and the collector share
LOG_FILE = "output.log"  # the wrapper copies the trainer's output there
EXIT_FILE = "exit"  # the wrapper writes "running", and at the end the trainer's exit code and a result.Ending
LOST_OUTPUT = "lost-output"  # follows those two if the volume could not take all of the output
INHERITED_FILE = "inherited"  # what metrics.path held before the trainer started; wrapper/inherited.sh writes it
ATTEMPTS_FILE = "attempts"  # the wrapper adds a line at each start
ATTEMPT_MARK = b"\x1etrialhook-new-attempt"  # the line in the log with which a later attempt's output begins
USAGE_FILE = "usage"  # the wrapper adds a line at each end, with the figures of the trainer's cgroup
STOP_FILE = "stop"  # the collector creates it to have the wrapper stop the trainer
SECRETS_DIRECTORY = "/var/lib/trialhook/secrets"  # in the collector: a folder for each of the trainer's Secrets

COMMAND = ("trialhook", "collect")

# The collector's environment variables, beside the trial's own. The first two set flags of `collect`.
RESULT_BYTES = "TRIALHOOK_RESULT_BYTES"
MLFLOW_URI = "TRIALHOOK_MLFLOW_URI"
MLFLOW_EXPERIMENT = "TRIALHOOK_MLFLOW_EXPERIMENT"
PARAMETERS = "TRIALHOOK_PARAMETERS"  # for MLflow: a JSON map of strings, masked already
RANK_ID = "TRIALHOOK_RANK_ID"  # in a run of several pods, what tells this pod's MLflow run from the others'
# Put before the names in the trainer's `envFrom`, whose PATH or PYTHONHOME would keep the collector from starting.
TRAINER_PREFIX = "TRAINER_"

MAX_METRICS = 32
MAX_METRIC_NAME = 128

SELECTOR = " ~"  # in a metric's name, before each word that picks one of its series: `loss ~rank0`

FORMATS = ("text", "json", "tensorboard")

_T = TypeVar("_T")


def is_metric_name(text: str) -> bool:
    fits = 0 < len(text) <= MAX_METRIC_NAME
    return fits and text.isprintable() and text == text.strip() and set(text).isdisjoint(",=")


class Objective(Struct, frozen=True):
    name: str
    goal: Goal

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError if `text` is no objective."""
        return msgspec.json.decode(text, type=cls)


def goal_of(name: str, objective: Objective | None = None) -> Goal | None:
    """A metric's direction: the objective's if that names this metric, or else its name's. None if it is in doubt."""
    printed = name.partition(SELECTOR)[0]
    return objective.goal if objective and objective.name == name else goal_by_name(printed)


class Median(Struct, frozen=True, rename="camel"):
    min_trials: int


class StopRule(Struct, frozen=True, rename="camel", omit_defaults=True):
    """One entry of a profile's `stopWhen`, as the JSON of --stop-when: a threshold, a patience or a median."""

    name: str
    comparison: Literal["greater", "less", "equal"] | None = None
    value: float | None = None
    start_step: int | None = None
    start_epoch: int | None = None
    patience: int | None = None
    median: Median | None = None
    goal: Goal | None = None

    def direction(self, objective: Objective | None) -> Goal | None:
        """What a patience or a median takes for better. If it is None, the rule must not act."""
        return self.goal or goal_of(self.name, objective)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError if `text` is no rule."""
        rule = msgspec.json.decode(text, type=cls, strict=False)
        kinds = [each for each in (rule.comparison, rule.patience, rule.median) if each is not None]
        if len(kinds) != 1 or (rule.comparison is None) != (rule.value is None):
            raise ValueError("a rule has a comparison and a value, or a patience, or a median")
        return rule


class Arguments(Struct, frozen=True):
    """The flags of `trialhook collect` that the webhook sets."""

    metrics: tuple[str, ...] = ()
    path: str | None = None  # a directory, if the format is tensorboard
    format: str = "text"
    patterns: tuple[str, ...] = ()
    rules: tuple[StopRule, ...] = ()
    objective: Objective | None = None
    shown_path: str | None = None  # `path` as the trainer knows it
    control: str | None = None  # a file that holds the controller's Breach once it stops this pod
    whole_run: bool = False  # a rule that fires is only reported, for the controller to stop every pod
    unwrapped: bool = False  # no wrapper says when the trainer starts and ends

    def to_words(self) -> list[str]:
        """A container's `args`, with each $ doubled for the kubelet."""
        words = [f"--metrics={','.join(self.metrics)}"]
        if self.path:
            words.append(f"--path={self.path}")
        if self.format != "text":
            words.append(f"--format={self.format}")
        for pattern in self.patterns:
            words.append(f"--pattern={pattern}")
        for rule in self.rules:
            words.append(f"--stop-when={msgspec.json.encode(rule).decode()}")
        if self.objective:
            words.append(f"--objective={msgspec.json.encode(self.objective).decode()}")
        if self.shown_path:
            words.append(f"--shown-path={self.shown_path}")
        if self.control:
            words.append(f"--control={self.control}")
        if self.whole_run:
            words.append("--whole-run")
        if self.unwrapped:
            words.append("--unwrapped")
        return [word.replace("$", "$$") for word in words]

    @classmethod
    def of(cls, container: dict[str, Any]) -> Self:
        """The arguments of a collector's container. Anyone may have written it, so malformed ones are ignored."""
        given: dict[str, list[str]] = {}
        for word in container.get("args", ()):
            flag, _, value = word.replace("$$", "$").partition("=")
            given.setdefault(flag, []).append(value)
        last = {flag: values[-1] for flag, values in given.items()}
        return cls(
            metrics=tuple(filter(None, last.get("--metrics", "").split(",")))[:MAX_METRICS],
            path=last.get("--path") or None,
            format=last.get("--format", "text"),
            patterns=tuple(given.get("--pattern", ())),
            rules=tuple(filter(None, (_parsed(StopRule.parse, text) for text in given.get("--stop-when", ())))),
            objective=_parsed(Objective.parse, last.get("--objective", "")),
            shown_path=last.get("--shown-path") or None,
            control=last.get("--control") or None,
            whole_run="--whole-run" in given,
            unwrapped="--unwrapped" in given,
        )


def _parsed(parse: Callable[[str], _T], text: str) -> _T | None:
    try:
        return parse(text)
    except (ValueError, RecursionError):
        return None


def container_in(pod_spec: dict[str, Any]) -> dict[str, Any] | None:
    """The pod's collector, if it has ours."""
    containers: list[dict[str, Any]] = pod_spec.get("initContainers", [])
    for container in containers:
        if container["name"] == keys.COLLECTOR_CONTAINER:
            return container
    return None
