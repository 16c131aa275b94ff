"""One repository at one registry or mirror, read with one credential: logging in, and checking digests."""

import contextlib
import hashlib
import re
import time
from ipaddress import ip_address
from typing import NamedTuple, TypeAlias

from yarl import URL

from webhook.admission.registry import manifests
from webhook.admission.registry.faults import FaultReason, LookupFault
from webhook.admission.registry.keyring import ANONYMOUS, Credential
from webhook.admission.registry.reference import DOCKER_HUB, is_digest
from webhook.admission.registry.routes import proxy_of
from webhook.admission.registry.transport import Login, RegistryTransport, Reply, authority, follow, origin
from webhook.caching import SizedCache

_DOCKER_HUB_API = "registry-1.docker.io"
_REFUSED = (401, 403)
_NO_TLS = (FaultReason.NOT_HTTPS, FaultReason.UNREACHABLE)
_BASIC_SECONDS = 3600  # before the registry is asked again how to log in

# One piece of a WWW-Authenticate header: name="value", name=value, or a lone word, which is a challenge's scheme.
_PIECE = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?>(?:[^"\\]|\\.)*))"|([^\s,]*+)))?')
_TOKEN = re.compile(r"[!-~]{1,32768}")  # what can go into a header
_DEFAULT_SECONDS = 60
_MAX_SECONDS = 3600


class Endpoint(NamedTuple):
    """A repository at a registry or a mirror."""

    host: str
    path: str
    mirror_of: str = ""  # for a mirror, the registry that it stands in for

    @property
    def api_host(self) -> str:
        return _DOCKER_HUB_API if self.host == DOCKER_HUB else self.host


Logins: TypeAlias = SizedCache[tuple[str, Endpoint, Credential], tuple[Login, float]]  # each with its expiry


class BearerToken(NamedTuple):
    value: str
    seconds: float


class FetchedDocument(NamedTuple):
    data: bytes
    digest: str
    announced: str  # Docker-Content-Digest, which can be absent or wrong


class Repository:
    def __init__(
        self, endpoint: Endpoint, credential: Credential, namespace: str, transport: RegistryTransport, logins: Logins
    ) -> None:
        self._endpoint = endpoint
        self._credential = credential
        self._transport = transport
        self._logins = logins
        self._login_key = namespace, endpoint, credential

    async def head(self, tag: str) -> str:
        """The digest that the registry announces for `tag`; empty if only a GET will tell."""
        reply = await self._request("HEAD", f"manifests/{tag}", manifests.ACCEPT)
        if reply.status == 401:
            raise _refusal(reply, "manifest")
        return _announced(reply) if reply.status == 200 else ""

    async def manifest(self, version: str) -> FetchedDocument:
        return _verified(await self._request("GET", f"manifests/{version}", manifests.ACCEPT), version, "manifest")

    async def config(self, digest: str) -> FetchedDocument:
        return _verified(await self._request("GET", f"blobs/{digest}", "*/*"), digest, "config")

    async def _request(self, method: str, resource: str, accept: str) -> Reply:
        """Sends a request with the cached login, and logs in anew if there is none or it is refused."""
        remembered = self._logins.get(self._login_key)
        if remembered and time.monotonic() < remembered[1]:
            reply = await self._send(method, resource, remembered[0], accept)
            if reply.status not in _REFUSED:
                return reply
            # Ask again with no login, since an expired token can get a different challenge.
            self._logins.pop(self._login_key, None)
        reply = await self._send(method, resource, None, accept)
        if reply.status != 401 or not (answer := await self._log_in(reply)):
            return reply
        login, seconds = answer
        expiry = time.monotonic() + seconds * 0.9
        reply = await self._send(method, resource, login, accept)
        if reply.status not in _REFUSED:
            self._logins.put(self._login_key, (login, expiry))
        return reply

    async def _send(self, method: str, resource: str, login: Login | None, accept: str) -> Reply:
        url = self._url(resource)
        try:
            return await self._transport.send(method, url, login, accept)
        except LookupFault as fault:
            # As containerd does, a registry on the user's own machine may speak plain HTTP.
            untried = url.scheme == "https" and not self._transport.has_answered
            if not (untried and fault.reason in _NO_TLS and self._transport.network.as_user and _is_local(url)):
                raise
        self._transport.plain_http = True
        return await self._transport.send(method, self._url(resource), login, accept)

    def _url(self, resource: str) -> URL:
        endpoint, scheme = self._endpoint, "http" if self._transport.plain_http else "https"
        try:
            url = URL(f"{scheme}://{endpoint.api_host}/v2/{endpoint.path}/{resource}")
        except ValueError:
            raise LookupFault(FaultReason.INVALID_NAME, f"{endpoint.host} is not a valid address") from None
        return url.with_query(ns=endpoint.mirror_of) if endpoint.mirror_of else url

    async def _log_in(self, reply: Reply) -> tuple[Login, float] | None:
        """A login for the challenge in a 401, and its lifetime. A host that we were redirected to gets no password."""
        challenger = origin(reply.url)
        credential = self._credential if challenger == origin(self._url("")) else ANONYMOUS
        challenges = parse_challenges(reply.challenge)
        if "bearer" in challenges:
            token = await self._token(challenges["bearer"], credential)
            return Login(challenger, f"Bearer {token.value}"), token.seconds
        if "basic" in challenges and credential.basic:
            return Login(challenger, credential.basic), _BASIC_SECONDS
        return None

    async def _token(self, challenge: dict[str, str], credential: Credential) -> BearerToken:
        realm = follow(URL(), challenge.get("realm", ""), "token realm")
        service = {"service": challenge["service"]} if challenge.get("service") else {}
        wanted = scopes(challenge, self._endpoint.path)

        async def oauth(**grant: str) -> Reply:
            form = {**service, "scope": " ".join(wanted), "client_id": "trialhook", **grant}
            return await self._transport.send("POST", realm, None, form=form)

        if credential.identity_token:
            reply = await oauth(grant_type="refresh_token", refresh_token=credential.identity_token)
        else:
            url = realm.extend_query([*service.items(), *(("scope", scope) for scope in wanted)])
            login = Login(origin(realm), credential.basic) if credential.basic else None
            reply = await self._transport.send("GET", url, login)
            if login and reply.status in (404, 405):
                reply = await oauth(grant_type="password", username=credential.username, password=credential.password)
        host = authority(reply.url)
        if reply.status in (400, *_REFUSED):  # OAuth refuses a grant with 400
            raise LookupFault(
                FaultReason.NOT_AUTHORISED, f"not authorised by the token service {host} (HTTP {reply.status})"
            )
        if reply.status != 200:
            raise LookupFault(FaultReason.BAD_REPLY, f"the token service {host} answered HTTP {reply.status}")
        return parse_token(reply.body)


