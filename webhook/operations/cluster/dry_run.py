"""Creating a workload as a dry run, which proves that the API server reaches the webhook and trusts it."""

import re
from typing import Literal, NamedTuple

from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.operations.cluster import objects

_NAME = "trialhook-check"
_FAILED_CALL = re.compile(r'failed calling webhook "[\w.]+\.trialhook\.dev": (.*)', re.DOTALL)


class DryRunResult(NamedTuple):
    outcome: Literal["mutated", "untouched", "refused", "unreachable"]
    detail: str = ""  # the API server's message

    @property
    def was_answered(self) -> bool:
        """Whether the webhook answered. A refusal by a profile, a quota or a policy comes only after it has."""
        return self.outcome in ("mutated", "refused")


def workload(namespace: str, kind: str = "Job") -> Json:
    """Return a Job or Pod for a dry run. It needs no registry, and passes every level of Pod Security."""
    container = {
        "name": "check",
        "image": "registry.invalid/check@sha256:" + "0" * 64,
        "command": ["true"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"restartPolicy": "Never", "securityContext": security, "containers": [container]}
    obj = objects.reference("batch/v1" if kind == "Job" else "v1", kind, _NAME, namespace)
    # The second label makes it a trial in an `annotated` namespace too.
    obj["metadata"]["labels"] = {"app.kubernetes.io/name": _NAME, keys.INJECT: "true"}
    return obj | {"spec": {"template": {"spec": spec}} if kind == "Job" else spec}


async def admit(api: Api, obj: Json) -> DryRunResult:
    """Create `obj` as a dry run, and return what became of it. Raise ApiError if the user may not create it."""
    try:
        admitted = await api.request("POST", objects.path(obj, collection=True), obj, query={"dryRun": "All"})
    except ApiError as error:
        if failed := _FAILED_CALL.search(str(error)):
            return DryRunResult("unreachable", failed[1].removeprefix("failed to call webhook: "))
        if error.status in (0, 401) or f'cannot create resource "{objects.plural(obj)}"' in str(error):
            raise
        return DryRunResult("refused", str(error))
    return DryRunResult("mutated" if keys.TRIAL in objects.labels(admitted) else "untouched")


async def admit_with_retries(api: Api, obj: Json, seconds: float) -> DryRunResult:
    """Repeat `admit` until the webhook answers or `seconds` pass, since a new registration applies with a delay."""
    result = DryRunResult("untouched")

    async def is_answered() -> bool:
        nonlocal result
        result = await admit(api, obj)
        return result.was_answered

    await objects.poll(is_answered, seconds)
    return result


def advice(result: DryRunResult, home: str) -> str:
    """Return what to do about a dry run that did not reach the webhook."""
    if result.outcome == "untouched":
        return "run `trialhook install` again to restore the registration"
    if "x509" in result.detail or "PEM" in result.detail:
        return f"the caBundle must hold the certificate's CA; see `kubectl -n {home} logs deploy/trialhook`"
    if "secret path" in result.detail:
        return f"the replicas must read and patch the registration; see `kubectl -n {home} logs deploy/trialhook`"
    if "no endpoints" in result.detail or "not found" in result.detail:
        return "run `trialhook install` again to bring the replicas and their Service back"
    return (
        "let the control plane reach the webhook's pods on port 8443 (a firewall, a NetworkPolicy), "
        "and with --client-ca have the API server present its certificate"
    )
