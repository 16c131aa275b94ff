"""Builds a Trial from what a workload asks for, its owners, its namespace and its profiles."""

from typing import get_args

import msgspec
from msgspec import Struct, structs

from webhook.admission.resolve import annotations, identity, katib_objects, metrics, selection, surroundings
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.owners import Owners
from webhook.admission.resolve.profiles import Profile
from webhook.admission.resolve.selection import Selection, Subject
from webhook.admission.trial import Collection, Katib, Trial, bad_sweep
from webhook.contract import katib as katib_names
from webhook.contract import keys, neighbours, wrapper
from webhook.contract.profile.model import ArgvMode, Defaults, SecurityLevel, ShellMode, strictest
from webhook.contract.profile.placement import PreemptionMode
from webhook.contract.profile.settings import BUILT_IN, Setting, Settings
from webhook.kube.defaults import RESTART_POLICY
from webhook.kube.workloads import JOB_CONTROLLERS_LABELS, Workload, metadata

_ARGV_MODES: tuple[ArgvMode, ...] = get_args(ArgvMode)
_SHELL_MODES: tuple[ShellMode, ...] = get_args(ShellMode)
_PREEMPTION_MODES: tuple[PreemptionMode, ...] = get_args(PreemptionMode)
_SECURITY_LEVELS: tuple[SecurityLevel, ...] = get_args(SecurityLevel)


class Candidate(Struct, frozen=True):
    """A workload that is to be a trial, with what has been read about it so far."""

    workload: Workload
    request: Request
    labels: Settings[str]  # those of trialhook that the workload and its owners have
    annotations: Settings[str]  # likewise
    warnings: list[str]
    owners: Owners
    namespace_labels: dict[str, str]
    katib: Katib | None
    is_initializer: bool


class Resolved(Struct, frozen=True):
    trial: Trial
    reporting: list[Profile]  # the profiles in report mode that select it
    profile_values: int  # the size of the profiles that apply


async def describe(candidate: Candidate, trying: Profile | None) -> Resolved:
    """Selects the candidate's profiles and returns its Trial. `trying` is a report-mode profile to apply too."""
    subject = _selection_subject(candidate)
    chosen = selection.select(subject, trying)
    trial = await _trial(candidate, subject, chosen, may_collect=not candidate.is_initializer)
    reporting = [profile for profile in chosen.passed_over if not profile.problem]
    return Resolved(trial, reporting, sum(profile.values for profile in chosen.applied))


async def describe_job_pod(candidate: Candidate, from_template: frozenset[str]) -> Resolved:
    """The Trial for an admitted Job's Pod, which holds only what the Job's template could not be given."""
    subject = _selection_subject(candidate)
    subject = structs.replace(subject, container=identity.earlier_trainer(candidate.workload) or subject.container)
    all_profiles = selection.select(subject, None)
    chosen = selection.narrow_to_pod(subject, all_profiles)
    trial = await _trial(candidate, subject, chosen, may_collect=_still_needs_collector(candidate, subject, chosen))
    if trial.katib and trial.katib.collector and trial.katib.collector.is_custom:
        # The tenant wrote that container, so it is held to all that the template's were.
        security = {"security": all_profiles.defaults.security}
        trial = structs.replace(trial, defaults=trial.defaults.model_copy(update=security))
    has_new_level = bool(chosen.merged.defaults.security.level)
    trial = structs.replace(
        trial,
        is_settled_by_job=True,
        threads=all_profiles.defaults.threads,
        hardened_already=frozenset() if has_new_level else from_template,
        pod_user=all_profiles.defaults.security.run_as_user,
    )
    return Resolved(trial, [], 0)


