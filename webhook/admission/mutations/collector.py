"""Our own collector, as a native sidecar, and the volumes that it shares with the wrapper."""

import posixpath
from collections.abc import Container

import msgspec

from webhook.admission.mutations import added, env, fitting, metrics_path, secrets
from webhook.admission.mutations.notes import Notes, changed, warning
from webhook.admission.trial import Collection, Trial
from webhook.contract import collector as protocol
from webhook.contract import keys, parameters, tekton, wrapper
from webhook.contract.profile.metrics import Mlflow
from webhook.errors import Denial
from webhook.kube import Json, defaults, mounts
from webhook.kube.expansion import literal
from webhook.kube.workloads import Workload, named

# The collector mounts `metrics.path` here, since at the trainer's path it could hide the collector's own files.
_SOURCE_DIRECTORY = "/var/lib/trialhook/source"
_CONTROL_DIRECTORY = "/var/lib/trialhook/control"
# No size limit: the kubelet would evict the trainer for exceeding it.
_SHARED_VOLUME = {"name": "trialhook-metrics", "emptyDir": {}}
_STOP_ITEM = {"path": protocol.STOP_FILE, "fieldRef": {"fieldPath": f"metadata.annotations['{keys.STOP}']"}}
_CONTROL_VOLUME = {"name": "trialhook-control", "downwardAPI": {"items": [_STOP_ITEM]}}

_LIMITS = {"cpu": "500m", "memory": "64Mi"}
_REQUESTS = {"cpu": "10m", "memory": "32Mi"}
_WHY_SECRETS = "lets the collector take the trainer's secrets out of what it reports"
_EXIT_CODES = (1, 2, 137, 143)  # of a collector that fails, is misconfigured, or is killed

# The kubelet shares this many bytes of termination messages evenly among a pod's containers, and cuts what is over.
_MESSAGE_BYTES_PER_POD = 12 * 1024
_LATER_CONTAINERS = 2  # room for what a service mesh adds after us


def shared_mount(spec: Json, trainer: Json) -> Json:
    """The trainer's mount of the volume that it shares with the collector, which is added if need be."""
    return added.own_mount(spec, trainer, _SHARED_VOLUME, protocol.DIRECTORY)


def control_mount(spec: Json, trainer: Json) -> Json:
    """The trainer's mount where the controller's order to stop arrives, which is added if need be."""
    return added.own_mount(spec, trainer, _CONTROL_VOLUME, _CONTROL_DIRECTORY, readOnly=True)


def mutate(workload: Workload, trial: Trial) -> Notes:
    if (wanted := trial.collection) is None:
        return
    spec, source = workload.spec, wanted.names.source
    _, trainer = workload.container(trial.container.value)
    yield from _check_pod(workload, trial)

    shared = shared_mount(spec, trainer)
    yield changed("where the trainer and the collector meet", source)
    control = control_mount(spec, trainer) if wanted.obeys_controller else None
    yield changed("where the controller's order to stop arrives", source)
    if not wanted.is_primary_pod:
        return
    source_mount, inner_path = metrics_path.find_or_mount(workload, trial, wanted.options) or (None, None)
    yield changed("holds the metrics that the trainer writes, beside a copy of what the image has there", source)
    yield from metrics_path.warn_of_variables(wanted.options)

    collector = protocol.container_in(spec) or _add_collector(spec, trainer, trial, wanted)
    _set_command(collector, _arguments(wanted, inner_path, trial), trial)
    _share_once(shared, trainer, collector, protocol.DIRECTORY)
    for mount, place in ((source_mount, _SOURCE_DIRECTORY), (control, _CONTROL_DIRECTORY)):
        if mount:
            _share_once(mount, trainer, collector, place, readOnly=True)
    if wanted.options.mlflow.uri and not named(collector.get("env"), protocol.MLFLOW_URI):
        _connect_mlflow(collector, tekton.as_written(spec, trainer), wanted.options.mlflow)
    yield changed("reads the metrics, and ends after the trainer", source)

    secrets.share(spec, trainer, collector)
    yield changed(_WHY_SECRETS, source)
    yield from mend(workload)
    yield from warn_of_failure_rules(workload, keys.COLLECTOR_CONTAINER, trainer)


def mend(workload: Workload) -> Notes:
    """Restores the collector's `restartPolicy`, which a webhook built before native sidecars drops as unknown."""
    if (collector := protocol.container_in(workload.spec)) and collector.get("restartPolicy") != "Always":
        collector["restartPolicy"] = "Always"
        yield changed("another webhook dropped it, and the trainer would never start", "trialhook")


def share_later_secrets(pod: Workload, trainer: Json) -> Notes:
    """Shows the collector of a Job's Pod the Secrets that another webhook has given its trainer since."""
    collector = protocol.container_in(pod.spec)
    if collector and tuple(collector.get("command", ())) == wrapper.COLLECTOR_COMMAND:  # an older one reads none
        secrets.share(pod.spec, trainer, collector)
        yield changed(_WHY_SECRETS, "trialhook")


