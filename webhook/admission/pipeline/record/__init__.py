"""The annotation trialhook.dev/original: our record of what we did to a workload. Only this class reads or writes it.

    {"v": 1, "pod": {...}, "job": {...}, "derived": "0a1b2c3d4e =5f6a7b8c9d", "containers": "train"}

pod, job     the fields that we changed, so that a manifest can be applied again (touched.py)
derived      a fingerprint of each value that we wrote, so that a copy can be derived afresh (fingerprints.py)
containers   the names of the pod's containers, so that those which are added later can be told apart

A stored record may lack the last two.
"""

import msgspec

from webhook.admission.mutations.notes import Notes, changed
from webhook.admission.pipeline.record import fingerprints, touched
from webhook.contract import keys
from webhook.contract.profile.settings import BUILT_IN
from webhook.kube import Json, json_text
from webhook.kube.workloads import Workload, annotate_if_room, metadata

_VERSION = 1


class Record(msgspec.Struct, frozen=True):
    touched: Json  # the trees under "pod" and "job"
    fingerprints: set[str]
    containers: list[str] | None

    @classmethod
    def of(cls, workload: Workload) -> "Record | None":
        """The record on a workload. Anyone can write the annotation, so text that is not ours counts as none."""
        text = metadata(workload.pod).get("annotations", {}).get(keys.ORIGINAL)
        try:
            found = text and json_text.decode(text.encode())
        except ValueError:
            return None
        if not isinstance(found, dict) or found.get("v") != _VERSION:
            return None
        trees = {part: found[part] for part in ("pod", "job") if isinstance(found.get(part), dict)}
        derived, containers = found.get("derived"), found.get("containers")
        if isinstance(derived, str) and isinstance(containers, str):
            return cls(trees, set(derived.split()), containers.split())
        return cls(trees, set(), None)

    @classmethod
    def of_changes(cls, written: Workload, mutated: Workload, earlier: "Record | None") -> "Record":
        """The record of one pass, which adds to that of an `earlier` pass over the same object."""
        values = fingerprints.of_additions(written, mutated) | (earlier._values if earlier else set())
        return cls._new(written, mutated, values, earlier)

    @classmethod
    def of_copy(
        cls, written: Workload, bare: Workload, mutated: Workload, kept: set[str], earlier: "Record | None"
    ) -> "Record":
        """The record of a copy, which came as `written`. `bare` and `kept` are what `undo` returned for it."""
        return cls._new(written, mutated, fingerprints.of_additions(bare, mutated) | kept, earlier)

    @classmethod
    def _new(cls, written: Workload, mutated: Workload, values: set[str], earlier: "Record | None") -> "Record":
        trees = touched.trees(written, mutated, earlier.touched if earlier else {})
        containers = [container["name"] for _, container in mutated.containers()]
        if mutated.is_nested:  # what a controller makes of its template is no copy, so it is never derived again
            return cls(trees, set(), containers)
        whole = {fingerprints.of_identity(mutated), fingerprints.of_inputs(mutated, containers)}
        return cls(trees, values | whole, containers)

    def write(self, workload: Workload) -> Notes:
        """Puts the record on the workload, unless its annotations have no room for it."""
        derived, containers = " ".join(sorted(self.fingerprints)), " ".join(self.containers or ())
        if containers.split() != self.containers:  # a name has a space, for which Kubernetes will refuse the workload
            return
        fields = {"v": _VERSION, **self.touched, "derived": derived, "containers": containers}
        if annotate_if_room(workload.pod, keys.ORIGINAL, msgspec.json.encode(fields).decode()):
            yield changed("lets the same manifest be applied again", BUILT_IN)

    @staticmethod
    def remove(workload: Workload) -> None:
        del workload.pod["metadata"]["annotations"][keys.ORIGINAL]

    def containers_of(self, pod: Workload) -> frozenset[str]:
        """The names of the containers that a Job's Pod has from its template."""
        if self.containers is not None:
            return frozenset(self.containers)
        # A record without the names: the template's containers are those that we hardened, if we hardened any.
        is_hardened = any("securityContext" in each for each in pod.spec["containers"])
        return frozenset(each["name"] for _, each in pod.containers() if "securityContext" in each or not is_hardened)

    def restore(self, update: Workload, stored: Workload) -> None:
        """Gives `update` the stored value of each field that it sets back to its original, and this record."""
        if self.touched:
            touched.restore(update, stored, self.touched)
            text = stored.pod["metadata"]["annotations"][keys.ORIGINAL]
            update.pod.setdefault("metadata", {}).setdefault("annotations", {})[keys.ORIGINAL] = text

    def is_of_same_object(self, workload: Workload) -> bool:
        """Whether the record was written for this very object, by `preview` or earlier in this admission."""
        if "generation" in metadata(workload.root):  # only an object that was read back from the cluster has one
            return False
        identities = {fingerprints.of_identity(workload), fingerprints.of_identity(workload, with_namespace=False)}
        return not identities.isdisjoint(self.fingerprints)

    def has_same_inputs(self, workload: Workload) -> bool:
        """Whether the fields that we derive values from are as they were when the record was written."""
        return fingerprints.of_inputs(workload, self.containers or []) in self.fingerprints

    def has_all_values_of(self, other: "Record") -> bool:
        return other._values <= self._values

    def undo(self, workload: Workload) -> tuple[Workload, set[str]]:
        """Returns a copy of the workload without the values that we wrote, and the fingerprints of any that stay."""
        return fingerprints.without(workload, self.fingerprints, self.containers or [])

    @property
    def _values(self) -> set[str]:
        return {each for each in self.fingerprints if not each.startswith(fingerprints.OF_WHOLE_WORKLOAD)}
