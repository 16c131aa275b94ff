"""Sends requests through the official client, as the context's user, and renews a credential that has run out."""

import asyncio
import contextlib
import os
import ssl
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from urllib.parse import quote

import aiohttp
import msgspec
from kubernetes.aio import client, config
from multidict import CIMultiDict
from yarl import URL

from webhook import __version__
from webhook.caching import SharedTasks
from webhook.errors import BadInput
from webhook.kube.client.kubeconfig import KubeContext
from webhook.kube.client.login import ApiCredential, LoginFailed, log_in
from webhook.kube.hosts import proxy_for

# The logins that never expire, which the official client handles. login.py handles the others.
_FIXED_LOGINS = (
    "username",
    "password",
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
)


class Transport:
    """An authenticated connection. With no `context`, it is the pod's account, which the official client renews."""

    def __init__(self, configuration: client.Configuration, context: KubeContext | None) -> None:
        self.server = str(configuration.host)
        self.context = context
        self._configuration = configuration
        self._impersonation = _impersonation(context) if context else []
        self._credential = ApiCredential()
        self._logins: SharedTasks[None, None] = SharedTasks()
        self._client = _new_client(configuration)
        self._open_requests: Counter[client.ApiClient] = Counter()

    @contextlib.asynccontextmanager
    async def send(
        self, method: str, path: str, body: object, query: Mapping[str, str], headers: dict[str, str], timeout: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The reply, whatever its status. After a 401 the request goes once more, if there is a new credential."""
        if self._credential.has_expired:
            await self.renew()
        for may_retry in (True, False):
            credential = self._credential
            async with self._borrow_client() as api_client:
                _, url, usual, _, _ = await api_client.param_serialize(
                    method,
                    path,
                    query_params=[*query.items()],
                    header_params={**headers},
                    auth_settings=["BearerToken"],
                )
                all_headers = CIMultiDict([*usual.items(), *self._impersonation])  # a dict would keep only one group
                if credential.token:
                    all_headers["Authorization"] = f"Bearer {credential.token}"
                sent = await api_client.call_api(method, url, all_headers, body, _request_timeout=timeout)
                async with sent.response as reply:
                    if not (may_retry and reply.status == 401 and await self._has_other_credential(credential)):
                        yield reply
                        return

    async def renew(self) -> None:
        """Log in. Requests that need this at the same time share one run of the plugin."""
        if self.context:
            await asyncio.shield(self._logins.running(None) or self._logins.start(None, self._log_in(self.context)))

    async def close(self) -> None:
        await self._logins.close()
        for api_client in {self._client, *self._open_requests}:
            await api_client.close()

    async def _has_other_credential(self, refused: ApiCredential) -> bool:
        """Logs in again, unless another request just has. Returns whether that gave a different credential."""
        if self._credential is refused:
            await self.renew()
        return self._credential != refused

    async def _log_in(self, context: KubeContext) -> None:
        credential, previous_client = await log_in(context), self._client
        if credential.client_certificate_data != self._credential.client_certificate_data:
            # A kept connection would go on showing the old certificate.
            api_client = _new_client(self._configuration)
            _load_certificate(api_client.rest_client.ssl_context, credential, context)
            self._client = api_client
        self._credential = credential
        await self._close_if_unused(previous_client)

    @contextlib.asynccontextmanager
    async def _borrow_client(self) -> AsyncIterator[client.ApiClient]:
        """The current client, which stays open for this request even if a new certificate replaces it."""
        api_client = self._client
        self._open_requests[api_client] += 1
        try:
            yield api_client
        finally:
            self._open_requests[api_client] -= 1
            await self._close_if_unused(api_client)

    async def _close_if_unused(self, api_client: client.ApiClient) -> None:
        if api_client is not self._client and not self._open_requests[api_client]:
            del self._open_requests[api_client]
            await api_client.close()


async def for_context(context: KubeContext) -> Transport:
    user = {key: value for key, value in msgspec.to_builtins(context.user).items() if key in _FIXED_LOGINS}
    only_this = {
        "clusters": [{"name": "it", "cluster": msgspec.to_builtins(context.cluster)}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    }
    configuration = client.Configuration()
    server = URL(context.cluster.server)
    # The context's proxy-url replaces this.
    configuration.proxy = proxy_for(server.scheme, server.raw_host or "", server.port or 0, os.environ)
    try:
        await config.load_kube_config_from_dict(only_this, "it", configuration)
        return Transport(configuration, context)
    except (config.ConfigException, OSError, ValueError) as error:
        raise BadInput(
            f"the certificates of the context {context.name!r} cannot be loaded ({error}); check that its "
            "certificate-authority, client-certificate and client-key are PEM, in base64 in a -data field"
        ) from None


def for_pod() -> Transport:
    configuration = client.Configuration()
    config.load_incluster_config(configuration)
    configuration.proxy = None  # a proxy here is meant for registries
    return Transport(configuration, None)


def _new_client(configuration: client.Configuration) -> client.ApiClient:
    # Python 3.13 would refuse the certificates of many real clusters, which kubectl accepts.
    configuration.disable_strict_ssl_verification = True
    configuration.connection_pool_maxsize = 256  # each log that the controller follows holds one
    configuration.client_session_kwargs = {"trust_env": False}  # or aiohttp would log in with ~/.netrc
    api_client = client.ApiClient(configuration)
    api_client.user_agent = f"trialhook/{__version__}"
    return api_client


def _load_certificate(tls: ssl.SSLContext, credential: ApiCredential, context: KubeContext) -> None:
    if not credential.client_certificate_data:
        return
    try:
        with tempfile.NamedTemporaryFile("w") as file:  # ssl takes a key only from a file
            print(credential.client_certificate_data, credential.client_key_data, sep="\n", file=file, flush=True)
            tls.load_cert_chain(file.name)
    except OSError as error:
        title = f"the certificate from the login plugin of {context.user_title}"
        raise LoginFailed(f"{title} cannot be loaded ({error.strerror}); log in again") from None


def _impersonation(context: KubeContext) -> list[tuple[str, str]]:
    user = context.user
    headers = [("Impersonate-User", user.as_user)] if user.as_user else []
    headers += [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if not all(value.isprintable() for _, value in headers):
        raise BadInput(f"{context.user_title}: an `as` field has a line break or a control character; remove it")
    return headers
