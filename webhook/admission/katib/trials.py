"""What a Katib Trial and its Suggestion ask of a pod, as Katib's own injector reads them."""

import posixpath

from msgspec import structs

from webhook.admission.katib.config import CollectorConfig, Installation, collector_config
from webhook.admission.trial import Katib, KatibCollector
from webhook.contract.katib import DATABASE_FLAG, TRIAL_LABEL
from webhook.contract.profile.settings import Setting
from webhook.errors import Denial, suggest
from webhook.kube import Json, Snapshot, names, shape
from webhook.kube.workloads import CONTAINER, METADATA

STDOUT_LOG = "/var/log/katib/metrics.log"
# The kinds whose collector comes from katib-config, and its container's name.
CONFIGURED_KINDS = {
    "StdOut": "metrics-logger-and-collector",
    "File": "metrics-logger-and-collector",
    "TensorFlowEvent": "metrics-collector",
    "PrometheusMetric": "metrics-collector",
}
_KINDS = (*CONFIGURED_KINDS, "Custom", "Push")
_EARLY_STOPPING_PORT = 6788

_RULE: shape.Fields = {
    shape.REQUIRED: ("name", "value", "comparison"),
    "name": str,
    "value": shape.QUANTITY,
    "comparison": str,
    "startStep": int,
}
_TRIAL = shape.Shape(
    {
        "metadata": METADATA,
        "spec": {
            "primaryContainerName": str,
            "primaryPodLabels": shape.STRING_MAP,
            "objective": {"type": str, "objectiveMetricName": str, "additionalMetricNames": shape.STRINGS},
            "metricsCollector": {
                "collector": {"kind": str, "customCollector": CONTAINER},
                "source": {
                    "fileSystemPath": {"path": str, "kind": str, "format": str},
                    "filter": {"metricsFormat": shape.STRINGS},
                },
            },
            "earlyStoppingRules": [_RULE],
        },
    }
)
_SUGGESTION = shape.Shape(
    {"spec": {"algorithm": {"algorithmName": str, "algorithmSettings": [{"name": str, "value": str}]}}}
)


def describe(trial: Snapshot, namespace: str) -> Katib:
    """Returns what every pod of a Katib Trial gets, such as its labels. It is cached on the snapshot."""
    if "described" not in trial.memo:
        trial.memo["described"] = _describe(trial, namespace)
    katib: Katib = trial.memo["described"]
    return katib


def _describe(trial: Snapshot, namespace: str) -> Katib:
    source = f"Katib Trial {namespace}/{trial['metadata']['name']}"
    _TRIAL.check(trial, f"{source}: ")
    name, spec = trial["metadata"]["name"], trial.get("spec", {})
    labels = trial["metadata"].get("labels", {}) | {TRIAL_LABEL: names.label_safe(name)}
    container = spec.get("primaryContainerName")
    katib = Katib(
        name=name,
        source=source,
        labels={key: Setting(value, source) for key, value in labels.items()},
        container=Setting(container, f"spec.primaryContainerName of {source}") if container else None,
        primary_labels=spec.get("primaryPodLabels", {}),
        kind=spec.get("metricsCollector", {}).get("collector", {}).get("kind") or "StdOut",
    )
    if katib.kind not in _KINDS:
        hint = f"{suggest(katib.kind, _KINDS)}; use one of: {', '.join(_KINDS)}"
        raise _bad(katib, f"collector.kind {katib.kind[:64]!r} is not known{hint}")
    return katib


def with_collector(
    trial: Snapshot, namespace: str, suggestion: Snapshot, config_map: Snapshot | None, installation: Installation
) -> Katib:
    """Like `describe`, with the collector and checkpoints of a primary pod. A Custom kind needs no `config_map`."""
    # An object's memo stands for its version, without keeping the object alive.
    versions = suggestion.memo, config_map.memo if config_map else None
    known = trial.memo.get("collector")
    if not known or known[0] is not versions[0] or known[2] is not versions[1]:
        made = _with_collector(trial, namespace, suggestion, config_map, installation)
        known = trial.memo["collector"] = versions[0], made, versions[1]
    katib: Katib = known[1]
    return katib


