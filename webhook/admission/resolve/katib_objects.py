"""Reads the objects that Katib's collector is made from, besides the Trial."""

from webhook.admission.katib import trials
from webhook.admission.resolve.cluster import Ref
from webhook.admission.resolve.context import Request
from webhook.admission.trial import Katib
from webhook.contract import katib
from webhook.errors import Denial
from webhook.kube import Snapshot

_HOW_TO_RESTORE = {
    "Suggestion": "Katib creates it with the Experiment of that name, so check that Experiment",
    "ConfigMap": "restore it, or set KATIB_CORE_NAMESPACE to the namespace that Katib runs in",
}


async def with_collector(from_katib: Katib, trial: Snapshot, request: Request) -> Katib:
    if from_katib.kind == "Push":
        return from_katib
    experiment = from_katib.labels.get(katib.EXPERIMENT_LABEL)
    if not experiment or not experiment.value:
        problem = f"the label {katib.EXPERIMENT_LABEL} is missing, so its Suggestion cannot be found"
        raise Denial("katib_trial", f"{from_katib.source}: {problem}; add the label, with the Experiment's name")
    namespace, installation = request.namespace, request.context.katib
    suggestion = await _required(Ref(katib.API_VERSION, "Suggestion", namespace, experiment.value), from_katib, request)
    config_map = None
    if from_katib.kind in trials.CONFIGURED_KINDS:
        ref = Ref("v1", "ConfigMap", installation.namespace, katib.CONFIG_MAP)
        config_map = await _required(ref, from_katib, request)
    return trials.with_collector(trial, namespace, suggestion, config_map, installation)


async def _required(ref: Ref, from_katib: Katib, request: Request) -> Snapshot:
    obj, was_allowed = await request.read(ref)
    if obj is None:
        forbidden = "may not be read by trialhook; install trialhook again to restore its rights"
        cause = f"{request.not_found}; {_HOW_TO_RESTORE[ref.kind]}" if was_allowed else forbidden
        raise Denial("katib_object_missing", f"{ref}, which {from_katib.source} needs, {cause}")
    return obj
