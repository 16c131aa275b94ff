"""Whether each profile is valid, and whether what it refers to exists wherever it applies."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, NamedTuple

from webhook.contract.keys import S3_SECRET, WANDB_SECRET
from webhook.contract.kinds import PROFILES
from webhook.contract.profile import load
from webhook.errors import BadInput
from webhook.kube import Json
from webhook.kube.client.api import JSON, METADATA_ONLY, Api
from webhook.operations import objects, registration
from webhook.operations.doctor import tenants
from webhook.operations.doctor.findings import REINSTALL, Finding, Installation, failed, ok, warning
from webhook.operations.manifests import DEFINITION_KIND, PROFILES_DEFINITION

_DEFINITION = objects.reference("apiextensions.k8s.io/v1", DEFINITION_KIND, PROFILES_DEFINITION)

# A field with one of these names refers to an object of that kind, however deep it is.
_KINDS = {
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef", "apiKeySecret", "s3"), "Secret"),
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("persistentVolumeClaim", "code"), "PersistentVolumeClaim"),
}


class _Need(NamedTuple):
    field: str
    kind: str
    name: str
    keys: tuple[str, ...] = ()


async def check_profiles(found: Installation) -> AsyncIterator[Finding]:
    api = found.api
    if not await api.get(objects.path(_DEFINITION), accept=METADATA_ONLY):
        yield failed(f"{objects.title(_DEFINITION)} is missing, so there can be no profiles", REINSTALL)
        return
    viewed = {each["metadata"]["name"]: objects.labels(each) for each in await tenants.in_view(found)}
    covered = [name for name, labels in viewed.items() if registration.covering(found.registration, labels)]
    every = await objects.listed(api, PROFILES.api_version, PROFILES.kind)
    profiles = [each for each in every if each["metadata"]["namespace"] in (*viewed, found.home)]
    sound = 0
    for profile in profiles:
        own = profile["metadata"]["namespace"]
        faults = [each async for each in _faults(api, profile, covered if own == found.home else [own])]
        if own not in (*covered, found.home) and found.registration:
            text = f"{objects.title(profile)} has no effect, since its namespace is not enabled"
            faults.append(warning(text, f"trialhook enable {own}"))
        sound += not faults
        for fault in faults:
            yield fault
    if sound or not profiles:
        yield ok(f"{sound} of {len(profiles)} are valid, and refer only to what exists" if sound else "there are none")


async def _faults(api: Api, profile: Json, reach: list[str]) -> AsyncIterator[Finding]:
    metadata = profile["metadata"]
    edit = f"kubectl -n {metadata['namespace']} edit trialprofile {metadata['name']}"
    try:
        load(profile)
    except BadInput as error:
        yield failed(f"{objects.title(profile)} is invalid, and is skipped: {error}", edit)
        return
    spec = profile.get("spec", {})
    for need in _needs(spec):
        if need.kind == "PriorityClass":
            places = [objects.reference("scheduling.k8s.io/v1", need.kind, need.name)]
        else:
            places = [objects.reference("v1", need.kind, need.name, namespace) for namespace in reach]
        for place in places:
            if lack := await _lack(api, place, need.keys):
                # No pod is held up by a choice that nobody makes, or by a profile that only reports.
                level = warning if need.field.endswith(".allowed") or spec.get("mode") == "report" else failed
                text = f"{objects.title(profile)}: {need.field} refers to {objects.title(place)}, which {lack}"
                yield level(text, f"create it, or `{edit}`")


async def _lack(api: Api, place: Json, keys: tuple[str, ...]) -> str | None:
    obj = await api.get(objects.path(place), accept=JSON if keys else METADATA_ONLY)
    if obj is None:
        return "does not exist"
    absent = [key for key in keys if key not in obj.get("data", {}) and key not in obj.get("binaryData", {})]
    return f"has no key {absent[0]}" if absent else None


def _needs(spec: Json) -> Iterator[_Need]:
    for field, kind in (("serviceAccount", "ServiceAccount"), ("priorityClass", "PriorityClass")):
        choice = spec.get(field, {})
        if "default" in choice:
            yield _Need(f"spec.{field}.default", kind, choice["default"])
        for name in choice.get("allowed", []):
            if name != choice.get("default"):
                yield _Need(f"spec.{field}.allowed", kind, name)
    for name in spec.get("image", {}).get("pullSecrets", []):
        yield _Need("spec.image.pullSecrets", "Secret", name)
    yield from _nested_needs(spec, "spec")


def _nested_needs(value: Any, path: str) -> Iterator[_Need]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _nested_needs(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        field = path.rpartition(".")[2]
        name = value.get("name") or value.get("secretName") or value.get("claimName")
        if field in _KINDS and name and "${" not in name and not value.get("optional"):
            yield _Need(path, _KINDS[field], name, _keys(field, value))
        for key, inner in value.items():
            yield from _nested_needs(inner, f"{path}.{key}")


def _keys(field: str, source: Json) -> tuple[str, ...]:
    if field == "s3":
        return S3_SECRET
    if field == "apiKeySecret":
        return (source.get("key", WANDB_SECRET),)
    return tuple(each["key"] for each in (source, *source.get("items", [])) if "key" in each)
