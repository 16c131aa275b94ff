"""What Pod Security's levels say about volumes and security contexts."""

from collections.abc import Iterator

from webhook.kube import Json

ALLOWED_CAPABILITY = "NET_BIND_SERVICE"

_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
_AS_GOOD_AS_PRIVILEGED = frozenset({"SYS_ADMIN", "CAP_SYS_ADMIN", "ALL"})
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_SAFE_SYSCTLS = (
    "kernel.shm_rmid_forced",
    *(f"net.ipv4.ip_{name}" for name in ("local_port_range", "local_reserved_ports", "unprivileged_port_start")),
    *(
        f"net.ipv4.tcp_{name}"
        for name in ("syncookies", "fin_timeout", "rmem", "wmem", "slow_start_after_idle", "notsent_lowat")
    ),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
    "net.ipv4.ping_group_range",
)
_RESTRICTED_SOURCES = frozenset(
    {
        "configMap",
        "csi",
        "downwardAPI",
        "emptyDir",
        "ephemeral",
        "image",
        "persistentVolumeClaim",
        "projected",
        "secret",
    }
)


def allows_volume(level: str, volume: Json) -> bool:
    if level == "restricted":
        return _RESTRICTED_SOURCES.issuperset(volume.keys() - {"name"})
    return level != "baseline" or "hostPath" not in volume


def loosened(context: Json) -> Iterator[str]:
    """The fields of a pod's or a container's security context that the restricted level forbids."""
    yield from (key for key in ("privileged", "allowPrivilegeEscalation") if context.get(key))
    yield from (key for key in ("runAsUser", "runAsNonRoot") if context.get(key) in (0, False))
    for key in ("seccompProfile", "appArmorProfile"):
        if isinstance(context.get(key), dict) and context[key].get("type") == "Unconfined":
            yield key
    if context.get("procMount") == "Unmasked":
        yield "procMount"
    if any(name != ALLOWED_CAPABILITY for name in context.get("capabilities", {}).get("add", ())):
        yield "capabilities.add"


def node_settings(context: Json) -> Iterator[str]:
    """The SELinux options and sysctls that the restricted level forbids. No default could replace them."""
    if isinstance(options := context.get("seLinuxOptions"), dict) and (
        options.get("user") or options.get("role") or options.get("type", "") not in _SELINUX_TYPES
    ):
        yield "seLinuxOptions"
    if isinstance(sysctls := context.get("sysctls"), list) and any(
        isinstance(each, dict) and each.get("name") not in _SAFE_SYSCTLS for each in sysctls
    ):
        yield "sysctls"


def is_privileged(context: Json) -> bool:
    """Whether a container is privileged or as good as. Kubernetes refuses `allowPrivilegeEscalation: false` on it."""
    added = context.get("capabilities", {}).get("add", ())
    return bool(context.get("privileged")) or not _AS_GOOD_AS_PRIVILEGED.isdisjoint(map(str.upper, added))


def probes_with_a_host(container: Json) -> Iterator[str]:
    """The fields by which a probe or a hook of the container reaches another host, which Pod Security forbids."""
    handlers = {key: container.get(key) for key in ("livenessProbe", "readinessProbe", "startupProbe")}
    if isinstance(lifecycle := container.get("lifecycle"), dict):
        handlers |= {f"lifecycle.{key}": handler for key, handler in lifecycle.items()}
    for field, handler in handlers.items():
        for action in ("httpGet", "tcpSocket") if isinstance(handler, dict) else ():
            if isinstance(target := handler and handler.get(action), dict) and target.get("host"):
                yield f"{field}.{action}.host"


def unconfining_annotations(annotations: Json) -> Iterator[str]:
    """The keys of the annotations that turn AppArmor off for a container."""
    for key, value in annotations.items():
        if key.startswith(_APPARMOR) and value not in ("", "runtime/default") and not value.startswith("localhost/"):
            yield key
