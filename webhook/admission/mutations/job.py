"""How often a trial is retried, how long it may run, and how long it is kept."""

from webhook.admission.mutations.notes import Notes, fill, left_out
from webhook.admission.trial import Trial
from webhook.kube import defaults
from webhook.kube.workloads import Workload


def mutate(workload: Workload, trial: Trial) -> Notes:
    if timeout := trial.defaults.timeout:
        field = f"{workload.path}spec.activeDeadlineSeconds"
        if trial.is_long_running:
            yield left_out(field, "a long-running workload's pods have no end", timeout.source)
        else:
            yield from fill(workload.spec, "activeDeadlineSeconds", timeout, field, "the trial's timeout")
    if workload.job is None or not (wanted := trial.defaults.job):
        return
    spec, path, why = workload.job["spec"], f"{workload.outermost_path}spec.", "a Job default"
    if wanted.backoff_limit and "backoffLimitPerIndex" in spec:
        yield left_out(f"{path}backoffLimit", "the Job counts failures per index", wanted.backoff_limit.source)
    else:
        yield from fill(spec, "backoffLimit", wanted.backoff_limit, f"{path}backoffLimit", why, defaults.BACKOFF_LIMIT)
    yield from fill(
        spec, "ttlSecondsAfterFinished", wanted.ttl_seconds_after_finished, f"{path}ttlSecondsAfterFinished", why
    )
    policy, field = wanted.restart_policy, f"{workload.path}spec.restartPolicy"
    if policy and policy.value != "Never" and ("podFailurePolicy" in spec or "backoffLimitPerIndex" in spec):
        yield left_out(field, "the Job's own failure handling needs Never", policy.source)
    else:
        yield from fill(workload.spec, "restartPolicy", policy, field, why, defaults.RESTART_POLICY)
