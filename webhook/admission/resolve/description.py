"""From what a workload asks for, its owners and its profiles to the Trial that describes it."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

import msgspec

from webhook.admission.katib import trials
from webhook.admission.resolve import annotations, identity, katib_objects, metrics, owners, selection, surroundings
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.profiles import Profile
from webhook.admission.trial import Collection, Katib, Settled, Trial
from webhook.contract import collector, katib, keys, neighbours
from webhook.contract.neighbours import is_long_running
from webhook.contract.profile.model import ArgvMode, Defaults, SecurityLevel, ShellMode, strictest
from webhook.contract.profile.placement import PreemptionMode
from webhook.contract.profile.settings import BUILT_IN, Setting, Settings
from webhook.errors import Denial
from webhook.kube.workloads import JOB_CONTROLLERS_LABELS, Workload

_ARGV_MODES, _SHELL_MODES, _PREEMPTION_MODES, _LEVELS = map(
    get_args, (ArgvMode, ShellMode, PreemptionMode, SecurityLevel)
)
_IMAGE_SHELL: Setting[ShellMode] = Setting("image", BUILT_IN)
_EXACT_ARGV: Setting[ArgvMode] = Setting("exact", BUILT_IN)
_KATIB_ARGV: Setting[ArgvMode] = Setting("katib", BUILT_IN)
_NONE, _COMPATIBLE, _HARDENED, _ = (Setting(level, BUILT_IN) for level in _LEVELS)


class Resolved(NamedTuple):
    trial: Trial
    reporting: list[Profile]  # profiles in its reach that only report
    profile_values: int  # in those that apply


async def describe(
    workload: Workload,
    request: Request,
    requested: annotations.Requested,
    found: owners.Owners,
    namespace: dict[str, str],
    trying: Profile | None,
    settled_containers: frozenset[str] | None,
) -> Resolved:
    """`namespace` is the labels of the workload's namespace. The last two are as for `resolve`."""
    from_katib = found.katib_trial and trials.describe(found.katib_trial[1], request.namespace)
    if sweep := requested.annotations.get(keys.SWEEP):
        _require_a_job(sweep, workload, request, from_katib)
    asked = (from_katib and from_katib.container) or requested.annotations.get(keys.PRIMARY_CONTAINER)
    if settled_containers is not None:
        asked = identity.earlier_trainer(workload) or asked
    ours = _own_labels(workload, requested.labels, found, from_katib)
    subject = selection.Subject(workload, request, ours, asked, sweep is not None)
    chosen, settled = selection.select(subject, trying), None
    if settled_containers is not None:
        user, chosen = chosen.defaults.security.run_as_user, selection.narrow_to_pod(subject, chosen)
        settled = Settled(frozenset() if chosen.merged.defaults.security.level else settled_containers, user)
    defaults = chosen.defaults

    required = from_katib.primary_labels if from_katib else {}
    required = required or {key: label.value for key, label in defaults.primary.pod_labels.items()}
    is_primary_pod = not required or required.items() <= selection.final_labels(subject, chosen.labels).items()
    # An admitted Job's pod gets a collector only if its template could not show that it would be primary.
    is_late = bool(keys.METRICS in requested.annotations or from_katib or chosen.merged.defaults.metrics.names)
    is_late = is_late or not JOB_CONTROLLERS_LABELS.isdisjoint(required)
    may_collect = not settled or (is_primary_pod and is_late and not has_collector(workload))
    if is_primary_pod:
        identity.require_container(workload, chosen.asked_container, chosen.container)
        if from_katib and found.katib_trial and may_collect:
            from_katib = await katib_objects.with_collector(from_katib, found.katib_trial[1], request)

    asked_for, warnings = requested.annotations, requested.warnings + found.warnings
    warnings += (
        f"{each.source} is invalid and was skipped: {each.problem}" for each in chosen.passed_over if each.problem
    )
    warnings += identity.doubts(workload, chosen.container)
    shell = annotations.choice(asked_for, keys.SHELL, _SHELL_MODES) or defaults.command.shell or _IMAGE_SHELL
    collection = None
    if from_katib:
        warnings += (
            f"{asked_for[key].source} is ignored: {from_katib.source} names the metrics"
            for key in (keys.METRICS, keys.METRICS_OPTIONS)
            if key in asked_for
        )
    elif may_collect:
        collection = metrics.plan(workload, asked_for, defaults.metrics, found, is_primary_pod=is_primary_pod)
        if not collection and is_primary_pod and keys.METRICS_OPTIONS in asked_for:
            warnings.append(
                f"{asked_for[keys.METRICS_OPTIONS].source} does nothing until {keys.METRICS} names a metric"
            )
    if collection and workload.is_windows:
        warnings.append(f"{collection.names.source}: metrics are not collected from Windows pods")
        collection = None
    if collection and any(rule.median for rule in collection.rules) and keys.EXPERIMENT not in chosen.labels:
        warnings.append(f"the median rule has no other trials to compare this one with; label them {keys.EXPERIMENT}")
    if collection and collection.rules and neighbours.is_tektons(workload):
        warnings.append("Tekton skips the later steps unless a trainer that a rule stops exits with 0; handle SIGTERM")
    if shell.value == "none":
        metrics.require_no_wrapper(shell.source, collection, from_katib)
    stuck = {} if from_katib else _stuck_annotation(defaults)
    if (stuck or (collection and collection.obeys_controller)) and await surroundings.lacks_controller(request):
        warnings += _without_controller(collection, stuck)

    around = await surroundings.look_up(workload.spec, defaults, namespace, request)
    kinds = {*workload.controller_kinds, *(ref.kind for ref, _ in found.chain)}
    needs_root = namespace.get(keys.INJECTION) == keys.ANNOTATED or neighbours.runs_sshd(workload, kinds)
    usual_level = (
        _NONE if from_katib else _COMPATIBLE if needs_root and around.pod_security != "restricted" else _HARDENED
    )
    trial = Trial(
        name=ours[keys.TRIAL].value,
        experiment=chosen.experiment,
        labels=chosen.labels,
        annotations={**asked_for, **defaults.annotations, **stuck},
        run_id_field=f"metadata.annotations['{keys.RUN_ID}']" if sweep else identity.run_id_field(workload, found),
        container=chosen.container,
        is_primary_pod=is_primary_pod,
        is_long_running=is_long_running(workload) or neighbours.serves_with_ray(workload, kinds),
        queued_owner=found.queued(workload) if defaults.resources else None,
        settled=settled,
        sweep=sweep,
        swept_variables=annotations.swept_variables(sweep) if sweep else (),
        collection=collection,
        argv=annotations.choice(asked_for, keys.ARGV, _ARGV_MODES)
        or defaults.command.argv
        or (_KATIB_ARGV if from_katib else _EXACT_ARGV),
        shell=shell,
        preemption=annotations.choice(asked_for, keys.PREEMPTION, _PREEMPTION_MODES) or defaults.preemption.mode,
        security_level=_chosen_level(asked_for, defaults, warnings) or usual_level,
        defaults=defaults,
        profiles=chosen.merged.profiles,
        katib=from_katib,
        surroundings=around,
        own_image=request.context.own_image,
        warnings=warnings,
        images={},
    )
    reporting = [profile for profile in chosen.passed_over if not profile.problem]
    return Resolved(trial, reporting, sum(each.values for each in chosen.applied) if reporting else 0)


