"""Reads the objects that Katib's collector is made from, besides the Trial."""

from webhook.cluster import Ref
from webhook.errors import Denial
from webhook.kube import Snapshot, keys
from webhook.resolve.context import Request
from webhook.sources import katib
from webhook.trial import Katib

_HOW_TO_RESTORE = {
    "Suggestion": "Katib creates it with the Experiment of that name, so check that Experiment",
    "ConfigMap": "restore it, or set KATIB_CORE_NAMESPACE to the namespace that Katib runs in",
}


async def with_collector(from_katib: Katib, trial: Snapshot, request: Request) -> Katib:
    if from_katib.kind == "Push":
        return from_katib
    experiment = from_katib.labels.get(keys.KATIB_EXPERIMENT)
    if not experiment or not experiment.value:
        problem = f"the label {keys.KATIB_EXPERIMENT} is missing, so its Suggestion cannot be found"
        raise Denial("katib_trial", f"{from_katib.source}: {problem}; add the label, with the Experiment's name")
    namespace, installation = request.namespace, request.world.katib
    suggestion = await _required(Ref(keys.KATIB_API, "Suggestion", namespace, experiment.value), from_katib, request)
    config_map = None
    if from_katib.kind in katib.CONFIGURED_KINDS:
        ref = Ref("v1", "ConfigMap", installation.namespace, keys.KATIB_CONFIG)
        config_map = await _required(ref, from_katib, request)
    return katib.with_collector(trial, namespace, suggestion, config_map, installation)


async def _required(ref: Ref, from_katib: Katib, request: Request) -> Snapshot:
    obj, was_allowed = await request.read(ref)
    if obj is None:
        forbidden = "may not be read by trialhook; install trialhook again to restore its rights"
        cause = f"{request.not_found}; {_HOW_TO_RESTORE[ref.kind]}" if was_allowed else forbidden
        raise Denial("katib_object_missing", f"{ref}, which {from_katib.source} needs, {cause}")
    return obj