async def _trial(candidate: Candidate, subject: Subject, chosen: Selection, *, may_collect: bool) -> Trial:
    workload, request, owners = candidate.workload, candidate.request, candidate.owners
    asked, defaults = candidate.annotations, chosen.defaults
    sweep = asked.get(keys.SWEEP)
    is_primary_pod = _is_primary_pod(candidate, subject, chosen)
    if is_primary_pod:
        identity.require_container(workload, chosen.asked_container, chosen.container)
    warnings = candidate.warnings + _broken_profiles(chosen)
    warnings += identity.warn_if_guessed(workload, chosen.container)

    katib, collection = await _collectors(
        candidate, chosen, warnings, is_primary_pod=is_primary_pod, may_collect=may_collect
    )
    retries_interruptions = may_collect and _retries_interruptions(candidate, defaults)
    shell = _shell(asked, defaults, collection, katib, retries_interruptions=retries_interruptions)
    name, is_long_running = subject.labels[keys.TRIAL].value, neighbours.serves(workload, owners.kinds)
    ids = identity.ids(workload, owners, name, is_sweep=sweep is not None, is_long_running=is_long_running)
    stuck = {} if katib else _stuck_annotation(defaults)
    warnings += await _warn_if_no_controller(request, collection, stuck)

    around = await surroundings.look_up(workload.spec, defaults, candidate.namespace_labels, request)
    return Trial(
        name=name,
        experiment=chosen.experiment,
        labels=chosen.labels,
        annotations={**asked, **defaults.annotations, **stuck, **ids.annotations},
        ids=ids,
        container=chosen.container,
        is_primary_pod=is_primary_pod,
        is_long_running=is_long_running,
        is_initializer=candidate.is_initializer,
        kueue_owner=owners.kueue_owner(workload),
        is_settled_by_job=_is_settled_by_job(candidate),
        sweep=sweep,
        points=annotations.sweep_points(asked),
        collection=collection,
        retries_interruptions=retries_interruptions,
        threads=defaults.threads,
        argv=_argv(asked, defaults, katib),
        shell=shell,
        preemption=annotations.choice(asked, keys.PREEMPTION, _PREEMPTION_MODES) or defaults.preemption.mode,
        security_level=_chosen_level(asked, defaults, warnings) or _default_level(candidate, around.pod_security),
        hardened_already=frozenset(),
        pod_user=defaults.security.run_as_user,
        defaults=defaults,
        profiles=chosen.merged.profiles,
        katib=katib,
        surroundings=around,
        own_image=request.context.own_image,
        warnings=warnings,
        images={},
    )


async def _collectors(
    candidate: Candidate, chosen: Selection, warnings: list[str], *, is_primary_pod: bool, may_collect: bool
) -> tuple[Katib | None, Collection | None]:
    """What Katib's collector and ours are to do. A trial of Katib's never has ours."""
    katib, owners, asked = candidate.katib, candidate.owners, candidate.annotations
    if katib and owners.katib_trial:
        warnings += metrics.ignored_for_katib(asked, katib)
        if is_primary_pod and may_collect:
            katib = await katib_objects.with_collector(katib, owners.katib_trial[1], candidate.request)
        return katib, None
    if not may_collect:
        return None, None
    return None, metrics.plan(candidate.workload, asked, chosen, owners, warnings, is_primary_pod=is_primary_pod)


def _is_settled_by_job(candidate: Candidate) -> bool:
    """Whether it is the Pod of a Job that we could have changed. We change none with --no-jobs, nor a prebuilt one."""
    if not candidate.workload.owning_job or not candidate.request.context.mutates_jobs:
        return False
    return neighbours.PREBUILT_LABEL not in metadata(candidate.owners.job or {}).get("labels", ())


def _selection_subject(candidate: Candidate) -> Subject:
    """What the profiles are selected for. Denies a sweep that cannot be one."""
    sweep, katib = candidate.annotations.get(keys.SWEEP), candidate.katib
    if sweep and (problem := _why_no_sweep(candidate)):
        raise bad_sweep(sweep.source, problem)
    container = (katib and katib.container) or candidate.annotations.get(keys.PRIMARY_CONTAINER)
    return Subject(candidate.workload, candidate.request, _own_labels(candidate), container, sweep is not None)


def _why_no_sweep(candidate: Candidate) -> str | None:
    if candidate.katib:
        return f"{candidate.katib.source} is one point of Katib's search already; remove the annotation"
    if not candidate.request.context.mutates_jobs:
        return "trialhook was installed with --no-jobs, so it cannot make a Job a sweep; write one Job for each point"
    if candidate.workload.job is None and not candidate.workload.owning_job:
        return "only a Job can be a sweep, since each point is one of its indexes; put this pod into a Job"
    return None


def _own_labels(candidate: Candidate) -> Settings[str]:
    """The labels that trialhook and Katib set, before any profile adds its own."""
    labels = dict(candidate.labels)
    if keys.TRIAL not in labels:
        labels[keys.TRIAL] = identity.trial_name(candidate.workload, candidate.owners)
    if candidate.katib:
        labels |= candidate.katib.labels
        if katib_names.EXPERIMENT_LABEL in labels:
            labels.setdefault(keys.EXPERIMENT, labels[katib_names.EXPERIMENT_LABEL])
    return labels


def _primary_labels(candidate: Candidate, defaults: Defaults) -> dict[str, str]:
    """The labels that a pod needs to be primary. With none, every pod is."""
    if candidate.katib and candidate.katib.primary_labels:
        return dict(candidate.katib.primary_labels)
    return {key: label.value for key, label in defaults.primary.pod_labels.items()}


def _is_primary_pod(candidate: Candidate, subject: Subject, chosen: Selection) -> bool:
    if candidate.is_initializer:
        return False
    required = _primary_labels(candidate, chosen.defaults)
    return not required or required.items() <= selection.final_labels(subject, chosen.labels).items()


