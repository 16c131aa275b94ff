"""Merges kubeconfig files and chooses a context, by kubectl's rules.

The official client's own merge takes the last file's current context, and fails on an empty file.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from yarl import URL

from webhook.errors import BadInput
from webhook.kube import Json, documents

_PATH_FIELDS = ("certificate_authority", "client_certificate", "client_key", "token_file")


class PluginVariable(msgspec.Struct):
    name: str
    value: str = ""


class Plugin(msgspec.Struct, rename="camel"):
    """A user's `exec`: the program that logs them in."""

    command: str = ""
    api_version: str = ""
    args: list[str] = []
    env: list[PluginVariable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = ""


class AuthProvider(msgspec.Struct):
    name: str = ""
    config: dict[str, str] = {}


class UserConfig(msgspec.Struct, rename="kebab", omit_defaults=True):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    plugin: Plugin | None = msgspec.field(default=None, name="exec")
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class ClusterConfig(msgspec.Struct, rename="kebab", omit_defaults=True):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Json] = []


class _ContextConfig(msgspec.Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _NamedEntry(msgspec.Struct):
    """A named cluster, user or context; only the field of its own list is used."""

    name: str = ""
    cluster: ClusterConfig = msgspec.field(default_factory=ClusterConfig)
    user: UserConfig = msgspec.field(default_factory=UserConfig)
    context: _ContextConfig = msgspec.field(default_factory=_ContextConfig)


class _ConfigFile(msgspec.Struct, rename="kebab"):
    kind: str = ""
    current_context: str = ""
    clusters: list[_NamedEntry] = []
    users: list[_NamedEntry] = []
    contexts: list[_NamedEntry] = []


@dataclass(frozen=True, slots=True, repr=False)
class KubeContext:
    """Where to connect, and as whom. Its paths are absolute."""

    name: str
    namespace: str  # empty if it names none
    cluster: ClusterConfig
    user: UserConfig
    user_name: str
    paths: list[Path]

    @property
    def user_title(self) -> str:
        return f"the kubeconfig's user {self.user_name!r}"


def search_paths(kubeconfig: str | None) -> list[Path]:
    """The one file of `--kubeconfig`, else the list in $KUBECONFIG, else ~/.kube/config."""
    if not kubeconfig and (listed := os.environ.get("KUBECONFIG")):
        # kubectl passes over a ~ that the shell left in the list, so expanding it would choose another cluster.
        return [Path(each) for each in dict.fromkeys(listed.split(os.pathsep)) if each]
    return [Path(os.path.expanduser(kubeconfig or "~/.kube/config"))]  # noqa: PTH111 (Path's raises without a home)


def choose(paths: list[Path], wanted: str | None, *, is_optional: bool = False) -> KubeContext | None:
    """The context named `wanted`, or else the current one, from the files at `paths`.

    If neither is set, it returns None when `is_optional`, and otherwise raises BadInput.
    """
    files = [file for path in paths if (file := _read(path))]
    name = wanted or next((file.current_context for file in files if file.current_context), "")
    if not name and is_optional:
        return None
    where = os.pathsep.join(map(str, paths)) or "any path in KUBECONFIG"
    if not files:
        raise BadInput(f"there is no kubeconfig at {where}; set KUBECONFIG or pass --kubeconfig")
    # An entry comes whole from the first file that has its name.
    contexts = {entry.name: entry.context for file in reversed(files) for entry in file.contexts}
    clusters = {entry.name: entry.cluster for file in reversed(files) for entry in file.clusters}
    users = {"": UserConfig()} | {entry.name: entry.user for file in reversed(files) for entry in file.users}
    if name not in contexts:
        fault = f"no context {name!r}" if name else "no current context"
        raise BadInput(f"{where} has {fault}; pass --context with one of: {', '.join(sorted(contexts)) or '(none)'}")
    names = contexts[name]
    cluster = clusters.get(names.cluster)
    if cluster is None:
        raise _missing_entry(where, name, f"cluster {names.cluster!r}")
    _check_cluster(cluster, f"the kubeconfig's cluster {names.cluster!r}")
    user = users.get(names.user)
    if not cluster.server.startswith("https:"):
        user = _without_credentials(user or UserConfig())
    if user is None:
        raise _missing_entry(where, name, f"user {names.user!r}")
    context = KubeContext(name, names.namespace, cluster, user, names.user, paths)
    _check_user(user, context.user_title)
    return context


def _missing_entry(where: str, context: str, entry: str) -> BadInput:
    return BadInput(f"{where} has no {entry}, which the context {context!r} names; add it, or its file to KUBECONFIG")


def _without_credentials(user: UserConfig) -> UserConfig:
    """`user` with only its impersonation, since kubectl sends no credentials over plain HTTP."""
    return UserConfig(
        as_user=user.as_user, as_uid=user.as_uid, as_groups=user.as_groups, as_user_extra=user.as_user_extra
    )


def _read(path: Path) -> _ConfigFile | None:
    """One kubeconfig file, or None if it is missing. A broken one is not skipped: that could pick another cluster."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(
            f"the kubeconfig {path} cannot be read ({error.strerror}); check the path and its rights"
        ) from None
    first: Any = next(iter(documents.parse(data, str(path))), {})
    try:
        file = msgspec.convert(documents.without_nulls(first), _ConfigFile)
    except msgspec.ValidationError as error:  # it names the field and the types, but no secret's value
        raise BadInput(f"{path} is not a valid kubeconfig ({error}); correct it, or name another file") from None
    if file.kind not in ("", "Config"):
        raise BadInput(f"{path}: kind must be Config, not {file.kind!r}; correct it, or name another file")
    for field, entries in (("clusters", file.clusters), ("users", file.users), ("contexts", file.contexts)):
        seen = set()
        for entry in entries:
            if entry.name in seen:
                raise BadInput(f"{path}: {field} has the name {entry.name!r} twice; keep one")
            seen.add(entry.name)
            _resolve_paths(entry, path.absolute().parent)
    return file


def _resolve_paths(entry: _NamedEntry, folder: Path) -> None:
    for part in (entry.cluster, entry.user):
        for field in _PATH_FIELDS:
            if written := getattr(part, field, ""):
                setattr(part, field, os.path.normpath(folder / written))
    if (plugin := entry.user.plugin) and os.sep in plugin.command:  # a bare name is looked for on PATH
        plugin.command = os.path.normpath(folder / plugin.command)


def _check_cluster(cluster: ClusterConfig, title: str) -> None:
    """Checks a cluster's settings, and normalises its `server`. No message quotes a URL, which may hold a password."""
    server = _http_url(cluster.server if "://" in cluster.server else f"http://{cluster.server}")
    if not server or server.user or server.password:
        raise BadInput(f"{title}: server must be a URL without a login in it; write https://HOST:PORT")
    cluster.server = str(server.with_query(None).with_fragment(None)).rstrip("/")
    if cluster.proxy_url and not _http_url(cluster.proxy_url):
        raise BadInput(f"{title}: proxy-url is no http:// or https:// URL; for SOCKS, go through `kubectl proxy`")
    if server.scheme == "http":
        return
    if cluster.insecure_skip_tls_verify and (cluster.certificate_authority or cluster.certificate_authority_data):
        raise BadInput(f"{title}: insecure-skip-tls-verify contradicts its certificate-authority; remove one")
    _check_file(cluster.certificate_authority, f"{title}: certificate-authority")


def _http_url(text: str) -> URL | None:
    try:
        url = URL(text)
    except ValueError:
        return None
    return url if url.host and url.scheme in ("http", "https") else None


def _check_user(user: UserConfig, title: str) -> None:
    if not user.as_user and (user.as_uid or user.as_groups or user.as_user_extra):
        raise BadInput(f"{title}: as-uid, as-groups and as-user-extra need `as`; add the user to act as")
    if user.auth_provider and user.auth_provider.name != "oidc":
        raise BadInput(
            f"{title}: kubectl has dropped the auth-provider {user.auth_provider.name!r}; use an exec plugin"
        )
    _check_file(user.client_certificate, f"{title}: client-certificate")
    _check_file(user.client_key, f"{title}: client-key")


def _check_file(path: str, field: str) -> None:
    if path and not os.access(path, os.R_OK):
        raise BadInput(f"{field}: {path} is missing or cannot be read; check the path and its rights")
