"""The credentials that expire: a login plugin's, a token file's, and an OIDC provider's.

We read them ourselves, because the official client reads each only once, and goes on anonymously if a plugin fails.
"""

import asyncio
import base64
import contextlib
import os
from asyncio.subprocess import DEVNULL, PIPE
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec

from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client import kubeconfig
from webhook.kube.client.kubeconfig import ClusterConfig, KubeContext, Plugin

_GROUP = "client.authentication.k8s.io"
_PLUGIN_SECONDS = 300  # enough for a login in a browser
_FILE_LIFE = timedelta(minutes=1)  # how often a token file is read again, as in kubectl


class LoginFailed(Failure):
    """No credential could be had. The message never holds a plugin's stdout, arguments or variables."""


class ApiCredential(msgspec.Struct, frozen=True, rename="camel"):
    """The `status` of an ExecCredential. What is None or empty is left to the kubeconfig's fixed settings."""

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    @property
    def has_expired(self) -> bool:
        return self.expiration_timestamp is not None and self.expiration_timestamp <= datetime.now(UTC)


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: ApiCredential


async def log_in(context: KubeContext) -> ApiCredential:
    """The user's credential as it is now, from the source that kubectl would prefer."""
    user = context.user
    has_certificate = user.client_certificate or user.client_certificate_data
    if user.token_file:
        credential = ApiCredential(_read_token_file(context), expiration_timestamp=datetime.now(UTC) + _FILE_LIFE)
    elif user.auth_provider and not user.token:
        credential = ApiCredential(_read_id_token(context))
    elif user.plugin and not (user.token or user.username or has_certificate):
        credential = await _ask_plugin(user.plugin, context)
    else:
        credential = ApiCredential(user.token.strip())
    if credential.token and not credential.token.isprintable():
        raise LoginFailed(f"the token of {context.user_title} has a line break or a control character; remove it")
    return credential


def _read_token_file(context: KubeContext) -> str:
    """The token in `tokenFile`, or else the user's `token`."""
    try:
        token, cause = Path(context.user.token_file).read_text("utf-8-sig", "replace").strip(), "it is empty"
    except OSError as error:
        token, cause = "", str(error.strerror)
    if not token and not context.user.token:
        field = f"{context.user_title}: tokenFile"
        raise LoginFailed(f"{field}: {context.user.token_file} gives no token ({cause}); check the path, or log in")
    return token or context.user.token


def _read_id_token(context: KubeContext) -> str:
    """The OIDC id-token that kubectl last saved. We never refresh it: that could log kubectl out."""
    latest = None
    with contextlib.suppress(Failure):  # kubectl may be writing the file just now
        latest = kubeconfig.choose(context.paths, context.name)
    if not latest or latest.cluster.server != context.cluster.server:
        latest = context
    if not latest.user.auth_provider or not (token := latest.user.auth_provider.config.get("id-token")):
        raise LoginFailed(f"{context.user_title}: auth-provider has no id-token; run `kubectl version` to get one")
    return token


async def _ask_plugin(plugin: Plugin, context: KubeContext) -> ApiCredential:
    if not plugin.command or plugin.api_version not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
        raise LoginFailed(f"{context.user_title}: exec needs a command, and the apiVersion {_GROUP}/v1 or v1beta1")
    title = f"the login plugin {plugin.command} of {context.user_title}"
    output = await _run(plugin, context.cluster, title)
    try:
        answer = msgspec.json.decode(output, type=_ExecCredential)
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, msgspec.ValidationError) else "it is not JSON"
        raise LoginFailed(f"{title} printed no ExecCredential ({cause}); check exec.args") from None
    if answer.api_version != plugin.api_version:
        raise LoginFailed(f"{title} answered in {answer.api_version}; set exec.apiVersion to that, or upgrade it")
    status = answer.status
    if bool(status.client_certificate_data) != bool(status.client_key_data) or not (
        status.token or status.client_key_data
    ):
        raise LoginFailed(f"{title} gave neither a token nor a certificate with its key; check exec.args")
    return status


async def _run(plugin: Plugin, cluster: ClusterConfig, title: str) -> bytes:
    """Runs a login plugin, and returns its stdout. Its stderr is shown, since it may print a link to open."""
    is_interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not is_interactive:
        raise LoginFailed(f"{title} has interactiveMode: Always, and stdin is no terminal; run this in one")
    spec = {"interactive": is_interactive} | ({"cluster": _describe(cluster)} if plugin.provide_cluster_info else {})
    info = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).decode()
    env = os.environ | {each.name: each.value for each in plugin.env} | {"KUBERNETES_EXEC_INFO": info}
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command, *plugin.args, env=env, stdin=None if is_interactive else DEVNULL, stdout=PIPE
        )
    except FileNotFoundError:
        hint = f"\n{plugin.install_hint.strip()}" if plugin.install_hint else ""
        raise LoginFailed(f"{title} was not found; install it, or correct exec.command{hint}") from None
    except (OSError, ValueError) as error:
        raise LoginFailed(f"{title} cannot be run ({getattr(error, 'strerror', error)}); check exec") from None
    try:
        output, _ = await asyncio.wait_for(process.communicate(), _PLUGIN_SECONDS)
    except TimeoutError:
        raise LoginFailed(f"{title} gave no answer in {_PLUGIN_SECONDS} seconds; log in with it first") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise LoginFailed(f"{title} exited with {process.returncode}; see its message above, and log in again")
    return output


def _describe(cluster: ClusterConfig) -> Json:
    """The cluster as `provideClusterInfo` hands it over: with its CA written in, and only the plugin's extension."""
    described: Json = msgspec.to_builtins(cluster)
    if path := described.pop("certificate-authority", None):
        described["certificate-authority-data"] = base64.b64encode(Path(path).read_bytes()).decode()
    extensions = {each.get("name"): each.get("extension") for each in described.pop("extensions", ())}
    return described | {"config": extensions.get(f"{_GROUP}/exec")}
