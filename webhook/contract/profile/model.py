"""A TrialProfile's fields. Their descriptions are what `kubectl explain` shows."""

import math
import posixpath
import re
from collections.abc import Sequence
from operator import itemgetter
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import BeforeValidator, Field, WithJsonSchema

from webhook.contract import keys
from webhook.contract.profile.env import EnvFrom, EnvVar
from webhook.contract.profile.metrics import Metrics
from webhook.contract.profile.placement import Affinity, LabelSelector, Preemption, Tolerations
from webhook.contract.profile.resources import Resources, SharedMemory
from webhook.contract.profile.settings import (
    ByKey,
    Combine,
    Macros,
    Section,
    Setting,
    Settings,
    Whole,
    Written,
    entries,
    section,
)
from webhook.contract.profile.text import (
    LABEL_KEYS,
    MAX_INT32,
    Count,
    DataKeyWithMacros,
    LabelSettings,
    LabelWithMacros,
    MountPath,
    Name,
    NameWithMacros,
    NonEmpty,
    ShortName,
    SubPath,
    Url,
)
from webhook.contract.profile.volumes import Mount, Volume
from webhook.contract.schema import Block, Fault, KeyRule, Rule, UniqueBy, optional, required
from webhook.kube import Json, durations


def _reserved(pattern: str, message: str, but: str = "") -> KeyRule:
    cel = f"!key.matches(r'^(?:{pattern})$')" + (f" || key == '{but}'" if but else "")
    return KeyRule(message, cel, lambda key: key == but or not re.fullmatch(pattern, key))


def _with_a_unit(duration: object) -> object:
    if not isinstance(duration, str):
        raise Fault("must be a duration with a unit, such as 3600s or 24h")
    return duration


_OURS = r"trialhook\.dev/.*"
_PodLabels = Annotated[
    dict[str, LabelWithMacros],
    Field(max_length=256),
    LABEL_KEYS,
    _reserved(_OURS, f"of the {keys.PREFIX} labels, a profile may set only {keys.EXPERIMENT}", but=keys.EXPERIMENT),
    _reserved(
        r"(?:batch\.kubernetes\.io/)?(?:job-name|controller-uid|job-completion-index)",
        "job-name, controller-uid and job-completion-index are set by Kubernetes; choose another key",
    ),
]
_PodAnnotations = Annotated[
    dict[str, str],
    Field(max_length=256),
    LABEL_KEYS,
    _reserved(_OURS, f"{keys.PREFIX} annotations belong on workloads; use the profile's own fields"),
    _reserved(
        r"kubectl\.kubernetes\.io/default-container",
        "kubectl.kubernetes.io/default-container would choose the primary container; use primary.container",
    ),
    _reserved(
        r"(?:container\.)?(?:apparmor|seccomp)\.security\.(?:alpha|beta)\.kubernetes\.io/.*"
        r"|kubernetes\.io/config\.mirror|scheduler\.alpha\.kubernetes\.io/tolerations"
        r"|controller\.kubernetes\.io/pod-deletion-cost|kubectl\.kubernetes\.io/last-applied-configuration",
        "an annotation that Kubernetes itself checks, such as AppArmor's or seccomp's, could make a pod invalid; "
        "put it on the workload",
    ),
    Rule(
        "must be at most 64 KiB in all, to leave room for the pod's own",
        None,
        lambda annotations: (
            sum(len(f"{key}{value}".encode(errors="replace")) for key, value in annotations.items()) <= 65536
        ),
    ),
]
_Duration = Annotated[
    str,
    Field(max_length=durations.MAX_LENGTH),
    BeforeValidator(_with_a_unit),
    Rule(
        "must be a duration from 1s to 500000h, such as 90m or 24h",
        "duration(self) >= duration('1s') && duration(self) <= duration('500000h')",
        lambda text: 1 <= durations.seconds(text) <= 500_000 * 3600,  # activeDeadlineSeconds ends at 596,523 hours
    ),
]
_Seconds = Annotated[int, Written(_Duration, lambda text: math.ceil(durations.seconds(text)))]
_Names = Annotated[list[Name], Field(max_length=256)]
_Env = Annotated[list[EnvVar], UniqueBy("name"), Field(max_length=4096)]
_Sources = Annotated[list[EnvFrom], Field(max_length=256)]
_Volumes = Annotated[list[Volume], UniqueBy("name"), Field(max_length=256)]
_Mounts = Annotated[list[Mount], UniqueBy("mount_path")]

SecurityLevel: TypeAlias = Literal["none", "compatible", "hardened", "restricted"]  # from the weakest up
ArgvMode: TypeAlias = Literal["exact", "katib"]
ShellMode: TypeAlias = Literal["image", "injected", "none"]


def strictest(levels: Sequence[Setting[SecurityLevel]], _sections: object = None) -> Setting[SecurityLevel]:
    return max(levels, key=lambda level: get_args(SecurityLevel).index(level.value))


