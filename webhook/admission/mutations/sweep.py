"""A sweep: the Job gets an index for each point, and each of its Pods then gets its point and its own name."""

import msgspec

from webhook.admission.mutations import added, collector, sweep_checks
from webhook.admission.mutations.notes import Note, Notes, changed, warning
from webhook.admission.trial import Trial, bad_sweep
from webhook.contract import collector as protocol
from webhook.contract import keys, sweep
from webhook.kube import defaults
from webhook.kube.expansion import literal
from webhook.kube.workloads import MAX_FAILURE_RULES, Workload, metadata, named

_NO_LIMIT = 2**31 - 1  # the API server's own backoffLimit beside a backoffLimitPerIndex
_END_STUCK_INDEX = {"action": "FailIndex", "onPodConditions": [{"type": keys.STUCK_CONDITION, "status": "True"}]}


def shape_job(workload: Workload, trial: Trial) -> Notes:
    if not trial.sweep or workload.job is None:
        return
    spec, path, source = workload.job["spec"], f"{workload.outermost_path}spec", trial.sweep.source
    if trial.points.size:
        sweep_checks.require_one_pod_for_each_point(workload, trial.points.size, source)
        spec |= {"completionMode": "Indexed", "completions": trial.points.size}
        yield changed("one index for each point of the sweep", source)
        yield Note("points", "each index is a trial", source, points=trial.points)
    elif spec.get("completionMode") != "Indexed" or not 0 < spec.get("completions", 0) <= sweep.MAX_POINTS:
        fix = f"set {path}.completionMode: Indexed, and completions of at most {sweep.MAX_POINTS:,}"
        raise bad_sweep(source, f"`index` makes a trial of each index of an Indexed Job; {fix}")

    if "backoffLimitPerIndex" not in spec:
        spec |= {"backoffLimitPerIndex": spec.get("backoffLimit", defaults.BACKOFF_LIMIT), "backoffLimit": _NO_LIMIT}
    if workload.spec.get("restartPolicy") == "OnFailure":
        yield warning(
            f"{workload.path}spec.restartPolicy: changed to Never, since a sweep retries an index in a new pod"
        )
    workload.spec["restartPolicy"] = "Never"
    yield changed("an index that fails is retried by itself, and spares the others", source)

    rules = spec.setdefault("podFailurePolicy", {}).setdefault("rules", [])
    if _END_STUCK_INDEX not in rules and len(rules) < MAX_FAILURE_RULES:
        rules.insert(0, _END_STUCK_INDEX)
        spec["podReplacementPolicy"] = "Failed"  # the only one that goes with a podFailurePolicy
        yield changed("an index that the controller ends as stuck is not retried", source)


def give_point(workload: Workload) -> Notes:
    """Gives a sweep's Pod its own trial name, run id and variables, by its index. Other workloads are left alone."""
    pod = metadata(workload.pod)
    annotations, labels = pod.get("annotations", {}), pod.get("labels", {})
    if not workload.is_pod or keys.SWEEP not in annotations or keys.RUN_ID in annotations:
        return
    source = f"metadata.annotations[{keys.SWEEP}]"
    written, job = annotations.get(sweep.INDEX, ""), workload.owning_job
    if not job or not written.isascii() or not written.isdigit() or len(written) > 6:
        raise bad_sweep(
            source,
            f"this Pod has no index in the annotation {sweep.INDEX}, so it is no point of a sweep. If its Job got the"
            " sweep only after it was created, or was created while trialhook did not see it, delete the Job and create"
            " it again; if you made the Pod yourself, remove the sweep from it",
        )
    labels[keys.TRIAL] = sweep.trial_name(labels[keys.TRIAL], int(written))
    annotations[keys.RUN_ID] = f"{job.get('uid', job['name'])}-{written}"
    yield changed("each index of a sweep is a trial of its own", source)

    try:
        point = sweep.read(annotations[keys.SWEEP], annotations.get(keys.SWEEP_OPTIONS, "")).point(int(written))
    except ValueError as error:
        raise bad_sweep(source, str(error)) from None
    if point.values:
        # The whole sweep in each of its pods would grow with the square of its size.
        annotations |= {keys.SWEEP: sweep.OWN_INDEXES, keys.POINT: msgspec.json.encode(point).decode()}
        if keys.SWEEP_OPTIONS in annotations:
            annotations[keys.SWEEP_OPTIONS] = ""  # not removed, or a second pass would hand the Job's down again
        _set_variables(workload, point.values)
    yield changed("this index's point of the sweep", source)


def _set_variables(workload: Workload, values: dict[str, str]) -> None:
    variables = [{"name": name, "value": literal(value)} for name, value in values.items()]
    own = [each for _, each in workload.containers() if each["name"] not in keys.CONTAINERS]
    for container in own:
        present = {entry["name"] for entry in container.get("env", ())}
        container["env"] = [dict(each) for each in variables if each["name"] not in present] + container.get("env", [])
    if sidecar := protocol.container_in(workload.spec):
        added.lend_later(variables, sidecar)
        if named(sidecar["env"], protocol.PARAMETERS):
            trainer = next((each for each in own if named(each.get("env"), keys.RUN_ID_VARIABLE)), own[0])
            collector.pass_parameters(sidecar, trainer, values)
