"""A sweep: the Job gets an index for each point, and each of its Pods then gets its point and its own name."""

from webhook.admission.mutations import added, collector
from webhook.admission.mutations.notes import Note, Notes, changed, warning
from webhook.admission.trial import Trial
from webhook.contract import collector as protocol
from webhook.contract import keys, sweep
from webhook.contract.profile.settings import Setting
from webhook.errors import Denial
from webhook.kube import defaults
from webhook.kube.expansion import literal
from webhook.kube.workloads import Workload, metadata, named

_NO_LIMIT = 2**31 - 1  # the API server's own backoffLimit beside a backoffLimitPerIndex
_MAX_FAILURE_RULES = 20
_END_STUCK_INDEX = {"action": "FailIndex", "onPodConditions": [{"type": keys.STUCK_CONDITION, "status": "True"}]}


def shape_job(workload: Workload, trial: Trial) -> Notes:
    if not trial.sweep or workload.job is None:
        return
    spec, path, source = workload.job["spec"], f"{workload.outermost_path}spec", trial.sweep.source
    if grid := sweep.read_grid(trial.sweep.value):
        _require_unset(grid, workload, trial.sweep, trial.container.value)
        count, written = sweep.size(grid), spec.get("completions")
        if written not in (None, count) and (written, spec.get("parallelism", 1)) != (1, 1):  # the API server's default
            raise _bad(trial.sweep, f"it has {count} points, but {path}.completions is {written}; remove completions")
        spec |= {"completionMode": "Indexed", "completions": count}
        yield changed("one index for each point of the sweep", source)
        yield Note("points", "each index is a trial", source, trial.sweep.value)
    elif spec.get("completionMode") != "Indexed" or not 0 < spec.get("completions", 0) <= sweep.MAX_POINTS:
        fix = f"set {path}.completionMode: Indexed, and completions of at most {sweep.MAX_POINTS:,}"
        raise _bad(trial.sweep, f"`index` makes a trial of each index of an Indexed Job; {fix}")

    if "backoffLimitPerIndex" not in spec:
        spec |= {"backoffLimitPerIndex": spec.get("backoffLimit", defaults.BACKOFF_LIMIT), "backoffLimit": _NO_LIMIT}
    if workload.spec.get("restartPolicy") == "OnFailure":
        yield warning(
            f"{workload.path}spec.restartPolicy: changed to Never, since a sweep retries an index in a new pod"
        )
    workload.spec["restartPolicy"] = "Never"
    yield changed("an index that fails is retried by itself, and spares the others", source)

    rules = spec.setdefault("podFailurePolicy", {}).setdefault("rules", [])
    if _END_STUCK_INDEX not in rules and len(rules) < _MAX_FAILURE_RULES:
        rules.insert(0, _END_STUCK_INDEX)
        spec["podReplacementPolicy"] = "Failed"  # the only one that goes with a podFailurePolicy
        yield changed("an index that the controller ends as stuck is not retried", source)


def give_point(workload: Workload) -> Notes:
    """Gives a sweep's Pod its own trial name, run id and variables, by its index. Other workloads are left alone."""
    pod = metadata(workload.pod)
    annotations, labels = pod.get("annotations", {}), pod.get("labels", {})
    if not workload.is_pod or keys.SWEEP not in annotations or keys.RUN_ID in annotations:
        return
    asked = Setting(annotations[keys.SWEEP], f"metadata.annotations[{keys.SWEEP}]")
    written, job = annotations.get(sweep.INDEX, ""), workload.owning_job
    if not job or not written.isascii() or not written.isdigit() or len(written) > 6:
        raise _bad(
            asked,
            f"this Pod has no index in the annotation {sweep.INDEX}, so it is no point of a sweep. If its Job got the"
            " sweep only after it was created, or was created while trialhook did not see it, delete the Job and create"
            " it again; if you made the Pod yourself, remove the sweep from it",
        )
    labels[keys.TRIAL] = sweep.trial_name(labels[keys.TRIAL], int(written))
    annotations[keys.RUN_ID] = f"{job.get('uid', job['name'])}-{written}"
    yield changed("each index of a sweep is a trial of its own", asked.source)

    try:
        point = sweep.point(sweep.read_grid(asked.value), int(written))
    except ValueError as error:
        raise _bad(asked, str(error)) from None
    variables = [{"name": name, "value": literal(value)} for name, value in point.items()]
    own = [each for _, each in workload.containers() if each["name"] not in keys.CONTAINERS]
    for container in own if point else ():
        present = {entry["name"] for entry in container.get("env", ())}
        container["env"] = [dict(each) for each in variables if each["name"] not in present] + container.get("env", [])
    if sidecar := protocol.container_in(workload.spec):
        added.lend_later(variables, sidecar)
        if named(sidecar["env"], protocol.PARAMETERS):
            trainer = next((each for each in own if named(each.get("env"), keys.RUN_ID_VARIABLE)), own[0])
            collector.pass_parameters(sidecar, trainer, asked.value)
    yield changed("this index's point of the sweep", asked.source)


def _require_unset(grid: dict[str, list[str]], workload: Workload, asked: Setting[str], trainer: int) -> None:
    path, container = workload.container(trainer)
    for entry in container.get("env", ()):
        if entry["name"] in grid:
            raise _bad(
                asked, f"{path}.env sets {entry['name']} too, and would hide the sweep's values; remove it there"
            )


def _bad(asked: Setting[str], problem: str) -> Denial:
    return Denial("bad_sweep", f"{asked.source}: {problem}")