def _allowed_by_all(lists: Sequence[Setting[list[str]]], _sections: object) -> Setting[list[str]]:
    common = set(lists[0].value).intersection(*(each.value for each in lists))
    return Setting([name for name in lists[0].value if name in common], " and ".join(each.source for each in lists))


def _first_allowed(defaults: Sequence[Setting[str]], sections: Sequence["Choice"]) -> Setting[str]:
    """A default that some profile forbids gives way to the next."""
    lists = [each.allowed.value for each in sections if each.allowed]
    return next((each for each in defaults if all(each.value in names for names in lists)), defaults[0])


class Primary(Section):
    container: Whole[ShortName] = optional("The container that trains, unless the workload names one.")
    pod_labels: LabelSettings = entries("Only pods with all of these labels are primary, and have metrics collected.")


class ApiKeySecret(Block):
    name: NameWithMacros = required("The Secret, in the trial's namespace.")
    key: DataKeyWithMacros | None = optional("Its key; by default password.")


class Wandb(Block):
    entity: NonEmpty | None = optional("WANDB_ENTITY: the team or user.")
    project: NonEmpty | None = optional("WANDB_PROJECT.")
    base_url: Url | None = optional("WANDB_BASE_URL: a server of your own.")
    api_key_secret: ApiKeySecret | None = optional("Where WANDB_API_KEY comes from. The webhook never reads it.")


