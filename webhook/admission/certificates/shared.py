"""The certificate that the replicas share through one Secret, and the registration's trust in it.

There is no leader. Every few seconds each replica runs the same *round*, in which a write succeeds only if the object
has not changed since it was read. A renewal takes these steps:

    the Secret holds a new pair -> caBundle holds both CAs -> the replicas switch -> caBundle drops the old CA

The steps are counted in finished rounds, not seconds, so that an outage of the API server skips none.
"""

import base64
import secrets

from webhook.admission.certificates.issuing import Pair, issue, renewal_cause, split
from webhook.kube import Json
from webhook.kube.client.api import APPLY, JSON_PATCH, MERGE_PATCH, Api
from webhook.log import log

SECRET = "trialhook-tls"
REGISTRATION = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/trialhook"

ROUND_SECONDS = 2
_ROUNDS_TO_SWITCH = 3  # time for every API server to load the new caBundle
_ROUNDS_TO_RETIRE = 30  # time for every replica to switch, before the old CA is dropped


def service_host(namespace: str) -> str:
    return f"trialhook.{namespace}.svc"


def secret_path(namespace: str, name: str = SECRET) -> str:
    return f"/api/v1/namespaces/{namespace}/secrets/{name}"


def pair_in(secret: Json | None) -> Pair:
    """The pair in a TLS Secret; whatever is missing is empty."""
    data = (secret or {}).get("data") or {}
    return Pair(*(base64.b64decode(data.get(key) or "") for key in ("tls.crt", "tls.key", "ca.crt")))


def bundle_of(entry: Json) -> bytes:
    """The CAs, as PEM, that one entry of a registration trusts."""
    return base64.b64decode(entry["clientConfig"].get("caBundle", ""))


async def patch_registration(api: Api, registration: Json, patch: list[Json]) -> None:
    """Applies a JSON patch. Raises ApiError, with 409 if the registration has changed since it was read."""
    version = {
        "op": "replace",
        "path": "/metadata/resourceVersion",
        "value": registration["metadata"]["resourceVersion"],
    }
    await api.request("PATCH", REGISTRATION, [*patch, version], content_type=JSON_PATCH)


class SharedCertificate:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api = api
        self._namespace = namespace
        self._serving: Pair | None = None
        self._newest: Pair | None = None
        self._rounds_trusted = 0  # for how many rounds the registration has trusted the newest pair

    async def round(self) -> Pair:
        """Runs one round, and returns the pair to serve. Raises ApiError, with 409 if another replica wrote first."""
        # Read the registration first. If another replica renews after that, our write to it fails as outdated.
        registration = await self._api.get(REGISTRATION) or {}
        newest = await self._read_or_renew()
        if newest != self._newest:
            self._newest, self._rounds_trusted = newest, 0
        trusted = await self._publish(newest, registration)
        self._rounds_trusted += 1
        can_keep_serving = self._serving is not None and set(split(self._serving.ca)) <= trusted
        if not self._serving or not can_keep_serving or self._rounds_trusted > _ROUNDS_TO_SWITCH:
            self._serving = newest
        return self._serving

    async def _read_or_renew(self) -> Pair:
        path, host = secret_path(self._namespace), service_host(self._namespace)
        secret = await self._api.get(path)
        stored = pair_in(secret)
        cause = renewal_cause(stored, host)
        if not cause:
            return stored
        pair = issue([host, f"{host}.cluster.local"])
        data = {"tls.crt": _encoded(pair.chain), "tls.key": _encoded(pair.key), "ca.crt": _encoded(pair.ca)}
        if secret:
            change = {"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "data": data}
            await self._api.request("PATCH", path, change, content_type=MERGE_PATCH)
        else:
            # An apply, because RBAC cannot limit a plain create to one name. The random field manager makes it
            # conflict with a Secret that another replica has just created.
            metadata = {"name": SECRET, "labels": {"app.kubernetes.io/name": "trialhook"}}
            body = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls"}
            query = {"fieldManager": f"trialhook-{secrets.token_hex(4)}"}
            await self._api.request("PATCH", path, body | {"data": data}, query=query, content_type=APPLY)
        log("info", "certificate issued", cause=cause, expires=pair.expires)
        return pair

    async def _publish(self, newest: Pair, registration: Json) -> set[bytes]:
        """Make our entries of the registration trust `newest`; returns the CAs that they now trust."""
        bundles = {
            index: bundle_of(entry)
            for index, entry in enumerate(registration.get("webhooks", []))
            if entry["clientConfig"].get("service", {}).get("namespace") == self._namespace
        }
        wanted = split(newest.ca)
        if bundles and self._rounds_trusted < _ROUNDS_TO_RETIRE:
            wanted = list(dict.fromkeys(wanted + split(b"".join(bundles.values()))))
        patch = [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": _encoded(b"".join(wanted))}
            for index, bundle in bundles.items()
            if set(split(bundle)) != set(wanted)
        ]
        if patch:
            await patch_registration(self._api, registration, patch)
            log("info", "caBundle written", authorities=len(wanted))
        return set(wanted)


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
