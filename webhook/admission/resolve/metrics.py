"""Whether and how a pod's metrics are collected, by its annotations and its profiles."""

import posixpath
from typing import Any

from webhook.admission.katib import trials
from webhook.admission.resolve import annotations
from webhook.admission.resolve.owners import Owners
from webhook.admission.resolve.selection import Selection
from webhook.admission.trial import Collection, Katib
from webhook.contract import collector, keys, neighbours, tekton
from webhook.contract.profile.metrics import Metrics
from webhook.contract.profile.settings import Setting, Settings
from webhook.errors import Denial
from webhook.kube import Json
from webhook.kube.workloads import Workload


def plan(
    workload: Workload,
    asked: Settings[str],
    chosen: Selection,
    owners: Owners,
    warnings: list[str],
    *,
    is_primary_pod: bool,
) -> Collection | None:
    """Returns None if the pod has no metrics to collect, and is not part of a run that a rule may stop."""
    options = annotations.metrics_options(asked, chosen.defaults.metrics)
    names = annotations.metric_names(asked) or chosen.defaults.metrics.names
    if not names or not names.value:
        if is_primary_pod and keys.METRICS_OPTIONS in asked:
            warnings.append(f"{asked[keys.METRICS_OPTIONS].source} does nothing until {keys.METRICS} names a metric")
        return None
    _require_usable_path(options)
    rules = tuple(options.stop_when.value) if options.stop_when else ()
    if options.stop_when and rules and (problem := _why_stop_fails_step(workload, chosen.container.value)):
        if options.stop_when is not chosen.defaults.metrics.stop_when:  # the workload's own
            raise _denial(options.stop_when, f"stopWhen: {problem}")
        warnings.append(f"stopWhen of {options.stop_when.source} was left out: {problem}")
        rules = ()
    has_peers = bool(rules) and keys.SWEEP not in asked and _is_one_of_several(workload, owners)
    if not is_primary_pod and not has_peers:
        return None
    if workload.is_windows:
        warnings.append(f"{names.source}: metrics are not collected from Windows pods")
        return None
    _require_directions(options)
    has_median_rule = any(rule.median for rule in rules)
    if has_median_rule and keys.EXPERIMENT not in chosen.labels:
        warnings.append(f"the median rule has no other trials to compare this one with; label them {keys.EXPERIMENT}")
    if rules and neighbours.is_tektons(workload):
        warnings.append("Tekton skips the later steps unless a trainer that a rule stops exits with 0; handle SIGTERM")
    return Collection(names, options, rules, is_primary_pod, has_peers, has_median_rule)


def has_collector(workload: Workload) -> bool:
    """Whether the pod has our collector, or Katib's."""
    has_katibs = any(each["name"] in trials.CONFIGURED_KINDS.values() for each in workload.spec["containers"])
    return has_katibs or collector.container_in(workload.spec) is not None


def ignored_for_katib(asked: Settings[str], katib: Katib) -> list[str]:
    """A warning for each of our annotations that a Katib Trial overrules."""
    overruled = (asked[key] for key in (keys.METRICS, keys.METRICS_OPTIONS) if key in asked)
    return [f"{setting.source} is ignored: {katib.source} names the metrics" for setting in overruled]


def require_no_wrapper(source: str, collection: Collection | None, katib: Katib | None) -> None:
    """Denies what cannot be done under `shell: none`, which came from `source`."""
    if katib and katib.collector and katib.collector.wraps:
        problem = f"the collector of {katib.source} could not follow the trainer; push the metrics"
    elif collection and collection.options.stop_when and collection.rules:
        problem = (
            f"nothing could stop the trainer for stopWhen of {collection.options.stop_when.source}; remove the rules"
        )
    elif collection and not collection.options.path:
        problem = f"nothing copies the trainer's output; set metrics.path, in a profile or {keys.METRICS_OPTIONS}"
    else:
        return
    raise Denial("bad_metrics", f"{source}: with shell: none there is no wrapper, so {problem}, or use shell: image")


def _require_usable_path(options: Metrics) -> None:
    if options.format and options.reads_events:
        if not options.path:
            raise _denial(options.format, "the format tensorboard needs a `path`: the directory of the event files")
    elif options.path and (posixpath.dirname(options.path.value) == "/" or options.path.value.endswith("/")):
        raise _denial(options.path, "`path` must be a file in a directory below /, such as /results/metrics.log")


def _require_directions(options: Metrics) -> None:
    """Denies a rule that would have to guess whether lower or higher is better, and might stop the best trials."""
    if not options.stop_when:
        return
    objective = options.objective.value if options.objective else None
    for index, rule in enumerate(options.stop_when.value):
        if rule.comparison is None and rule.direction(objective) is None:
            raise _denial(
                options.stop_when,
                f"stopWhen[{index}]: the name {rule.name!r} does not say whether lower or higher is better;"
                " add `goal: minimize` or `goal: maximize` to the rule",
            )


def _why_stop_fails_step(workload: Workload, index: int) -> str | None:
    container = workload.spec["containers"][index]
    if not tekton.shell_dies_on_term(workload.spec, container):
        return None
    return (
        f"a stop would kill the shell of the step {container['name'].removeprefix(neighbours.TEKTON_STEP)}, and Tekton"
        " would skip the later steps; start the trainer with `exec`, or begin the script with `trap 'exit $?' TERM`"
    )


def _is_one_of_several(workload: Workload, owners: Owners) -> bool:
    """Whether the pod is a rank of a distributed run, which fails if one rank leaves."""
    job: Json = (owners.job or {}).get("spec", {})
    if job.get("completionMode") == "Indexed" and job.get("completions", 1) > 1:
        return True
    is_distributed = not owners.kinds.isdisjoint(neighbours.DISTRIBUTED) or neighbours.is_volcanos(workload)
    return is_distributed and not neighbours.runs_alone(workload, job)


def _denial(setting: Setting[Any], problem: str) -> Denial:
    return Denial("bad_metrics", f"{setting.source}: {problem}")
