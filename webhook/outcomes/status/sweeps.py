"""A sweep's Job is no trial itself. It stands for one trial for each index, as if each had a Job of its own."""

from collections.abc import Container, Iterator

from webhook.contract import keys, sweep
from webhook.kube import Json
from webhook.kube.expansion import literal
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import SweepPoint

CUT_SHORT = "cutShort"  # our own field in a condition: the sweep ended before this index had
_ENDS = ("Complete", "Failed", "FailureTarget")


def is_sweep(obj: Json) -> bool:
    """Whether this is a sweep's Job, or one of its pods."""
    if not objects.is_job(obj):
        return keys.SWEEP in objects.annotations(obj) and objects.INDEX in objects.labels(obj)
    return keys.SWEEP in objects.annotations(obj["spec"]["template"]) and obj["spec"].get("completionMode") == "Indexed"


def trial_jobs(job: Json) -> Iterator[Json]:
    """For a sweep, a made-up Job for each index, as if that trial had its own. For any other Job, the Job itself."""
    if not is_sweep(job):
        yield job
        return
    for index, outcome in enumerate(outcomes(job)):
        yield _job_of_index(job, index, outcome)


def job_of_trial(job: Json, name: str) -> Json | None:
    """The one among `trial_jobs(job)` that belongs to the trial `name`, if any."""
    if not is_sweep(job):
        return job
    ending, found = name.rpartition("-")[2], outcomes(job)
    index = int(ending) if ending.isdecimal() else len(found)
    return _job_of_index(job, index, found[index]) if index < len(found) and trial_name(job, index) == name else None


def trial_name(job: Json, index: int) -> str:
    return sweep.trial_name(objects.labels(job)[keys.TRIAL], index)


def point_of(obj: Json) -> SweepPoint | None:
    """The place in its sweep of a pod, or of one of `trial_jobs`. None if it belongs to no sweep."""
    pod = obj["spec"].get("template", obj)
    labels, index = objects.labels(obj), objects.labels(pod).get(objects.INDEX, "")[:6]
    if not is_sweep(obj) or not index.isdecimal():
        return None
    job_name = obj["metadata"]["name"] if objects.is_job(obj) else labels.get(objects.JOB_NAME)
    point = sweep.point_in(objects.annotations(pod), int(index))
    return SweepPoint(
        index=int(index),
        points=obj["spec"].get("completions", point.points),
        stands_alone=labels.get(keys.EXPERIMENT) == job_name,
        variables=tuple(point.values),
        logarithmic=point.logarithmic,
        repeat=point.repeat,
    )


def variables_of(pod: Json) -> Container[str]:
    """The variables that a sweep sets in a pod or a template. They are the same at every index."""
    return sweep.point_in(objects.annotations(pod), 0).values


def outcomes(job: Json) -> list[str | None]:
    """For each index: "Complete", "Failed", or None until it has ended."""
    found: list[str | None] = [None] * min(job["spec"].get("completions", 0), sweep.MAX_POINTS)
    for outcome, field in (("Complete", "completedIndexes"), ("Failed", "failedIndexes")):
        for span in filter(None, job["status"].get(field, "").split(",")):  # such as 1,3-5
            first, _, last = span.partition("-")
            for index in range(int(first), min(int(last or first) + 1, len(found))):
                found[index] = outcome
    return found


def _job_of_index(job: Json, index: int, outcome: str | None) -> Json:
    """A copy of a sweep's Job with one index's trial name, variables and outcome."""
    metadata = job["metadata"] | {"labels": objects.labels(job) | {keys.TRIAL: trial_name(job, index)}}
    template = job["spec"]["template"]
    point, trainer = sweep.point_in(objects.annotations(template), index), objects.trainer(template)
    env = [
        *({"name": name, "value": literal(value)} for name, value in point.values.items()),
        *trainer.get("env", ()),
    ]
    of_pod = {
        "labels": objects.labels(template) | {objects.INDEX: str(index)},
        "annotations": objects.annotations(template) | {keys.RUN_ID: f"{objects.uid(job)}-{index}"},
    }
    template = {"metadata": of_pod, "spec": template["spec"] | {"containers": [trainer | {"env": env}]}}

    if outcome:
        conditions = [{"type": outcome, "status": "True"}]
        metadata.pop("annotations", None)  # why the whole Job was ended is not why this index ended
    else:  # a success policy may end the Job without this index
        conditions = [
            each | {"type": "Failed", CUT_SHORT: True}
            for each in job["status"].get("conditions", ())
            if each["type"] in _ENDS
        ]
    status = job["status"] | {"conditions": conditions}
    return {"metadata": metadata, "spec": job["spec"] | {"template": template}, "status": status}
