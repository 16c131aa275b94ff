"""A lost node is no failure: an eviction or a preemption does not count toward a Job's backoffLimit."""

from webhook.admission.mutations.notes import Notes, changed, left_out, left_out_loudly
from webhook.admission.trial import Trial
from webhook.contract import wrapper
from webhook.kube import Json
from webhook.kube.workloads import MAX_FAILURE_RULES, Workload

_CONDITION = "DisruptionTarget"
_IGNORE = {"action": "Ignore", "onPodConditions": [{"type": _CONDITION, "status": "True"}]}


def mutate(workload: Workload, trial: Trial) -> Notes:
    """Adds the rule last, so that the one for a stuck index and the user's own are tried first."""
    asked = trial.sweep or trial.defaults.job.retry_disruptions
    if workload.job is None or not asked or asked.value is False:
        return
    spec, field = workload.job["spec"], f"{workload.outermost_path}spec.podFailurePolicy"
    rules = spec.get("podFailurePolicy", {}).get("rules", [])
    if _IGNORE in rules:
        return
    if any(map(_is_about_disruptions, rules)):
        yield left_out(field, f"the workload has its own rule for {_CONDITION}", asked.source)
    elif trial.katib:
        yield left_out(field, f"the Job belongs to {trial.katib.source}", asked.source)
    elif len(rules) >= MAX_FAILURE_RULES:
        yield from left_out_loudly(field, "an eviction counts as a failure, since it is full of rules", asked.source)
    elif not trial.sweep and (obstacle := _obstacle(workload, trial)):
        yield from left_out_loudly(field, obstacle, asked.source)
    else:
        spec.setdefault("podFailurePolicy", {})["rules"] = [*rules, _IGNORE]
        spec["podReplacementPolicy"] = "Failed"  # the only one that goes with a podFailurePolicy
        yield changed("an eviction or a preemption does not count toward backoffLimit", asked.source)


def _is_about_disruptions(rule: Json) -> bool:
    return any(each.get("type") == _CONDITION for each in rule.get("onPodConditions", ()))


def _obstacle(workload: Workload, trial: Trial) -> str | None:
    """Why a Job that is no sweep cannot have the rule; None if it can."""
    if workload.spec.get("restartPolicy") != "Never":
        return "retryDisruptions needs restartPolicy: Never"
    # Once a Job has a podFailurePolicy, an evicted pod that exits with 0 counts as a success.
    _, trainer = workload.container(trial.container.value)
    if not wrapper.retries(trainer.get("command", [])):
        return "retryDisruptions needs the wrapper, or an evicted trainer that exits with 0 would complete the Job"
    return None
