"""The TrialProfiles in force, and which of them reach a pod."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from webhook.caching import SizedCache
from webhook.contract import limits
from webhook.contract.profile import GROUP, VERSION, load, merging
from webhook.contract.profile import KIND as KIND
from webhook.contract.profile.model import Spec
from webhook.errors import BadInput
from webhook.kube import Json, json_text, selectors
from webhook.kube.documents import Document
from webhook.kube.workloads import JOB_CONTROLLERS_LABELS
from webhook.log import log

_LEAST_VALUES = 20  # merging even an empty profile takes time
_MERGES: SizedCache[frozenset["Profile"], merging.Merged] = SizedCache(
    16 << 20, lambda merged: 8192 + 150 * (merged.entries + len(merged.profiles))
)


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    name: str
    namespace: str  # "" if it applies everywhere
    source: str
    selector: Json
    spec: Spec
    values: int  # a measure of what it costs to merge and apply
    tells_pods_apart: bool  # it selects by a label that a Job's pods have, but not the Job when it is admitted
    problem: str | None = None  # why it is skipped


class Profiles:
    """Validates each profile once, when it changes; an admission only looks them up."""

    def __init__(self, own_namespace: str, documents: Iterable[Document] = ()) -> None:
        self.own_namespace = own_namespace
        self._from_files = list({profile.source: profile for profile in map(self._from_file, documents)}.values())
        self._from_cluster: dict[str, dict[bytes, Profile]] = {}  # by namespace, then by their text
        self._index: dict[str, dict[tuple[str, str] | None, list[Profile]]] = {}
        self._telling_pods_apart = set[str]()
        for scope in {profile.namespace for profile in self._from_files}:
            self._reindex(scope)

    @property
    def invalid(self) -> int:
        return sum(each.problem is not None for found in self._from_cluster.values() for each in found.values())

    def replace(self, namespace: str, objects: Mapping[str, bytes]) -> None:
        """Take up all of a namespace's profiles, which come as JSON text by name."""
        known, found, size = self._from_cluster.pop(namespace, {}), dict[bytes, Profile](), 0
        for name, text in sorted(objects.items()):
            size += len(text)
            if len(found) == limits.NAMESPACE_PROFILES or size > limits.NAMESPACE_PROFILE_BYTES:
                problem = (
                    f"it and those after it by name are over the limit of {limits.NAMESPACE_PROFILES:,} profiles, or"
                    f" {limits.NAMESPACE_PROFILE_BYTES >> 20} MiB, for a namespace; delete some"
                )
                found[b""] = self._load({}, {"namespace": namespace, "name": name}, problem)
                break
            found[text] = known.get(text) or self._from_object(text)
        if found:
            self._from_cluster[namespace] = found
        self._reindex("" if namespace == self.own_namespace else namespace)

    def may_reach(self, namespace: str) -> bool:
        return namespace in self._index or "" in self._index

    def may_tell_pods_apart(self, namespace: str) -> bool:
        """Whether some profile could want more for one of a Job's pods than for the Job."""
        return namespace in self._telling_pods_apart or "" in self._telling_pods_apart

    def matching(self, namespace: str, labels: Mapping[str, str]) -> list[Profile]:
        found: list[Profile] = []
        for scope in (namespace, ""):
            if index := self._index.get(scope):
                for label in index.keys() & (None, *labels.items()):
                    found += [each for each in index[label] if selectors.matches(each.selector, labels)]
        return found

    def _reindex(self, scope: str) -> None:
        """File each profile under one label that it requires, so that most selectors are never tried."""
        self._index.pop(scope, None)
        self._telling_pods_apart.discard(scope)
        from_files = [profile for profile in self._from_files if profile.namespace == scope]
        for profile in (*from_files, *self._from_cluster.get(scope or self.own_namespace, {}).values()):
            if profile.tells_pods_apart or not JOB_CONTROLLERS_LABELS.isdisjoint(profile.spec.primary.pod_labels):
                self._telling_pods_apart.add(scope)
            required = next(iter(profile.selector.get("matchLabels", {}).items()), None)
            self._index.setdefault(scope, {}).setdefault(required, []).append(profile)
        _MERGES.clear()

    def _from_file(self, document: Document) -> Profile:
        # A later profile replaces one of the same name, so an unnamed one is named after its place in the file.
        metadata = document.body.get("metadata")
        try:
            return self._load(document.body, {"name": document.origin} | (metadata if type(metadata) is dict else {}))
        except BadInput as error:
            raise BadInput(f"{document.origin}: {error}") from None

    def _from_object(self, text: bytes) -> Profile:
        obj = {"apiVersion": f"{GROUP}/{VERSION}", "kind": KIND} | msgspec.json.decode(text)
        if "tooLarge" in obj or json_text.count_values(text) > limits.PROFILE_VALUES:
            size = f"{limits.PROFILE_BYTES >> 10} KiB, or {limits.PROFILE_VALUES:,} values"
            return self._load({}, obj["metadata"], f"it is over the limit of {size}; split it")
        try:
            return self._load(obj, obj["metadata"])
        except BadInput as error:
            profile = self._load({}, obj["metadata"], str(error))
            with contextlib.suppress(BadInput, KeyError, TypeError):  # with no usable selector it reaches everything
                profile = self._load({"spec": {"selector": obj["spec"]["selector"]}}, obj["metadata"], str(error))
            log("warning", "profile skipped", profile=profile.source, cause=profile.problem)
            return profile

    def _load(self, obj: Json, metadata: Json, problem: str | None = None) -> Profile:
        name, namespace = (str(metadata.get(key, "")) for key in ("name", "namespace"))
        source = f"{KIND} {namespace}/{name}" if namespace else f"{KIND} {name}"
        spec = load(obj, source)
        selector = spec.selector or {}
        asked = [*selector.get("matchLabels", ()), *(each["key"] for each in selector.get("matchExpressions", ()))]
        return Profile(
            name=name,
            namespace="" if namespace == self.own_namespace else namespace,
            source=source,
            selector=selector,
            spec=spec,
            values=_LEAST_VALUES + json_text.count_values(msgspec.json.encode(obj.get("spec"))),
            tells_pods_apart=not JOB_CONTROLLERS_LABELS.isdisjoint(asked),
            problem=problem,
        )


def merge(profiles: frozenset[Profile]) -> merging.Merged:
    if (merged := _MERGES.get(profiles)) is None:
        merged = merging.merge({profile.source: profile.spec for profile in sorted(profiles, key=precedence)})
        _MERGES.put(profiles, merged)
    return merged


def precedence(profile: Profile) -> tuple[bool, int, str, str]:
    """The sort key that puts the winner first: a namespace's own profiles, then by priority, then by name."""
    return not profile.namespace, -(profile.spec.priority or 0), profile.name, profile.source
