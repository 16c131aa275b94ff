"""Whether and how a pod's metrics are collected, by its annotations and its profiles."""

import posixpath
from typing import Any

from webhook.admission.resolve import annotations
from webhook.admission.resolve.owners import Owners
from webhook.admission.trial import Collection, Katib
from webhook.contract import keys, neighbours
from webhook.contract.profile.metrics import Metrics
from webhook.contract.profile.settings import Setting, Settings
from webhook.errors import Denial
from webhook.kube import Json
from webhook.kube.workloads import Workload


def plan(
    workload: Workload, asked: Settings[str], defaults: Metrics, owners: Owners, *, is_primary_pod: bool
) -> Collection | None:
    """None if the pod neither has metrics to collect nor belongs to a run that a rule may stop."""
    options = annotations.metrics_options(asked, defaults)
    names = annotations.metric_names(asked) or defaults.names
    if not names or not names.value:
        return None
    if options.format and options.reads_events:
        if not options.path:
            raise _denial(options.format, "the format tensorboard needs a `path`: the directory of the event files")
    elif options.path and (posixpath.dirname(options.path.value) == "/" or options.path.value.endswith("/")):
        raise _denial(options.path, "`path` must be a file in a directory below /, such as /results/metrics.log")
    rules = tuple(options.stop_when.value) if options.stop_when else ()
    has_peers = bool(rules) and keys.SWEEP not in asked and _is_one_of_several(workload, owners)
    return Collection(names, options, rules, is_primary_pod, has_peers) if is_primary_pod or has_peers else None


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


def _is_one_of_several(workload: Workload, owners: Owners) -> bool:
    """Whether the pod is a rank of a distributed run, which fails if one rank leaves."""
    job: Json = (owners.job_of(workload) or {}).get("spec", {})
    if job.get("completionMode") == "Indexed" and job.get("completions", 1) > 1:
        return True
    kinds = {*workload.controller_kinds, *(ref.kind for ref, _ in owners.chain)}
    return not kinds.isdisjoint(neighbours.DISTRIBUTED) and not neighbours.runs_alone(workload, job)


def _denial(setting: Setting[Any], problem: str) -> Denial:
    return Denial("bad_metrics", f"{setting.source}: {problem}")
