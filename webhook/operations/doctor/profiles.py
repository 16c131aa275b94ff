"""Checks that each profile is valid, and that what it refers to exists wherever it applies."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, NamedTuple

from webhook.contract.keys import S3_SECRET, WANDB_SECRET
from webhook.contract.kinds import PROFILES
from webhook.contract.profile import load
from webhook.errors import BadInput
from webhook.kube import Json
from webhook.kube.client.api import JSON, METADATA_ONLY, Api
from webhook.operations.cluster import objects, registration
from webhook.operations.doctor import tenants
from webhook.operations.doctor.findings import REINSTALL, Finding, Inspection, failed, ok, warning
from webhook.operations.manifests import CRD_KIND, PROFILES_CRD

_CRD = objects.reference("apiextensions.k8s.io/v1", CRD_KIND, PROFILES_CRD)

# Wherever it is in a profile, a field with one of these names refers to an object of that kind.
_KIND_BY_FIELD = {
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef", "apiKeySecret", "s3"), "Secret"),
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("persistentVolumeClaim", "code"), "PersistentVolumeClaim"),
}


class _Dependency(NamedTuple):
    """An object that a field of a profile refers to."""

    field: str
    kind: str
    name: str
    keys: tuple[str, ...] = ()  # that its data must have


async def check_profiles(inspection: Inspection) -> AsyncIterator[Finding]:
    api, home = inspection.api, inspection.home
    if not await api.get(objects.path(_CRD), accept=METADATA_ONLY):
        yield failed(f"{objects.title(_CRD)} is missing, so there can be no profiles", REINSTALL)
        return
    checked = {each["metadata"]["name"]: each for each in await tenants.namespaces_to_check(inspection)}
    covered = [
        name
        for name, each in checked.items()
        if registration.entry_covering(inspection.registration, objects.labels(each))
    ]
    all_profiles = await objects.list_all(api, PROFILES.api_version, PROFILES.kind)
    profiles = [each for each in all_profiles if each["metadata"]["namespace"] in (*checked, home)]
    healthy = 0
    for profile in profiles:
        namespace = profile["metadata"]["namespace"]
        problems = [each async for each in _problems(api, profile, covered if namespace == home else [namespace])]
        if namespace not in (*covered, home) and inspection.registration:
            text = f"{objects.title(profile)} has no effect, since its namespace is not enabled"
            problems.append(warning(text, f"trialhook enable {namespace}"))
        if not problems:
            healthy += 1
        for problem in problems:
            yield problem
    if healthy:
        yield ok(f"{healthy} of {len(profiles)} are valid, and refer only to what exists")
    elif not profiles:
        yield ok("there are none")


async def _problems(api: Api, profile: Json, applies_in: list[str]) -> AsyncIterator[Finding]:
    """Yield what is wrong with a profile that applies in these namespaces."""
    metadata, title = profile["metadata"], objects.title(profile)
    edit = f"kubectl -n {metadata['namespace']} edit trialprofile {metadata['name']}"
    try:
        load(profile)
    except BadInput as error:
        yield failed(f"{title} is invalid, and is skipped: {error}", edit)
        return
    spec = profile.get("spec", {})
    for field, kind, name, keys in _dependencies(spec):
        if kind == "PriorityClass":
            references = [objects.reference("scheduling.k8s.io/v1", kind, name)]
        else:
            references = [objects.reference("v1", kind, name, namespace) for namespace in applies_in]
        # A name that is merely allowed holds up no pod, and neither does a profile in report mode.
        level = warning if field.endswith(".allowed") or spec.get("mode") == "report" else failed
        for reference in references:
            if missing := await _what_is_missing(api, reference, keys):
                text = f"{title}: {field} refers to {objects.title(reference)}, which {missing}"
                yield level(text, f"create it, or `{edit}`")


async def _what_is_missing(api: Api, reference: Json, keys: tuple[str, ...]) -> str | None:
    """Return "does not exist" or "has no key K" for the referenced object, or None if it is complete."""
    obj = await api.get(objects.path(reference), accept=JSON if keys else METADATA_ONLY)
    if obj is None:
        return "does not exist"
    absent = [key for key in keys if key not in obj.get("data", {}) and key not in obj.get("binaryData", {})]
    return f"has no key {absent[0]}" if absent else None


def _dependencies(spec: Json) -> Iterator[_Dependency]:
    for field, kind in (("serviceAccount", "ServiceAccount"), ("priorityClass", "PriorityClass")):
        choice = spec.get(field, {})
        if "default" in choice:
            yield _Dependency(f"spec.{field}.default", kind, choice["default"])
        for name in choice.get("allowed", []):
            if name != choice.get("default"):
                yield _Dependency(f"spec.{field}.allowed", kind, name)
    for name in spec.get("image", {}).get("pullSecrets", []):
        yield _Dependency("spec.image.pullSecrets", "Secret", name)
    yield from _nested_dependencies(spec, "spec")


def _nested_dependencies(value: Any, path: str) -> Iterator[_Dependency]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _nested_dependencies(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        field = path.rpartition(".")[2]
        name = value.get("name") or value.get("secretName") or value.get("claimName")
        if field in _KIND_BY_FIELD and name and "${" not in name and not value.get("optional"):
            yield _Dependency(path, _KIND_BY_FIELD[field], name, _required_keys(field, value))
        for key, inner in value.items():
            yield from _nested_dependencies(inner, f"{path}.{key}")


def _required_keys(field: str, source: Json) -> tuple[str, ...]:
    """Return the keys that a field reads from the Secret or ConfigMap that it names."""
    if field == "s3":
        return S3_SECRET
    if field == "apiKeySecret":
        return (source.get("key", WANDB_SECRET),)
    return tuple(each["key"] for each in (source, *source.get("items", [])) if "key" in each)
