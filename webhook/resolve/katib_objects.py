"""Reads the objects that Katib's collector is made from, besides the Trial."""

from webhook.cluster import Ref
from webhook.errors import Denial
from webhook.kube import Json, keys
from webhook.resolve.context import Request
from webhook.sources import katib, katib_config
from webhook.trial import Katib


async def with_collector(from_katib: Katib, trial: Json, request: Request) -> Katib:
    kind = katib.collector_kind(from_katib, trial)
    if kind == "Push":
        return from_katib
    if not (experiment := from_katib.labels.get(keys.KATIB_EXPERIMENT)):
        problem = f"the label {keys.KATIB_EXPERIMENT} is missing, so its Suggestion cannot be found"
        raise Denial("katib_trial", f"{from_katib.source}: {problem}; add the label, with the Experiment's name")
    suggestion = await _required(Ref(keys.KATIB_API, "Suggestion", request.namespace, experiment), from_katib, request)
    config, installation = None, request.world.katib
    if kind in katib.CONFIGURED_KINDS:
        config_map = await _required(
            Ref("v1", "ConfigMap", installation.namespace, keys.KATIB_CONFIG), from_katib, request
        )
        config = katib_config.collector_config(config_map, kind, installation.namespace)
    return katib.with_collector(from_katib, trial, suggestion, config, request.namespace, installation.db_manager)


_HOW_TO_RESTORE = {
    "Suggestion": "Katib creates it with the Experiment of that name, so check that Experiment",
    "ConfigMap": "restore it, or set KATIB_CORE_NAMESPACE to the namespace that Katib runs in",
}


async def _required(ref: Ref, from_katib: Katib, request: Request) -> Json:
    obj, was_allowed = await request.read(ref)
    if obj is None:
        forbidden = "may not be read by trialhook; install trialhook again to restore its rights"
        cause = f"{request.not_found}; {_HOW_TO_RESTORE[ref.kind]}" if was_allowed else forbidden
        raise Denial("katib_object_missing", f"{ref}, which {from_katib.source} needs, {cause}")
    return obj
