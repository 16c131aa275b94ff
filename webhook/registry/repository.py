"""One repository at one registry or mirror, read with one credential."""

import contextlib
import hashlib
import time
from ipaddress import ip_address
from typing import NamedTuple

from yarl import URL

from webhook.registry import auth, manifests, urls
from webhook.registry.faults import Fault, Reason
from webhook.registry.keyring import ANONYMOUS, Credential
from webhook.registry.reference import DOCKER_HUB, is_digest
from webhook.registry.routes import proxy_of
from webhook.registry.shared import Shared
from webhook.registry.transport import Login, Reply, Transport

_DOCKER_HUB_API = "registry-1.docker.io"
_REFUSED = (401, 403)
_NO_TLS = (Reason.NOT_HTTPS, Reason.UNREACHABLE)
_BASIC_SECONDS = 3600  # before the registry is asked again how to log in


class Endpoint(NamedTuple):
    host: str
    path: str
    mirror_of: str = ""

    @property
    def api_host(self) -> str:
        return _DOCKER_HUB_API if self.host == DOCKER_HUB else self.host


class Document(NamedTuple):
    data: bytes
    digest: str
    announced: str  # Docker-Content-Digest, which can be absent or wrong


class Repository:
    def __init__(
        self, endpoint: Endpoint, credential: Credential, namespace: str, transport: Transport, shared: Shared
    ) -> None:
        self._endpoint = endpoint
        self._credential = credential
        self._transport = transport
        self._shared = shared
        self._login_key = namespace, endpoint, credential

    async def head(self, tag: str) -> str:
        """The digest that the registry announces for `tag`; empty if only a GET will tell."""
        reply = await self._request("HEAD", f"manifests/{tag}", manifests.ACCEPT)
        if reply.status == 401:
            raise _refusal(reply, "manifest")
        return _announced(reply) if reply.status == 200 else ""

    async def manifest(self, version: str) -> Document:
        return _verified(await self._request("GET", f"manifests/{version}", manifests.ACCEPT), version, "manifest")

    async def config(self, digest: str) -> Document:
        return _verified(await self._request("GET", f"blobs/{digest}", "*/*"), digest, "config")

    async def _request(self, method: str, resource: str, accept: str) -> Reply:
        remembered = self._shared.logins.get(self._login_key)
        if remembered and time.monotonic() < remembered[2]:
            reply = await self._send(method, resource, Login(*remembered[:2]), accept)
            if reply.status not in _REFUSED:
                return reply
            # Start again with nothing: an expired token can draw a different challenge than no token does.
            self._shared.logins.discard(self._login_key)
        reply = await self._send(method, resource, None, accept)
        if reply.status != 401 or not (answer := await self._answer(reply)):
            return reply
        login, seconds = answer
        expiry = time.monotonic() + seconds * 0.9
        reply = await self._send(method, resource, login, accept)
        if reply.status not in _REFUSED:
            self._shared.logins.put(self._login_key, (*login, expiry), len(login.header))
        return reply

    async def _send(self, method: str, resource: str, login: Login | None, accept: str) -> Reply:
        url = self._url(resource)
        try:
            return await self._transport.send(method, url, login, accept)
        except Fault as fault:
            # As containerd does, a registry on the user's own machine may speak plain HTTP.
            untried = url.scheme == "https" and not self._transport.answered
            if not (untried and fault.reason in _NO_TLS and self._shared.as_user and _is_local(url)):
                raise
        self._transport.plain_http = True
        return await self._transport.send(method, self._url(resource), login, accept)

    def _url(self, resource: str) -> URL:
        endpoint, scheme = self._endpoint, "http" if self._transport.plain_http else "https"
        try:
            url = URL(f"{scheme}://{endpoint.api_host}/v2/{endpoint.path}/{resource}")
        except ValueError:
            raise Fault(Reason.INVALID_NAME, f"{endpoint.host} is not a valid address") from None
        return url.with_query(ns=endpoint.mirror_of) if endpoint.mirror_of else url

    async def _answer(self, reply: Reply) -> tuple[Login, float] | None:
        """The login that meets a challenge, and how long it lasts. A host behind a redirect gets no password."""
        origin = urls.origin(reply.url)
        credential = self._credential if origin == urls.origin(self._url("")) else ANONYMOUS
        challenges = auth.parse_challenges(reply.challenge)
        if "bearer" in challenges:
            token = await self._token(challenges["bearer"], credential)
            return Login(origin, f"Bearer {token.value}"), token.seconds
        if "basic" in challenges and credential.basic:
            return Login(origin, credential.basic), _BASIC_SECONDS
        return None

    async def _token(self, challenge: dict[str, str], credential: Credential) -> auth.Token:
        realm = urls.follow(URL(), challenge.get("realm", ""), "token realm")
        service = {"service": challenge["service"]} if challenge.get("service") else {}
        scopes = auth.scopes(challenge, self._endpoint.path)

        async def oauth(**grant: str) -> Reply:
            form = {**service, "scope": " ".join(scopes), "client_id": "trialhook", **grant}
            return await self._transport.send("POST", realm, None, form=form)

        if credential.identity_token:
            reply = await oauth(grant_type="refresh_token", refresh_token=credential.identity_token)
        else:
            url = realm.extend_query([*service.items(), *(("scope", scope) for scope in scopes)])
            login = Login(urls.origin(realm), credential.basic) if credential.basic else None
            reply = await self._transport.send("GET", url, login)
            if login and reply.status in (404, 405):
                reply = await oauth(grant_type="password", username=credential.username, password=credential.password)
        host = urls.authority(reply.url)
        if reply.status in (400, *_REFUSED):  # OAuth refuses a grant with 400
            raise Fault(Reason.NOT_AUTHORISED, f"not authorised by the token service {host} (HTTP {reply.status})")
        if reply.status != 200:
            raise Fault(Reason.BAD_REPLY, f"the token service {host} answered HTTP {reply.status}")
        return auth.parse_token(reply.body)


def _verified(reply: Reply, version: str, what: str) -> Document:
    if reply.status != 200:
        raise _refusal(reply, what)
    algorithm = version.partition(":")[0] if is_digest(version) else "sha256"
    digest = f"{algorithm}:{hashlib.new(algorithm, reply.body).hexdigest()}"
    if is_digest(version) and digest != version:
        host = urls.authority(reply.url)
        raise Fault(Reason.WRONG_DIGEST, f"{host} sent a {what} with the wrong digest: it does not match {version}")
    return Document(reply.body, digest, _announced(reply))


def _refusal(reply: Reply, what: str) -> Fault:
    host, status = urls.authority(reply.url), reply.status
    if status in _REFUSED:
        return Fault(Reason.NOT_AUTHORISED, f"not authorised by {host} (HTTP {status})")
    if status in (404, 410):
        return Fault(Reason.NOT_FOUND, f"its {what} was not found at {host} (HTTP {status})")
    return Fault(Reason.BAD_REPLY, f"{host} answered HTTP {status} when asked for its {what}")


def _announced(reply: Reply) -> str:
    digest = reply.headers.get("Docker-Content-Digest", "")
    return digest if is_digest(digest) else ""


def _is_local(url: URL) -> bool:
    if proxy_of(url) or proxy_of(url.with_scheme("http")):
        return False
    with contextlib.suppress(ValueError):
        return ip_address(url.host or "").is_loopback
    return url.host == "localhost"