def _with_collector(
    trial: Snapshot, namespace: str, suggestion: Snapshot, config_map: Snapshot | None, installation: Installation
) -> Katib:
    katib, spec = describe(trial, namespace), trial.get("spec", {})
    config = collector_config(config_map, katib.kind, installation.namespace) if config_map else None
    experiment = suggestion["metadata"]["name"]
    _SUGGESTION.check(suggestion, f"Suggestion {namespace}/{experiment}: ")
    algorithm = suggestion.get("spec", {}).get("algorithm", {})
    service = f"{experiment}-{algorithm.get('algorithmName', '')}"  # names the claim and the early-stopping Service

    kind, section = katib.kind, spec.get("metricsCollector", {})
    path, directory = _metrics_path(katib, kind, section.get("source", {}).get("fileSystemPath"))
    if config:
        stopper = f"{service}.{namespace}:{_EARLY_STOPPING_PORT}"
        container = {
            "name": CONFIGURED_KINDS[kind],
            "image": config.image,
            "imagePullPolicy": config.pull_policy,
            "args": _arguments(katib, spec, path, config, installation.db_manager, stopper),
            "resources": config.resources,
        }
    elif not (container := section["collector"].get("customCollector", {})):
        raise _bad(katib, "collector.customCollector is missing; a Custom collector needs its container there")
    collector = KatibCollector(
        container=container,
        directory=directory,
        log=path if kind == "StdOut" else None,
        wraps=kind in ("StdOut", "File", "TensorFlowEvent"),
        waits_for_all=config is not None and config.wait_all_processes is not False,
        is_custom=config is None,
    )
    checkpoints = _checkpoints(algorithm, service, experiment, katib.name)
    return structs.replace(katib, collector=collector, checkpoints=checkpoints)


def _metrics_path(katib: Katib, kind: str, written: Json | None) -> tuple[str | None, str | None]:
    """The path that the collector reads, and the directory that it shares with the trainer."""
    if kind == "StdOut":
        return STDOUT_LOG, posixpath.dirname(STDOUT_LOG)
    if kind == "PrometheusMetric" or (kind == "Custom" and not (written or {}).get("path")):
        return None, None
    if not written or not (path := written.get("path")):
        raise _bad(katib, f"source.fileSystemPath.path is missing; a {kind} collector needs to know where to read")
    is_file = kind == "File" or (kind == "Custom" and written.get("kind") == "File")
    directory = posixpath.normpath(posixpath.dirname(path)) if is_file else path
    if not path.startswith("/") or not posixpath.normpath(directory).strip("/"):
        problem = f"source.fileSystemPath.path {path[:256]!r} has no directory of its own that a volume could go on"
        raise _bad(katib, f"{problem}; use an absolute path like /results{'/metrics.log' if is_file else ''}")
    return path, directory


def _arguments(
    katib: Katib, spec: Json, path: str | None, config: CollectorConfig, db_manager: str, stopper: str
) -> list[str]:
    objective, source = spec.get("objective", {}), spec.get("metricsCollector", {}).get("source", {})
    if not objective.get("objectiveMetricName"):
        raise Denial("katib_trial", f"{katib.source}: spec.objective.objectiveMetricName is missing; name the metric")
    metrics = ";".join([objective["objectiveMetricName"], *objective.get("additionalMetricNames", ())])
    args = ["-t", katib.name, "-m", metrics, "-o-type", objective.get("type", ""), DATABASE_FLAG, db_manager]
    if path:
        args += ["-path", path]
    if filters := source.get("filter", {}).get("metricsFormat"):
        args += ["-f", ";".join(filters)]
    if katib.kind in ("StdOut", "File"):
        args += ["-format", (katib.kind == "File" and source["fileSystemPath"].get("format")) or "TEXT"]
    if config.wait_all_processes is not None:
        args += ["-w", str(config.wait_all_processes).lower()]
    if rules := spec.get("earlyStoppingRules"):
        for rule in rules:
            args += ["-stop-rule", f"{rule['name']};{rule['value']};{rule['comparison']};{rule.get('startStep', 0)}"]
        args += ["-s-earlystop", stopper]
    return args


def _checkpoints(algorithm: Json, claim: str, experiment: str, trial_name: str) -> tuple[Json, Json] | None:
    for setting in algorithm.get("algorithmSettings", ()):
        if setting.get("name") == "suggestion_trial_dir" and setting.get("value"):
            volume = {"name": "suggestion-volume", "persistentVolumeClaim": {"claimName": claim}}
            return volume, {"mountPath": setting["value"], "subPath": f"{experiment}/{trial_name}"}
    return None


def _bad(katib: Katib, problem: str) -> Denial:
    return Denial("katib_trial", f"{katib.source}: spec.metricsCollector.{problem}")
