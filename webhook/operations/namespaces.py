"""`enable` and `disable`: a namespace's label, and the rights that the webhook and the controller need there."""

from webhook.admission.certificates.shared import REGISTRATION
from webhook.contract import katib, keys
from webhook.errors import Failure, suggest
from webhook.kube import Json
from webhook.kube.client.api import MERGE_PATCH, Api, ApiError
from webhook.operations import objects, registration, rights
from webhook.operations.manifests import LABELS, NAME, SELECTOR
from webhook.operations.objects import Report

SYSTEM = ("kube-system", "kube-public", "kube-node-lease")
_PULL_SECRETS, _TRIALS = f"{NAME}-pull-secrets", f"{keys.CONTROLLER}-trials"
_ACCOUNTS = {_PULL_SECRETS: NAME, _TRIALS: keys.CONTROLLER}  # by the ClusterRole that each is bound to
_MEANINGS = {
    keys.ENABLED: "every new Job and Pod in {name} becomes a trial, and is hardened; an outage blocks them all."
    " If other work runs there too, pass --annotated",
    keys.ANNOTATED: "in {name}, only a Job or Pod with a trialhook.dev/ label or annotation, or that a Katib Trial"
    " owns, becomes a trial; the others never reach the webhook",
}


async def read(api: Api, name: str) -> Json:
    """The Namespace of that name. Raises Failure, suggesting a near name, if there is none."""
    namespace = await api.get(objects.path(objects.reference("v1", "Namespace", name)))
    if not namespace:
        known = [each["metadata"]["name"] for each in await objects.listed(api, "v1", "Namespace")]
        raise Failure(f"there is no namespace {name}{suggest(name, known)}; create it, or check the name")
    return namespace


def mode_of(namespace: Json) -> str | None:
    """The value of its label, if that enables it in either way."""
    mode = objects.labels(namespace).get(keys.INJECTION)
    return mode if mode in _MEANINGS else None


def enabling(namespace: Json) -> str:
    """The command that enables it, and keeps the mode that it has."""
    return f"trialhook enable {namespace['metadata']['name']}" + " --annotated" * (mode_of(namespace) == keys.ANNOTATED)


async def enable(api: Api, name: str, mode: str, report: Report) -> None:
    namespace = await read(api, name)
    home = await registration.installed_namespace(api)
    if name in (*SYSTEM, home):
        raise Failure(f"the webhook never covers {name}, so that an outage cannot block it; use another namespace")
    if not home:
        raise Failure("trialhook is not installed in this cluster; run `trialhook install --image IMAGE` first")
    bindings = [_binding(role, name, home) for role in _ACCOUNTS]
    needed = [right for binding in bindings for right in rights.on(binding, "create", "patch")]
    await rights.require(api, [*rights.on(namespace, "patch"), *needed])
    for binding in bindings:  # first, since from the label on an admission may need a pull secret
        report(await objects.apply(api, binding), objects.title(binding))
    labelled = await _label(api, namespace, mode, report)
    report("mode", _MEANINGS[mode].format(name=name))
    live = await api.get(REGISTRATION)
    if not live:
        report("warning", "the webhook is not registered, so nothing becomes a trial yet; run `trialhook install`")
    elif not registration.covering(live, objects.labels(labelled)):
        report("warning", f"the registration leaves {name} out; `trialhook doctor {name}` says why")


async def disable(api: Api, name: str, report: Report) -> None:
    namespace, bindings = await read(api, name), [_binding(role, name) for role in _ACCOUNTS]
    needed = [right for binding in bindings for right in rights.on(binding, "delete")]
    await rights.require(api, [*rights.on(namespace, "patch"), *needed])
    unlabelled = await _label(api, namespace, None, report)
    for binding in bindings:
        await objects.delete(api, binding, report)
    if registration.covering(await api.get(REGISTRATION), objects.labels(unlabelled)):
        report("warning", f"Katib's trials there are still mutated, for its label {katib.INJECTION_LABEL}")


async def disable_all(api: Api, report: Report) -> None:
    """Undo `enable` wherever it was run. A label that somebody set by hand stays."""
    for binding in await objects.listed(api, objects.RBAC, "RoleBinding", query=SELECTOR):
        namespace = await api.get(objects.path(objects.reference("v1", "Namespace", binding["metadata"]["namespace"])))
        role = binding["metadata"]["name"]
        if role in _ACCOUNTS and namespace and "deletionTimestamp" not in namespace["metadata"]:
            if role == _PULL_SECRETS:  # which only `enable` binds
                await _label(api, namespace, None, report)
            await objects.delete(api, binding, report)


async def admit_controller(api: Api, home: str, report: Report) -> None:
    """Give the controller its rights in each namespace that is enabled already."""
    for namespace in filter(mode_of, await objects.listed(api, "v1", "Namespace")):
        name = namespace["metadata"]["name"]
        if name not in (*SYSTEM, home) and "deletionTimestamp" not in namespace["metadata"]:
            binding = _binding(_TRIALS, name, home)
            try:
                report(await objects.apply(api, binding), objects.title(binding))
            except ApiError as error:
                report("warning", f"the controller has no rights in {name} ({error}); run `{enabling(namespace)}`")


def was_labelled_by_us(namespace: Json) -> bool:
    return any(each.get("manager") == NAME for each in namespace["metadata"].get("managedFields", []))


def _binding(role: str, namespace: str, home: str = "") -> Json:
    binding = objects.reference(objects.RBAC, "RoleBinding", role, namespace)
    binding["metadata"]["labels"] = LABELS
    return binding | {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": _ACCOUNTS[role], "namespace": home}],
    }


async def _label(api: Api, namespace: Json, value: str | None, report: Report) -> Json:
    change = {"metadata": {"labels": {keys.INJECTION: value}}}
    after = await api.request("PATCH", objects.path(namespace), change, query=objects.MANAGER, content_type=MERGE_PATCH)
    state = f"labelled {keys.INJECTION}={value}" if value else f"no label {keys.INJECTION}"
    report(objects.action_between(namespace, after), f"{objects.title(namespace)}: {state}")
    return after
