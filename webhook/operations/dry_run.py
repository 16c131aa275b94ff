"""A real admission that stores nothing: the one proof that the API server reaches the webhook and trusts it."""

import re
from typing import Literal, NamedTuple

from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.operations import objects

_NAME = "trialhook-check"
_FAILED_CALL = re.compile(r'failed calling webhook "\w+\.trialhook\.dev": (.*)', re.DOTALL)


class Verdict(NamedTuple):
    # refused: by a profile, a quota or a policy. Our entries fail closed, so the call to us did not fail.
    result: Literal["mutated", "untouched", "refused", "unreachable"]
    detail: str = ""


def workload(namespace: str, kind: str = "Job") -> Json:
    """A Job or Pod to dry-run. It needs no registry, and passes every level of Pod Security."""
    container = {
        "name": "check",
        "image": "registry.invalid/check@sha256:" + "0" * 64,
        "command": ["true"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"restartPolicy": "Never", "securityContext": security, "containers": [container]}
    obj = objects.reference("batch/v1" if kind == "Job" else "v1", kind, _NAME, namespace)
    obj["metadata"]["labels"] = {"app.kubernetes.io/name": _NAME, keys.INJECT: "true"}  # it asks, in a shared namespace
    return obj | {"spec": {"template": {"spec": spec}} if kind == "Job" else spec}


async def admit(api: Api, obj: Json) -> Verdict:
    """Create `obj` as a dry run, and say what became of it. Raises ApiError if the user cannot even try."""
    try:
        admitted = await api.request("POST", objects.path(obj, collection=True), obj, query={"dryRun": "All"})
    except ApiError as error:
        if failed := _FAILED_CALL.search(str(error)):
            return Verdict("unreachable", failed[1].removeprefix("failed to call webhook: "))
        if error.status in (0, 401) or f'cannot create resource "{objects.plural(obj)}"' in str(error):
            raise
        return Verdict("refused", str(error))
    return Verdict("mutated" if keys.TRIAL in objects.labels(admitted) else "untouched")


async def admit_soon(api: Api, obj: Json, seconds: float) -> Verdict:
    """Repeat `admit` until the webhook answers or `seconds` pass: a new registration takes a moment to apply."""
    verdict = Verdict("untouched")

    async def is_answered() -> bool:
        nonlocal verdict
        verdict = await admit(api, obj)
        return verdict.result in ("mutated", "refused")

    await objects.until(is_answered, seconds)
    return verdict


def advice(verdict: Verdict, namespace: str) -> str:
    """What to do about an admission that did not reach us."""
    if verdict.result == "untouched":
        return "run `trialhook install` again to restore the registration"
    if "x509" in verdict.detail or "PEM" in verdict.detail:
        return f"the caBundle must hold the certificate's CA; see `kubectl -n {namespace} logs deploy/trialhook`"
    if "no endpoints" in verdict.detail or "not found" in verdict.detail:
        return "run `trialhook install` again to bring the replicas and their Service back"
    return (
        "let the control plane reach the webhook's pods on port 8443 (a firewall, a NetworkPolicy), "
        "and with --client-ca have the API server present its certificate"
    )
