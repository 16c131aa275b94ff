"""What we know of the other controllers and injectors that make and change pods."""

import re

from webhook.kube import Json
from webhook.kube.workloads import Workload, metadata, named

# Their pods serve rather than train, and are trials only if they carry the trial label.
LONG_RUNNING = frozenset({"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Node"})
LONG_RUNNING |= {"Rollout", "DeploymentConfig", "Service"}  # Argo's, OpenShift's and Knative's, which make those

# Containers that other webhooks and controllers put beside the one that does the work.
PROXIES = frozenset(
    {
        "istio-proxy",
        "linkerd-proxy",
        "envoy",
        "envoy-sidecar",
        "consul-dataplane",
        "kuma-sidecar",
        "vault-agent",
        "daprd",
        "cloud-sql-proxy",
        "gke-gcsfuse-sidecar",
    }
)
# A mesh tells its proxy's traffic by the proxy's user, and these set up the redirection as root.
MESH_SETUP = frozenset({"istio-init", "linkerd-init", "kuma-init", "consul-connect-inject-init"})
MESH = PROXIES | MESH_SETUP | {"istio-validation"}

# Each run that these start is a trial of its own.
SCHEDULES = frozenset({"CronJob", "CronWorkflow", "ScheduledWorkflow", "RayCronJob", "AdvancedCronJob"})
KUBEFLOW_JOBS = ("PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob", "MXJob")
DISTRIBUTED = frozenset({"JobSet", "TrainJob", *KUBEFLOW_JOBS})  # the pods of one of these are the ranks of one run
JOBSET_LABELS = ("jobset.sigs.k8s.io/jobset-name", "jobset.sigs.k8s.io/jobset-uid")

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PREBUILT_LABEL = "kueue.x-k8s.io/prebuilt-workload-name"  # its Workload was made first, as on a MultiKueue worker
# Kueue counts these from their own templates, which we never see. Other kinds it counts by their Pods or Jobs.
QUEUED_WHOLE = DISTRIBUTED | {"Job", "RayJob", "RayCluster", "RayService", "AppWrapper"}

# The labels or annotations with which a pod joins a gang of Volcano, the coscheduling plugin or KAI.
_GANG_MARKS = ("scheduling.k8s.io/group-name", "scheduling.x-k8s.io/pod-group", "pod-group-name")

TRAIN_JOB_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"  # a label of a TrainJob's Jobs, and not of their pods
OWNER_LABELS = (QUEUE_LABEL, PREBUILT_LABEL, TRAIN_JOB_STEP)  # those that an admission reads on an owner
_VOLCANO_GROUP = "batch.volcano.sh/"  # its kind is named Job too

TEKTON_STEP = "step-"  # what Tekton puts before a step's name to name its container
TASK_RUN_LABEL = "tekton.dev/taskRun"
ARGO_STEP = "workflows.argoproj.io/node-name"  # an annotation, such as "wf[0].train(2)" for a second retry
# The labels or annotations with which each controller numbers its pods.
KUBEFLOW_RANK = ("training.kubeflow.org/replica-type", "training.kubeflow.org/replica-index")
VOLCANO_RANK = ("volcano.sh/task-spec", "volcano.sh/task-index")
_RANK_MARKS = (
    KUBEFLOW_RANK,
    VOLCANO_RANK,
    ("ray.io/group", "ray.io/worker-group-replica-index", "ray.io/replica-host-index"),
    ("ray.io/group", "ray.io/worker-group-replica-index"),
    (TASK_RUN_LABEL,),
)

_GPU = re.compile(r"[^/]+/(?:[vp]?gpu(?:\..+)?|mig-.+|vgpu-number)|gpu\.intel\.com/(?:i915|xe)")


def is_gpu(resource: str) -> bool:
    """Whether the resource counts GPUs, shares of one or slices of one; not their memory or cores."""
    return _GPU.fullmatch(resource) is not None


def is_tektons(workload: Workload) -> bool:
    return "TaskRun" in workload.controller_kinds or TASK_RUN_LABEL in _labels(workload)


def is_volcanos(workload: Workload) -> bool:
    holders = metadata(workload.root).get("ownerReferences", ()) if workload.is_pod else (workload.root,)
    return any(each.get("apiVersion", "").startswith(_VOLCANO_GROUP) for each in holders)


def is_initializer(job: Json | None) -> bool:
    """Whether the Job fetches a TrainJob's data set or model, before the one that trains is created."""
    return job is not None and metadata(job).get("labels", {}).get(TRAIN_JOB_STEP, "trainer") != "trainer"


def is_prebuilt(workload: Workload) -> bool:
    """Whether Kueue will compare this Job or Pod with a Workload that exists already."""
    is_labelled = PREBUILT_LABEL in metadata(workload.root).get("labels", ())
    return is_labelled and not workload.is_nested and not workload.owning_job


def is_in_gang(workload: Workload) -> bool:
    """Whether the pod is scheduled with a group, whose priority was settled before we saw the pod."""
    own = metadata(workload.pod)
    is_marked = any(key in own.get(part, ()) for part in ("labels", "annotations") for key in _GANG_MARKS)
    return is_marked or is_volcanos(workload) or "schedulingGroup" in workload.spec or "workloadRef" in workload.spec


def runs_sshd(workload: Workload, owner_kinds: set[object]) -> bool:
    """Whether the pod is of a kind that reaches its peers through an sshd, which cannot start hardened."""
    labels = _labels(workload)
    is_mpis = "MPIJob" in owner_kinds or labels.get("training.kubeflow.org/operator-name") == "mpi-operator"
    is_skypilots = (
        labels.get("parent") == "skypilot" or "skypilot-cluster" in labels or "skypilot-cluster-name" in labels
    )
    volcano_job = labels.get("volcano.sh/job-name")
    has_volcanos_keys = bool(volcano_job and named(workload.spec.get("volumes"), f"{volcano_job}-ssh"))
    return is_mpis or is_skypilots or has_volcanos_keys


def serves(workload: Workload, owner_kinds: set[object]) -> bool:
    """Whether the pod is meant to run for ever, as a Deployment's or a RayService's is."""
    is_rays = "RayService" in owner_kinds or _labels(workload).get("ray.io/originated-from-crd") == "RayService"
    return is_rays or is_long_running(workload)


def runs_alone(workload: Workload, job_spec: Json) -> bool:
    """Whether the operator of a distributed kind has said that this run has one pod."""
    sizes = (named(each.get("env"), "WORLD_SIZE") or {} for each in workload.spec["containers"])
    is_only_job = _labels(workload).get("jobset.sigs.k8s.io/global-replicas") == "1"
    return any(size.get("value") == "1" for size in sizes) or (is_only_job and job_spec.get("parallelism", 1) == 1)


def rank_of(pod: Workload) -> str | None:
    """What tells a Pod from its owner's other pods and stays the same when it is retried; None if nothing does."""
    own = metadata(pod.pod)
    marks: dict[str, str] = own.get("annotations", {}) | own.get("labels", {})
    if step := marks.get(ARGO_STEP):
        return re.sub(r"\(\d+\)", "", step)
    if marks.get("ray.io/node-type") == "head":
        return "head"
    for group in _RANK_MARKS:
        if all(key in marks for key in group):
            return "/".join(marks[key] for key in group)
    name: str | None = own.get("name")
    return name


def _labels(workload: Workload) -> dict[str, str]:
    labels: dict[str, str] = metadata(workload.pod).get("labels", {})
    return labels


def is_long_running(workload: Workload) -> bool:
    return not LONG_RUNNING.isdisjoint(workload.controller_kinds)