class S3(Block):
    secret_name: Name | None = optional("A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    endpoint: Url | None = optional("AWS_ENDPOINT_URL_S3 and S3_ENDPOINT_URL: a store other than Amazon's.")
    region: NonEmpty | None = optional("AWS_REGION and AWS_DEFAULT_REGION.")


class Security(Section):
    level: Annotated[Whole[SecurityLevel], Combine(strictest)] = optional(
        "compatible sets the runtime's seccomp profile and drops NET_RAW and MKNOD. hardened drops all capabilities "
        "and forbids privilege escalation as well. restricted is all that Pod Security's level of that name asks. Each "
        "fills only what is unset. The strictest level of all matching profiles applies."
    )
    run_as_user: Whole[Count] = optional("The pod's user.")
    run_as_group: Whole[Count] = optional("The pod's primary group.")
    fs_group: Whole[Count] = optional("The group that owns the pod's volumes.")
    override: Whole[bool] = optional("Replace the workload's own security settings where they differ, with a warning.")

    rules = (
        Rule(
            "the level restricted forbids root; choose another runAsUser",
            "!has(self.level) || self.level != 'restricted' || !has(self.runAsUser) || self.runAsUser != 0",
            lambda self: (
                not (self.level and self.run_as_user) or self.level.value != "restricted" or self.run_as_user.value
            ),
        ),
    )


class Choice(Section):
    default: Annotated[Whole[Name], Combine(_first_allowed)] = optional("For a workload that names none.")
    allowed: Annotated[Whole[_Names], Combine(_allowed_by_all)] = optional(
        "A workload that names any other is denied. The lists of all matching profiles must allow it."
    )

    rules = (
        Rule(
            "the default is not among those allowed; add it",
            "!has(self.default) || !has(self.allowed) || self.default in self.allowed",
            lambda self: self.default is None or self.allowed is None or self.default.value in self.allowed.value,
        ),
    )


class Image(Section):
    pull_policy: Whole[Literal["Always", "IfNotPresent", "Never"]] = optional("The primary container's pull policy.")
    pull_secrets: Annotated[Settings[str], ByKey(list[Name], key=str)] = entries(
        "Secrets to add to the pod's own imagePullSecrets."
    )
    pin_digest: Whole[bool] = optional(
        "Add the digest that the tag has now, so that every retry runs the same image. Not on a Pod with no owner."
    )


class Job(Section):
    backoff_limit: Whole[Count] = optional("How many retries a Job gets.")
    ttl_seconds_after_finished: Whole[Count] = optional("How long a finished Job is kept.")
    restart_policy: Whole[Literal["Never", "OnFailure"]] = optional("Whether a failed container restarts in its pod.")
    retry_disruptions: Whole[bool] = optional(
        "An eviction or a preemption does not count toward backoffLimit. It is always so in a sweep."
    )


class Stuck(Section):
    unschedulable: Whole[_Seconds] = optional("How long a pod may wait for a node, such as 2h.")
    image_pull: Whole[_Seconds] = optional("How long pulling an image may keep failing.")
    starting: Whole[_Seconds] = optional("How long a pod may take to start its trainer, for any other reason.")
    silent: Whole[_Seconds] = optional("How long a running trainer may print nothing.")


class Code(Block):
    claim_name: NameWithMacros = required("The PersistentVolumeClaim that holds the code.")
    sub_path: SubPath | None = optional("The part of it to mount; by default all.")
    mount_path: MountPath | None = optional("Where to mount it, and the default workingDir; by default /mnt/code.")


class Command(Section):
    argv: Whole[ArgvMode] = optional(
        "exact passes each word as written. katib, the default for Katib's trials, lets a shell read them."
    )
    shell: Whole[ShellMode] = optional(
        "injected brings a shell for an image that has none. none leaves the command unwrapped, and needs metrics.path."
    )
    default: Whole[Annotated[list[str], Field(min_length=1)]] = optional(
        "The command of a primary container that has none."
    )
    default_args: Whole[list[str]] = optional("The args of a primary container that has neither command nor args.")


class Defaults(Section):
    """What a profile gives a trial. The profiles that select a trial merge into one of these."""

    primary: Primary = section(Primary, "Which container and which pods train.")

    labels: Annotated[Settings[str], ByKey(_PodLabels), Macros.AS_TEXT] = entries(
        "Labels for the pod and its Job. Macros are expanded, then made label-safe."
    )
    annotations: Annotated[Settings[str], ByKey(_PodAnnotations), Macros.AS_TEXT] = entries(
        "Annotations for the pod. Macros are expanded."
    )
    env: Annotated[Settings[Json], ByKey(_Env, key=itemgetter("name")), Macros.ESCAPED] = entries(
        "Variables for the primary container."
    )
    # Of a container's sources, the later wins.
    env_from: Annotated[Settings[Json], ByKey(_Sources, lesser_first=True)] = entries(
        "Sources of variables, put before the container's own."
    )
    resource_env: Whole[bool] = optional(
        "Set TRIAL_CPUS, TRIAL_GPUS and TRIAL_MEMORY_BYTES from the container's resources."
    )
    wandb: Annotated[Whole[Wandb], Macros.ESCAPED] = optional(
        "Set the WANDB_* variables for Weights & Biases. Macros are expanded."
    )

    security: Security = section(Security, "The security context of the pod and of every container.")
    service_account: Choice = section(Choice, "The pod's service account.")
    image: Image = section(Image, "How the image is pulled.")

    resources: Resources = section(Resources, "Default resources for the primary container.")
    shared_memory: Whole[SharedMemory] = optional(
        "The size of /dev/shm, or none for the runtime's own. By default half of the memory limit, or else 2Gi."
    )
    threads: Whole[bool] = optional(
        "Whether OMP_NUM_THREADS and its like follow the CPU limit. By default they do where the command is wrapped."
    )
    node_selector: LabelSettings = entries("Node labels to add to the pod's own selector.")
    affinity: Affinity = section(Affinity, "Each of its three parts fills one that the pod lacks.")
    tolerations: Tolerations = entries("Tolerations to add to the pod's own.")
    preemption: Preemption = section(Preemption, "Whether trials run on preemptible (spot) nodes.")
    priority_class: Choice = section(Choice, "The pod's priority class.")
    job: Job = section(Job, "Defaults for Jobs.")
    timeout: Whole[_Seconds] = optional("How long a pod may run, such as 24h: its activeDeadlineSeconds.")
    stuck: Stuck = section(Stuck, "When the controller ends a trial that is stuck, as Failed. Each is off unless set.")

    volumes: Annotated[Settings[Json], ByKey(_Volumes, key=itemgetter("name"))] = entries("Volumes to add to the pod.")
    volume_mounts: Annotated[
        Settings[Json], ByKey(_Mounts, key=lambda mount: posixpath.normpath(mount["mountPath"]))
    ] = entries("Mounts for the primary container.")
    code: Annotated[Whole[Code], Macros.AS_TEXT] = optional(
        "Mount the code from a claim, and work there. Macros are expanded."
    )
    s3: Whole[S3] = optional("Set the AWS_* variables for S3 or a store like it.")

    command: Annotated[Command, Macros.ESCAPED] = section(Command, "How the trainer is started. Macros are expanded.")
    metrics: Metrics = section(Metrics, "Collect metrics from primary pods. A Katib Trial's collector replaces this.")


class Reach(Section):
    """Which trials a profile is for, and how it stands to other profiles."""

    selector: Annotated[Json, Written(LabelSelector)] | None = optional(
        "The trials to apply to, by their pods' labels; by default all."
    )
    priority: int | None = optional(
        "Among profiles of one namespace, the higher wins.", ge=-MAX_INT32 - 1, le=MAX_INT32
    )
    mode: Literal["apply", "report"] | None = optional("report changes nothing, and warns of what apply would change.")


class Spec(Defaults, Reach):
    pass


class TrialProfile(Block):
    """Defaults and guard rails for the trials of a namespace or, in trialhook's own namespace, of the whole cluster.

    What a workload says wins. The macros are ${trial}, ${experiment}, ${namespace}, ${image} and ${user}.
    """

    api_version: Annotated[Literal["trialhook.dev/v1alpha1"], WithJsonSchema({"type": "string"})] | None = None
    kind: Annotated[Literal["TrialProfile"], WithJsonSchema({"type": "string"})] | None = None
    metadata: Annotated[dict[str, Any], WithJsonSchema({"type": "object"})] | None = None
    spec: Spec = section(Spec, "What the profile applies to, and what it sets. Every field is optional.")