def _still_needs_collector(candidate: Candidate, subject: Subject, chosen: Selection) -> bool:
    """Whether an admitted Job's Pod gets a collector now, because its template could not show that it is primary."""
    if not _is_primary_pod(candidate, subject, chosen) or metrics.has_collector(candidate.workload):
        return False
    has_metrics = keys.METRICS in candidate.annotations or candidate.katib or chosen.merged.defaults.metrics.names
    return bool(has_metrics) or not JOB_CONTROLLERS_LABELS.isdisjoint(_primary_labels(candidate, chosen.defaults))


def _retries_interruptions(candidate: Candidate, defaults: Defaults) -> bool:
    """Whether the pod's Job has, or will get, a podFailurePolicy of ours."""
    workload, wanted = candidate.workload, defaults.job
    if workload.is_windows or candidate.katib:
        return False
    if keys.SWEEP in candidate.annotations:
        return True
    if workload.owning_job:
        return any(wrapper.retries(each.get("command", [])) for each in workload.spec["containers"])
    if workload.job is None or not wanted.retry_disruptions or not wanted.retry_disruptions.value:
        return False
    policy = workload.spec.get("restartPolicy") or RESTART_POLICY
    return (wanted.restart_policy.value if wanted.restart_policy and policy == RESTART_POLICY else policy) == "Never"


def _broken_profiles(chosen: Selection) -> list[str]:
    return [f"{each.source} is invalid and was skipped: {each.problem}" for each in chosen.passed_over if each.problem]


def _shell(
    asked: Settings[str],
    defaults: Defaults,
    collection: Collection | None,
    katib: Katib | None,
    *,
    retries_interruptions: bool,
) -> Setting[ShellMode]:
    shell = annotations.choice(asked, keys.SHELL, _SHELL_MODES) or defaults.command.shell
    if shell and shell.value == "none":
        metrics.require_no_wrapper(shell.source, collection, katib)
    # Whoever asks for no metrics has not been told that the image needs a shell.
    return shell or Setting("injected" if retries_interruptions and not collection else "image", BUILT_IN)


def _argv(asked: Settings[str], defaults: Defaults, katib: Katib | None) -> Setting[ArgvMode]:
    chosen = annotations.choice(asked, keys.ARGV, _ARGV_MODES) or defaults.command.argv
    return chosen or Setting("katib" if katib else "exact", BUILT_IN)


def _chosen_level(asked: Settings[str], defaults: Defaults, warnings: list[str]) -> Setting[SecurityLevel] | None:
    """Returns the stricter of the workload's and the profiles' security levels, or None if neither sets one."""
    own, least = annotations.choice(asked, keys.SECURITY, _SECURITY_LEVELS), defaults.security.level
    if not own or not least:
        return own or least
    if (level := strictest([own, least])) is least:
        warnings.append(f"{own.source} is ignored: it can only tighten the level {least.value} of {least.source}")
    return level


def _default_level(candidate: Candidate, pod_security: str) -> Setting[SecurityLevel]:
    """The level where nobody chose one. `pod_security` is the level that the namespace enforces."""
    if candidate.katib:
        return Setting("none", BUILT_IN)
    is_shared = candidate.namespace_labels.get(keys.INJECTION) == keys.ANNOTATED
    may_need_root = is_shared or neighbours.runs_sshd(candidate.workload, candidate.owners.kinds)
    return Setting("compatible" if may_need_root and pod_security != "restricted" else "hardened", BUILT_IN)


def _stuck_annotation(defaults: Defaults) -> Settings[str]:
    """Returns the annotation with the profiles' `stuck` thresholds, for the controller, which reads no profile."""
    if not defaults.stuck:
        return {}
    fields = type(defaults.stuck).model_fields
    thresholds = {fields[name].alias: setting for name, setting in defaults.stuck if setting}
    text = msgspec.json.encode({name: setting.value for name, setting in thresholds.items()}).decode()
    return {keys.STUCK: Setting(text, " and ".join(dict.fromkeys(each.source for each in thresholds.values())))}


async def _warn_if_no_controller(request: Request, collection: Collection | None, stuck: Settings[str]) -> list[str]:
    effects = []
    if collection and collection.has_peers:
        effects.append("a stop rule that fires is reported, but this run of several pods goes on")
    elif collection and collection.obeys_controller:
        effects.append("the median rule stops nothing")
    if stuck:
        effects.append(f"`stuck` of {stuck[keys.STUCK].source} ends nothing")
    if not effects or not await surroundings.lacks_controller(request):
        return []
    fix = "`trialhook install` adds it, and `trialhook doctor` checks it"
    return [f"no controller runs, so {effect}; {fix}" for effect in effects]
