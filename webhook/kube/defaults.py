"""The API server's defaults. We cannot tell a default from the same value written by a user, so it counts as unset."""

from webhook.kube import Json

SERVICE_ACCOUNT = "default"
GRACE_SECONDS = 30
BACKOFF_LIMIT = 6
PARALLELISM = 1
RESTART_POLICY = "Always"


def service_account(spec: Json) -> str:
    return spec.get("serviceAccountName") or spec.get("serviceAccount") or SERVICE_ACCOUNT


def tag(image: str) -> str:
    """The tag as written, or ""."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def pull_policy(image: str) -> str:
    written = tag(image)
    return "Always" if written == "latest" or not (written or "@" in image) else "IfNotPresent"
