"""A trial's members are its ranks, or the steps of its workflow. This decides whose values are the trial's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from webhook.contract import collector, keys
from webhook.contract.curve import Metric
from webhook.contract.result import Breach, Ending, Result, decode_breach
from webhook.kube import Json
from webhook.outcomes.status import attempts, objects, reasons
from webhook.outcomes.status.attempts import JoinedAttempts
from webhook.outcomes.status.model import Attempt, Observations
from webhook.outcomes.status.runs import TrialRun

_NO_RESULT = Result(metrics={})
_PLACEHOLDERS = (-1, 0)  # what a rank prints for a value that only another rank has
_NOTABLE_DIFFERENCE = 0.25  # of the larger value; ranks see different data, so theirs always differ a little


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    pods: list[Json]  # those that still exist, the oldest first
    history: list[Attempt]  # with the attempts that are only stored
    joined: JoinedAttempts
    latest: Result  # of its last attempt
    last_lines: dict[str, list[str]]  # by the uid of a pod

    @property
    def has_collector(self) -> bool:
        return bool(self.joined.metrics) or any(collector.container_in(pod["spec"]) for pod in self.pods)

    @property
    def last_pod(self) -> Json | None:
        """The pod of its last attempt, unless that is gone."""
        return next((pod for pod in self.pods if objects.uid(pod) == self.history[-1].uid), None)


def members_of(run: TrialRun, seen: Observations) -> list[Member]:
    """The run's members in order, with the one that its TrialResult describes even if that one's pods are gone."""
    pods_by_member, stored = run.pods_by_member(), run.stored
    stored_name = None
    if stored and stored.history:
        # A stored result may name no member. It then describes the one with its pod, or else the first.
        with_its_pod = (name for name, pods in pods_by_member.items() if stored.pod in map(_pod_name, pods))
        stored_name = stored.member or next(with_its_pod, next(iter(pods_by_member), ""))
        if stored_name not in pods_by_member:
            pods_by_member = {stored_name: []} | pods_by_member
    return [_member(name, pods, run, seen, is_stored=name == stored_name) for name, pods in pods_by_member.items()]


def speaker_for(name: str, members: Sequence[Member]) -> Member:
    """The first member whose value of the metric moves. Failing that, the first that has a real value, or any."""

    def unfitness(member: Member) -> tuple[bool, ...]:
        metric = member.joined.metrics.get(name)
        if metric is None:
            return True, True, True, not member.joined.metrics, not member.has_collector
        return False, not _moves(metric), _is_placeholder(metric)

    return min(members, key=unfitness)


def joined_result(speaker: Member, members: Sequence[Member], stored: Result | None) -> Result:
    """The trial's result: the speaker's, with each metric that only another member really has."""
    metrics = dict(stored.metrics) if stored else {}  # the member that gave one of these may be gone
    for name in dict.fromkeys(name for member in (speaker, *members) for name in member.joined.metrics):
        metric = speaker_for(name, [speaker, *members]).joined.metrics[name]
        if name not in metrics or not _is_placeholder(metric) or _is_placeholder(metrics[name]):
            metrics[name] = metric
    missing = {name: hint for name, hint in speaker.latest.missing.items() if name not in metrics}
    if (pod := speaker.last_pod) and not reasons.has_started(pod):  # the collector's hints are about output
        missing = dict.fromkeys(missing, "the trainer did not start")
    return replace(
        speaker.latest,
        metrics=metrics,
        missing=missing,
        exit_code=speaker.history[-1].exit_code,
        ending=speaker.history[-1].ending,
        incomplete=speaker.joined.has_gaps or (any(each.folded for each in speaker.history) and _had_gaps(stored)),
        partial=speaker.latest.partial and not all(metric.curve for metric in metrics.values()),
        stopped_by=next((each.latest.stopped_by for each in members if each.latest.stopped_by), None),
        rule_fired=next(_fired_rules(members), None),
        problems=list(dict.fromkeys([*speaker.latest.problems, *_disagreement(members)])),
    )


def lacks_end(name: str, speaker: Member, members: Sequence[Member]) -> bool:
    """Whether the last value of a trial that has ended may be missing. A pod that still runs has lost nothing."""
    metric = speaker.joined.metrics.get(name)
    could_speak = [speaker] if metric and not _is_placeholder(metric) else members
    return any(
        member.joined.lacks_end and not (member.last_pod and member.history[-1].ending is None)
        for member in could_speak
    )


def _member(name: str, pods: list[Json], run: TrialRun, seen: Observations, *, is_stored: bool) -> Member:
    stored = run.stored.history if run.stored and is_stored else ()
    marked, live, results = [], [], {}
    for pod in pods:
        result = results[objects.uid(pod)] = _with_stop_order(pod, seen.results.get(objects.uid(pod)))
        ending = attempts.ending_of(pod, result, run.jobs)
        if ending == Ending.FINISHED and not (result and result.ending) and _was_seen_interrupted(pod, stored):
            ending = Ending.INTERRUPTED
        marked.append(_marked(pod, ending))
        live.append(attempts.attempt_of(marked[-1], result, ending))
    history = attempts.merged(stored, live)
    latest = results.get(history[-1].uid)
    if run.stored and stored and attempts.is_same(stored[-1], history[-1]):
        # The stored result may have come from a log, which has more than the pod's termination message.
        says_less = not latest or (stored[-1].read_to_end and (latest.partial or not live[-1].read_to_end))
        latest = run.stored.result if says_less else latest
    last_lines = {uid: result.last_lines for uid, result in results.items() if result and result.last_lines}
    if latest and latest.last_lines and history[-1].ending == Ending.CRASHED:
        last_lines[history[-1].uid] = latest.last_lines
    return Member(name, marked, history, attempts.join(history), latest or _NO_RESULT, last_lines)


def _with_stop_order(pod: Json, result: Result | None) -> Result | None:
    """A pod that was ordered to stop counts as stopped, unless its wrapper was heard to say otherwise."""
    order = objects.annotations(pod).get(keys.STOP)
    if not order or pod["status"].get("phase") != "Succeeded" or not objects.collector_status(pod):
        return result
    result = result or _NO_RESULT
    return result if result.ending or result.stopped_by else replace(result, stopped_by=decode_breach(order))


def _was_seen_interrupted(pod: Json, stored: Sequence[Attempt]) -> bool:
    return any(each.uid == objects.uid(pod) and each.ending == Ending.INTERRUPTED for each in stored)


def _marked(pod: Json, ending: Ending | None) -> Json:
    """The pod, with a `status.reason` that says whether it was interrupted, which its exit code does not."""
    reason = pod["status"].get("reason")
    if ending == Ending.INTERRUPTED and not reason:
        return pod | {"status": pod["status"] | {"reason": objects.DELETED}}
    if ending in (Ending.FINISHED, Ending.STOPPED, Ending.CRASHED) and reason == objects.DELETED:
        return pod | {"status": pod["status"] | {"reason": None}}
    return pod


def _fired_rules(members: Sequence[Member]) -> Iterator[Breach]:
    """The rules that fired on a rank that has the real value of their metric."""
    collecting = [member for member in members if member.has_collector]
    for member in members:
        if not (breach := member.latest.rule_fired):
            continue
        own = member.joined.metrics.get(breach.name)
        others = [each.joined.metrics.get(breach.name) for each in collecting if each is not member]
        if not own or _moves(own):
            yield breach
        elif _is_placeholder(own):
            if all(each and _is_placeholder(each) for each in others):
                yield breach
        elif not any(each and _moves(each) for each in others) or own.count == 1:
            yield breach


def _disagreement(members: Sequence[Member]) -> Iterator[str]:
    """A note if a Job's indexes or completions end far apart: they were probably meant as a sweep."""
    ranks = [each for each in members if each.pods and objects.INDEX in objects.labels(each.pods[-1])]
    if ranks:
        finished = [each.joined.metrics for each in ranks if each.history[-1].ending == Ending.FINISHED]
    else:
        is_of_job = any(objects.JOB_NAME in objects.labels(pod) for pod in members[0].pods)
        finished = [each.metrics for each in members[0].history[::-1] if is_of_job and each.ending == Ending.FINISHED]
    for name in finished[0] if finished else ():
        values = [each[name].last for each in finished if name in each and not _is_placeholder(each[name])]
        if values and max(values) - min(values) > _NOTABLE_DIFFERENCE * max(map(abs, values)):
            yield _disagreement_note(name, list(dict.fromkeys(f"{value:g}" for value in values)), bool(ranks))
            return


def _disagreement_note(metric: str, values: list[str], are_indexes: bool) -> str:
    listed = ", ".join(values[:5]) + (", …" if len(values) > 5 else "")
    members, shown = ("indexes", "first") if are_indexes else ("pods", "newest")
    also_needed = "" if are_indexes else "`completionMode: Indexed` and "
    return (
        f"its {members} report different values of {metric} ({listed}), and only the {shown} is shown; "
        f"if they are no ranks of one run, make each a trial with {also_needed}the annotation `{keys.SWEEP}: index`"
    )


def _moves(metric: Metric) -> bool:
    return metric.min is not None and not math.isnan(metric.min) and not metric.min == metric.max == metric.last


def _is_placeholder(metric: Metric) -> bool:
    return not _moves(metric) and (metric.last in _PLACEHOLDERS or math.isnan(metric.last))


def _had_gaps(stored: Result | None) -> bool:
    return stored is not None and stored.incomplete


def _pod_name(pod: Json) -> str:
    return str(pod["metadata"]["name"])