def _verified(reply: Reply, version: str, what: str) -> FetchedDocument:
    """The reply's body with its digest. If `version` is a digest, the two must match."""
    if reply.status != 200:
        raise _refusal(reply, what)
    algorithm = version.partition(":")[0] if is_digest(version) else "sha256"
    digest = f"{algorithm}:{hashlib.new(algorithm, reply.body).hexdigest()}"
    if is_digest(version) and digest != version:
        host = authority(reply.url)
        raise LookupFault(
            FaultReason.WRONG_DIGEST, f"{host} sent a {what} with the wrong digest: it does not match {version}"
        )
    return FetchedDocument(reply.body, digest, _announced(reply))


def _refusal(reply: Reply, what: str) -> LookupFault:
    host, status = authority(reply.url), reply.status
    if status in _REFUSED:
        return LookupFault(FaultReason.NOT_AUTHORISED, f"not authorised by {host} (HTTP {status})")
    if status in (404, 410):
        return LookupFault(FaultReason.NOT_FOUND, f"its {what} was not found at {host} (HTTP {status})")
    return LookupFault(FaultReason.BAD_REPLY, f"{host} answered HTTP {status} when asked for its {what}")


def _announced(reply: Reply) -> str:
    digest = reply.headers.get("Docker-Content-Digest", "")
    return digest if is_digest(digest) else ""


def _is_local(url: URL) -> bool:
    if proxy_of(url) or proxy_of(url.with_scheme("http")):
        return False
    with contextlib.suppress(ValueError):
        return ip_address(url.host or "").is_loopback
    return url.host == "localhost"


def parse_challenges(header: str) -> dict[str, dict[str, str]]:
    """The parameters of the first challenge of each scheme in WWW-Authenticate; schemes and names in lower case."""
    challenges: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for piece in _PIECE.finditer(header):
        name, quoted, bare = piece.groups()
        if quoted is not None:
            parameters[name.lower()] = re.sub(r"\\(.)", r"\1", quoted)
        elif bare is not None:
            parameters[name.lower()] = bare
        else:
            parameters = {}
            challenges.setdefault(name.lower(), parameters)
    return challenges


def scopes(challenge: dict[str, str], path: str) -> list[str]:
    """The scopes to ask a token for: pulling `path`, and pulling any repository that the challenge names."""
    named = re.findall(r"(?:^| )repository:([!-9;-~]+):", challenge.get("scope", ""))
    return [f"repository:{each}:pull" for each in dict.fromkeys([path, *named])]


def parse_token(data: bytes) -> BearerToken:
    reply = manifests.parse_object(data, "token reply")
    value, seconds = reply.get("token") or reply.get("access_token"), reply.get("expires_in")
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        raise LookupFault(FaultReason.BAD_REPLY, "the registry's token reply holds no usable token")
    if not isinstance(seconds, int | float) or seconds <= 0:
        seconds = _DEFAULT_SECONDS
    return BearerToken(value, min(seconds, _MAX_SECONDS))