def has_collector(workload: Workload) -> bool:
    """Whether the pod has our collector, or Katib's."""
    is_katibs = (each["name"] in trials.CONFIGURED_KINDS.values() for each in workload.spec["containers"])
    return collector.container_in(workload.spec) is not None or any(is_katibs)


def _require_a_job(sweep: Setting[str], workload: Workload, request: Request, from_katib: Katib | None) -> None:
    if from_katib:
        problem = f"{from_katib.source} is one point of Katib's search already; remove the annotation"
    elif not request.context.mutates_jobs:
        problem = (
            "trialhook was installed with --no-jobs, so it cannot make a Job a sweep; write one Job for each point"
        )
    elif workload.job is None and not workload.owning_job:
        problem = "only a Job can be a sweep, since each point is one of its indexes; put this pod into a Job"
    else:
        return
    raise Denial("bad_sweep", f"{sweep.source}: {problem}")


def _chosen_level(asked_for: Settings[str], defaults: Defaults, warnings: list[str]) -> Setting[SecurityLevel] | None:
    """The workload may choose any level in place of the built-in one, but can only tighten a profile's."""
    own, least = annotations.choice(asked_for, keys.SECURITY, _LEVELS), defaults.security.level
    if not own or not least:
        return own or least
    if (level := strictest([own, least])) is least:
        warnings.append(f"{own.source} is ignored: it can only tighten the level {least.value} of {least.source}")
    return level


def _stuck_annotation(defaults: Defaults) -> Settings[str]:
    """The controller reads no profile, so the pod carries the thresholds."""
    if not defaults.stuck:
        return {}
    fields = type(defaults.stuck).model_fields
    limits = {fields[name].alias: setting for name, setting in defaults.stuck if setting}
    text = msgspec.json.encode({name: seconds for name, (seconds, _) in limits.items()}).decode()
    return {keys.STUCK: Setting(text, " and ".join(dict.fromkeys(source for _, source in limits.values())))}


def _without_controller(collection: Collection | None, stuck: Settings[str]) -> Iterator[str]:
    fix = "`trialhook install` adds it, and `trialhook doctor` checks it"
    if collection and collection.has_peers:
        yield f"no controller runs, so a stop rule that fires is reported, but this run of several pods goes on; {fix}"
    elif collection and collection.obeys_controller:
        yield f"no controller runs, so the median rule stops nothing; {fix}"
    if stuck:
        yield f"no controller runs, so `stuck` of {stuck[keys.STUCK].source} ends nothing; {fix}"


def _own_labels(
    workload: Workload, requested: Settings[str], found: owners.Owners, from_katib: Katib | None
) -> Settings[str]:
    labels = dict(requested)
    if keys.TRIAL not in labels:
        labels[keys.TRIAL] = identity.trial_name(workload, found)
    if from_katib:
        labels |= from_katib.labels
        if katib.EXPERIMENT_LABEL in labels:
            labels.setdefault(keys.EXPERIMENT, labels[katib.EXPERIMENT_LABEL])
    return labels