def warn_of_failure_rules(workload: Workload, collector: str, trainer: Json) -> Notes:
    """Warns of each rule in the Job's podFailurePolicy that the collector's own exit code could trigger."""
    policy = workload.job["spec"].get("podFailurePolicy", {}) if workload.job else {}
    for index, rule in enumerate(policy.get("rules", ())):
        codes = rule.get("onExitCodes", {})
        matched = [code for code in _EXIT_CODES if (code in codes.get("values", ())) == (codes.get("operator") == "In")]
        if codes and matched and not codes.get("containerName"):
            yield warning(
                f"{workload.outermost_path}spec.podFailurePolicy.rules[{index}].onExitCodes: it would also match the"
                f" collector ({collector}) ending with {matched[0]}; add containerName: {trainer['name']}"
            )


def pass_parameters(collector: Json, trainer: Json, swept: Container[str] = ()) -> None:
    """Gives the collector the trainer's parameters, which it sends to MLflow. `swept` are a sweep's variables."""
    text = literal(msgspec.json.encode(parameters.read_parameters(trainer, swept)).decode())
    if entry := named(collector["env"], protocol.PARAMETERS):
        entry["value"] = text
    else:
        collector["env"].append({"name": protocol.PARAMETERS, "value": text})


def _check_pod(workload: Workload, trial: Trial) -> Notes:
    """Denies a pod that has taken the collector's name, and warns of one whose result would never be final."""
    spec = workload.spec
    if named(spec["containers"], keys.COLLECTOR_CONTAINER):
        raise Denial(
            "malformed", f"{workload.path}spec.containers: the name {keys.COLLECTOR_CONTAINER} is ours; rename it"
        )
    restarts_always = spec.get("restartPolicy", defaults.RESTART_POLICY) == defaults.RESTART_POLICY
    if restarts_always and workload.is_pod and not trial.is_long_running:
        yield warning(
            "spec.restartPolicy: with Always the trainer runs again and again, and its result is never final; set Never"
        )


def _set_command(collector: Json, arguments: protocol.Arguments, trial: Trial) -> None:
    """A collector that has these arguments already keeps its image and command, which may be another release's."""
    args = arguments.to_words()
    if collector.get("args") != args:
        collector |= {"image": trial.own_image, "command": list(wrapper.COLLECTOR_COMMAND), "args": args}


def _share_once(mount: Json, trainer: Json, collector: Json, place: str, **options: object) -> None:
    if not mounts.at(collector, place):
        added.share_mount(mount, trainer, collector, mountPath=place, **options)


def _add_collector(spec: Json, trainer: Json, trial: Trial, wanted: Collection) -> Json:
    """Adds it as the last sidecar. The kubelet ends that one first, so a mesh's proxy still carries its requests."""
    chosen = wanted.options.resources
    resources = (
        msgspec.to_builtins(chosen.value) if chosen else fitting.usual_resources(spec, trial, _REQUESTS, _LIMITS)
    )
    collector = added.own_container(keys.COLLECTOR_CONTAINER, trial, spec, trainer, resources)
    spec.setdefault("initContainers", []).append(collector)
    awaits_shell = trial.shell.value == "injected" and not named(spec["initContainers"], keys.SHELL_CONTAINER)
    containers = len(spec["containers"]) + len(spec["initContainers"]) + awaits_shell
    share = {"name": protocol.RESULT_BYTES, "value": str(_MESSAGE_BYTES_PER_POD // (containers + _LATER_CONTAINERS))}
    collector |= {"restartPolicy": "Always", "env": [*env.collector_identity(trial), share]}
    return collector


def _arguments(wanted: Collection, inner_path: str | None, trial: Trial) -> protocol.Arguments:
    options = wanted.options
    return protocol.Arguments(
        metrics=tuple(wanted.names.value),
        path=inner_path and posixpath.normpath(f"{_SOURCE_DIRECTORY}/{inner_path}"),
        format=options.format.value if options.format else "text",
        patterns=tuple(options.patterns.value if options.patterns else ()),
        rules=wanted.rules,
        objective=options.objective.value if options.objective else None,
        shown_path=options.path.value if options.path else None,
        control=f"{_CONTROL_DIRECTORY}/{protocol.STOP_FILE}" if wanted.obeys_controller else None,
        whole_run=wanted.has_peers,
        unwrapped=trial.shell.value == "none",
    )


def _connect_mlflow(collector: Json, trainer: Json, mlflow: Mlflow) -> None:
    """Gives the collector MLflow's address, and the trainer's variables and certificates to log in with."""
    entries = {entry["name"]: entry for entry in trainer.get("env", ()) if entry["name"].startswith("MLFLOW_")}
    added.lend_env(trainer, collector, set(entries), with_sources=True)
    pass_parameters(collector, trainer)
    for name, setting in ((protocol.MLFLOW_URI, mlflow.uri), (protocol.MLFLOW_EXPERIMENT, mlflow.experiment)):
        if setting:
            collector["env"].append({"name": name, "value": setting.value})
    for name in ("MLFLOW_TRACKING_SERVER_CERT_PATH", "MLFLOW_TRACKING_CLIENT_CERT_PATH"):
        if found := mounts.holding(trainer, entries.get(name, {}).get("value", "")):
            _share_once(found[0], trainer, collector, found[0]["mountPath"], readOnly=True)
