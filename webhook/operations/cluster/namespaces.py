"""`enable` and `disable`: a namespace's label, and the rights that the webhook and the controller need there."""

from webhook.admission.certificates.shared import REGISTRATION
from webhook.contract import katib, keys
from webhook.errors import Failure, suggest
from webhook.kube import Json
from webhook.kube.client.api import MERGE_PATCH, Api, ApiError
from webhook.operations.cluster import objects, registration, rights
from webhook.operations.cluster.objects import ReportProgress
from webhook.operations.manifests import LABELS, NAME, SELECTOR

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")
_PULL_SECRETS_ROLE, _CONTROLLER_ROLE = f"{NAME}-pull-secrets", f"{keys.CONTROLLER}-trials"
# `enable` binds each of these ClusterRoles to this service account of ours.
_ACCOUNT_BY_ROLE = {_PULL_SECRETS_ROLE: NAME, _CONTROLLER_ROLE: keys.CONTROLLER}
_MODE_DESCRIPTIONS = {
    keys.ENABLED: "every new Job and Pod in {name} becomes a trial, and is hardened; an outage blocks them all."
    " If other work runs there too, pass --annotated",
    keys.ANNOTATED: "in {name}, only a Job or Pod with a trialhook.dev/ label or annotation, or that a Katib Trial"
    " owns, becomes a trial; the others never reach the webhook",
}


async def read(api: Api, name: str) -> Json:
    """Return the Namespace of that name. Raise Failure, and suggest a similar name, if there is none."""
    namespace = await api.get(objects.path(objects.reference("v1", "Namespace", name)))
    if not namespace:
        known = [each["metadata"]["name"] for each in await objects.list_all(api, "v1", "Namespace")]
        raise Failure(f"there is no namespace {name}{suggest(name, known)}; create it, or check the name")
    return namespace


def mode_of(namespace: Json) -> str | None:
    """Return the mode in which a namespace is enabled, `enabled` or `annotated`, or None if it is not enabled."""
    mode = objects.labels(namespace).get(keys.INJECTION)
    return mode if mode in _MODE_DESCRIPTIONS else None


def enable_command(namespace: Json) -> str:
    """Return the command that enables a namespace without changing its mode."""
    flag = " --annotated" if mode_of(namespace) == keys.ANNOTATED else ""
    return f"trialhook enable {namespace['metadata']['name']}{flag}"


async def enable(api: Api, name: str, mode: str, report: ReportProgress) -> None:
    """Give trialhook its rights in a namespace, and label the namespace with `mode`."""
    namespace = await read(api, name)
    home = await registration.installed_namespace(api)
    if name in (*SYSTEM_NAMESPACES, home):
        raise Failure(f"the webhook never covers {name}, so that an outage cannot block it; use another namespace")
    if not home:
        raise Failure("trialhook is not installed in this cluster; run `trialhook install --image IMAGE` first")
    bindings = [_binding(role, name, home) for role in _ACCOUNT_BY_ROLE]
    needed = [right for binding in bindings for right in rights.needed_to(binding, "create", "patch")]
    await rights.require(api, [*rights.needed_to(namespace, "patch"), *needed])
    for binding in bindings:  # before the label, since the first admission may already need a pull secret
        report(await objects.apply(api, binding), objects.title(binding))
    labelled = await _set_label(api, namespace, mode, report)
    report("mode", _MODE_DESCRIPTIONS[mode].format(name=name))
    live = await api.get(REGISTRATION)
    if not live:
        report("warning", "the webhook is not registered, so nothing becomes a trial yet; run `trialhook install`")
    elif not registration.entry_covering(live, objects.labels(labelled)):
        report("warning", f"the registration leaves {name} out; `trialhook doctor {name}` says why")


async def disable(api: Api, name: str, report: ReportProgress) -> None:
    """Remove a namespace's label, and trialhook's rights there."""
    namespace, bindings = await read(api, name), [_binding(role, name) for role in _ACCOUNT_BY_ROLE]
    needed = [right for binding in bindings for right in rights.needed_to(binding, "delete")]
    await rights.require(api, [*rights.needed_to(namespace, "patch"), *needed])
    unlabelled = await _set_label(api, namespace, None, report)
    for binding in bindings:
        await objects.delete(api, binding, report)
    if registration.entry_covering(await api.get(REGISTRATION), objects.labels(unlabelled)):
        report("warning", f"Katib's trials there are still mutated, for its label {katib.INJECTION_LABEL}")


async def disable_all(api: Api, report: ReportProgress) -> None:
    """Undo `enable` wherever it was run. A label that somebody set by hand stays."""
    for binding in await objects.list_all(api, objects.RBAC, "RoleBinding", query=SELECTOR):
        namespace = await api.get(objects.path(objects.reference("v1", "Namespace", binding["metadata"]["namespace"])))
        role = binding["metadata"]["name"]
        if role in _ACCOUNT_BY_ROLE and namespace and "deletionTimestamp" not in namespace["metadata"]:
            if role == _PULL_SECRETS_ROLE:  # only `enable` makes this binding, so it also set the label
                await _set_label(api, namespace, None, report)
            await objects.delete(api, binding, report)


async def grant_controller_rights(api: Api, home: str, report: ReportProgress) -> None:
    """Give the controller its rights in each namespace that is enabled already."""
    for namespace in filter(mode_of, await objects.list_all(api, "v1", "Namespace")):
        name = namespace["metadata"]["name"]
        if name not in (*SYSTEM_NAMESPACES, home) and "deletionTimestamp" not in namespace["metadata"]:
            binding = _binding(_CONTROLLER_ROLE, name, home)
            try:
                report(await objects.apply(api, binding), objects.title(binding))
            except ApiError as error:
                report(
                    "warning", f"the controller has no rights in {name} ({error}); run `{enable_command(namespace)}`"
                )


def was_labelled_by_us(namespace: Json) -> bool:
    """Whether `enable` set the label, and not somebody by hand."""
    return any(each.get("manager") == NAME for each in namespace["metadata"].get("managedFields", []))


def _binding(role: str, namespace: str, home: str = "") -> Json:
    binding = objects.reference(objects.RBAC, "RoleBinding", role, namespace)
    binding["metadata"]["labels"] = LABELS
    return binding | {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": _ACCOUNT_BY_ROLE[role], "namespace": home}],
    }


async def _set_label(api: Api, namespace: Json, value: str | None, report: ReportProgress) -> Json:
    """Set the namespace's label, or remove it if `value` is None. Return the namespace as it then is."""
    change = {"metadata": {"labels": {keys.INJECTION: value}}}
    after = await api.request(
        "PATCH", objects.path(namespace), change, query=objects.FIELD_MANAGER, content_type=MERGE_PATCH
    )
    state = f"labelled {keys.INJECTION}={value}" if value else f"no label {keys.INJECTION}"
    report(objects.action_between(namespace, after), f"{objects.title(namespace)}: {state}")
    return after
