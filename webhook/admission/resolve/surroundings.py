"""Looks up what the defaults refer to, so that one which would get a valid pod refused can be left out."""

from webhook.admission.resolve.cluster import Ref
from webhook.admission.resolve.context import Request
from webhook.admission.trial import Account, Surroundings
from webhook.contract import keys
from webhook.contract.profile.model import Defaults
from webhook.errors import Denial
from webhook.kube import Json, defaults, shape
from webhook.kube.workloads import ANY_OBJECT

_ENFORCED_LEVEL = "pod-security.kubernetes.io/enforce"
_ACCOUNT = shape.Shape({"imagePullSecrets": [{"name": str}], "automountServiceAccountToken": bool})


async def namespace_labels(request: Request) -> dict[str, str]:
    namespace, _ = await request.read(Ref("v1", "Namespace", "", request.namespace))
    if namespace and not request.context.cluster.is_live:
        ANY_OBJECT.check(namespace, f"Namespace {request.namespace}: ")
    return namespace["metadata"].get("labels", {}) if namespace else {}


async def lacks_controller(request: Request) -> bool:
    """Whether it is known that no controller runs."""
    ref = Ref("apps/v1", "Deployment", request.context.profiles.own_namespace, keys.CONTROLLER)
    try:
        deployment, was_allowed = await request.read(ref)
    except Denial:
        return False
    is_up = deployment and deployment.get("status", {}).get("availableReplicas")
    return request.context.cluster.is_live and was_allowed and not is_up


async def look_up(spec: Json, wanted: Defaults, labels: dict[str, str], request: Request) -> Surroundings:
    """Reads the accounts and priority classes that the pod and `wanted` name. `labels` are the namespace's."""
    level, budget = labels.get(_ENFORCED_LEVEL, "privileged"), request.context.cluster.budget(request.namespace)
    if not (wanted.service_account or wanted.image or wanted.priority_class):
        return Surroundings(pod_security=level, budget=budget)
    accounts: dict[str, Account] = {}
    missing = set()

    async def read(api_version: str, kind: str, namespace: str, name: str) -> Json | None:
        obj, was_allowed = await request.read(Ref(api_version, kind, namespace, name))
        if obj is None and was_allowed and request.context.cluster.is_live:
            missing.add((kind, name))
        return obj

    current, default = defaults.service_account(spec), wanted.service_account.default
    if default or wanted.image.pull_secrets:
        for name in {current, default.value if default else current}:
            if obj := await read("v1", "ServiceAccount", request.namespace, name):
                accounts[name] = account(obj)

    is_global_default = False
    if wanted.priority_class:
        if name := spec.get("priorityClassName", ""):
            chosen = await read("scheduling.k8s.io/v1", "PriorityClass", "", name)
            is_global_default = bool(chosen and chosen.get("globalDefault"))
        if default := wanted.priority_class.default:
            await read("scheduling.k8s.io/v1", "PriorityClass", "", default.value)

    return Surroundings(accounts, frozenset(missing), is_global_default, level, budget)


def account(obj: Json) -> Account:
    _ACCOUNT.check(obj, f"ServiceAccount {obj['metadata']['name']}: ")
    secrets = tuple(entry["name"] for entry in obj.get("imagePullSecrets", ()) if entry.get("name"))
    return Account(secrets, obj.get("automountServiceAccountToken", True))
