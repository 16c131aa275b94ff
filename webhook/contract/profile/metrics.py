"""What the collector reads, when it stops a trial, and where it reports."""

import re
import warnings
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, WithJsonSchema, WrapValidator, model_validator

from webhook.contract import collector
from webhook.contract.collector import MAX_METRIC_NAME, MAX_METRICS, is_metric_name
from webhook.contract.profile.resources import CollectorResources
from webhook.contract.profile.settings import Macros, Section, Setting, Whole, Written, section
from webhook.contract.profile.text import MAX_INT32, Count, MountPath, NonEmpty, Url
from webhook.contract.schema import Block, Fault, Rule, Syntax, one_of, optional, required
from webhook.kube import Json

_MetricName = Annotated[
    str,
    Syntax(r"[^\x00-\x1f\x7f-\xa0,=]+", "a metric's name, with no comma or '='", MAX_METRIC_NAME),
    Rule("must have no control character, and no space at either end", None, is_metric_name),
]
_Number = Annotated[
    float,
    WrapValidator(lambda value, check: check(value) and value),  # 10 stays 10, not 10.0
    WithJsonSchema({"type": "number"}),
]
_WIDE_CHARACTER = re.compile(r"(\\\\)|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\N\{[^}]*\}|[^\x00-\xff]")


def _two_groups(pattern: str) -> str:
    """Returns the pattern if it compiles and has two groups, and raises Fault otherwise. It is never run."""
    # Python expands a range letter by letter, so a pattern full of wide ones would hold the server up for seconds.
    narrow = _WIDE_CHARACTER.sub(lambda found: found[1] or "\xff", pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            groups = re.compile(narrow).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise Fault(f"must be a regular expression in Python's syntax ({getattr(error, 'msg', error)})") from None
    if groups != 2:
        raise Fault(f"must have two groups, the name and the value, not {groups}; write others as (?:...)")
    return pattern


_Positive = Annotated[int, Field(ge=1, le=MAX_INT32)]


class WrittenMedian(Block):
    min_trials: _Positive = required("How many other trials must have come as far.")


class WrittenStopRule(Block):
    name: _MetricName = required("The metric.")
    comparison: Literal["greater", "less", "equal"] | None = optional(
        "How a report must relate to the value to fire the rule."
    )
    value: _Number | None = optional("The threshold, for a comparison.")
    patience: _Positive | None = optional("Fire when this many reports in a row bring no new best value.")
    median: WrittenMedian | None = optional(
        "Fire when the best value so far is worse than the median of the experiment's other trials at the same point."
    )
    goal: Literal["minimize", "maximize"] | None = optional(
        "What a patience or a median takes for better. By default the objective's goal, or what the name implies."
    )
    start_step: Count | None = optional("The rule starts at this report of the metric; by default the first.")
    start_epoch: Count | None = optional("The rule starts at this epoch, as the trainer numbers them.")

    rules = (
        one_of("comparison", "patience", "median"),
        Rule(
            "a comparison needs a value, and the other rules take none",
            "has(self.comparison) == has(self.value)",
            lambda self: (self.comparison is None) == (self.value is None),
        ),
        Rule(
            "a comparison says its own direction; remove the goal",
            "!has(self.comparison) || !has(self.goal)",
            lambda self: self.comparison is None or self.goal is None,
        ),
    )

    def for_collector(self) -> collector.StopRule:
        fields: dict[str, Any] = vars(self) | {"median": self.median and collector.Median(self.median.min_trials)}
        return collector.StopRule(**fields)


class WrittenObjective(Block):
    name: _MetricName = required("The metric that trials are ranked by.")
    goal: Literal["minimize", "maximize"] = required("Whether its lowest or its highest value is best.")


class Mlflow(Section):
    uri: Whole[Url] = optional("The tracking server; nothing is sent until a profile names one. Macros are expanded.")
    experiment: Whole[NonEmpty] = optional("The MLflow experiment; by default the trial's. Macros are expanded.")


_Pattern = Annotated[str, Field(max_length=1024), AfterValidator(_two_groups)]
_Rule = Annotated[collector.StopRule, Written(WrittenStopRule, WrittenStopRule.for_collector)]
_Objective = Annotated[
    collector.Objective, Written(WrittenObjective, lambda written: collector.Objective(**vars(written)))
]


class MetricsOptions(Section):
    """What a workload may also say for itself, in the annotation trialhook.dev/metrics-options."""

    path: Whole[MountPath] = optional(
        "The file that the trainer writes them to; by default stdout and stderr are read."
    )
    format: Whole[Literal["text", "json", "tensorboard"]] = optional(
        "text, the default, is name=value, tables and their like; json is one object a line; tensorboard is event "
        "files, whose directory is then the path."
    )
    patterns: Whole[Annotated[list[_Pattern], Field(max_length=32)]] = optional(
        "Regular expressions to read text with, in place of name=value. Each has two groups: name and value."
    )
    stop_when: Whole[Annotated[list[_Rule], Field(max_length=32)]] = optional(
        "Stop the trial early as soon as one of these fires."
    )
    objective: Whole[_Objective] = optional("The metric to rank by, and whether lower is better.")
    resources: Whole[Annotated[Json, Written(CollectorResources)]] = optional("The collector's; {} for none at all.")

    rules = (
        Rule(
            "the path must be a file in a directory below /, such as /results/metrics.log, as that gets a volume",
            "!has(self.path) || self.path.matches('^/[^/]+/.*[^/]$') || "
            "has(self.format) && self.format == 'tensorboard'",
            lambda self: self.path is None or re.fullmatch("/[^/]+/.*[^/]", self.path.value) or self.reads_events,
        ),
        Rule(
            "patterns read text; remove them, or the format",
            "!has(self.patterns) || size(self.patterns) == 0 || !has(self.format) || self.format == 'text'",
            lambda self: not (self.patterns and self.patterns.value and self.format) or self.format.value == "text",
        ),
    )

    @property
    def reads_events(self) -> bool:
        return bool(self.format and self.format.value == "tensorboard")

    @model_validator(mode="after")
    def _patterns_imply_text(self) -> Self:
        """Sets the format to text beside patterns, so that another profile's format cannot switch them off."""
        if self.patterns and self.patterns.value:
            self.format = Setting("text", self.patterns.source)
        return self


class Metrics(MetricsOptions):
    names: Whole[Annotated[list[_MetricName], Field(max_length=MAX_METRICS)]] = optional(
        "The metrics to collect. The annotation trialhook.dev/metrics replaces them."
    )
    mlflow: Annotated[Mlflow, Macros.ESCAPED] = section(Mlflow, "Send the metrics to MLflow as well.")
