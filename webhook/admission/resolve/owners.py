"""The chain of objects that own a workload."""

from msgspec import Struct

from webhook.admission.resolve.cluster import Ref
from webhook.admission.resolve.context import Request
from webhook.admission.trial import KueueOwner
from webhook.contract import katib, neighbours
from webhook.kube import Json, Snapshot, shape
from webhook.kube.workloads import ANY_OBJECT, JOB_SIZE, METADATA, Workload
from webhook.kube.workloads import metadata as metadata_of

MAX_DEPTH = 8
_MAX_READS = 32  # an object may name any number of owners, and each of those again
_JOB_SHAPE = shape.Shape({"metadata": METADATA, "spec": JOB_SIZE})


class Owners(Struct):
    job: Json | None  # the Job that the workload is, or that made it
    kinds: set[object]  # of all the controllers above the workload's pods
    chain: list[tuple[Ref, Json | None]] = []  # controllers, nearest first; None if unread
    # CronJobs and their like hand their keys down, but not their names: each run is a trial of its own.
    schedules: list[tuple[Ref, Json | None]] = []
    katib_trial: tuple[Ref, Snapshot] | None = None
    warnings: list[str] = []
    reads: int = 0

    @classmethod
    def from_workload(cls, workload: Workload) -> "Owners":
        """What the workload shows of its owners, before any of them is read."""
        return cls(workload.job, set(workload.controller_kinds))

    def metadata_blocks(self) -> list[tuple[str, Json]]:
        """The metadata of each owner that may hand our keys down, with its place. A Katib Trial hands down none."""
        return [
            (f"{ref}: metadata", owner["metadata"])
            for ref, owner in self.chain + self.schedules
            if owner and ref.kind != "Trial" and ("labels" in owner["metadata"] or "annotations" in owner["metadata"])
        ]

    def kueue_owner(self, workload: Workload) -> KueueOwner | None:
        """The object above the workload that Kueue admits as a whole. If none is queued, the topmost that could be."""
        above = [(ref.kind, ref.name, owner or {}) for ref, owner in self.chain]
        if workload.is_nested:
            above.append((workload.root.get("kind", ""), metadata_of(workload.root).get("name", ""), workload.root))
        found = None
        for kind, name, owner in above:
            if kind in neighbours.QUEUED_WHOLE:
                labels = metadata_of(owner).get("labels", ())
                is_queued = neighbours.QUEUE_LABEL in labels or neighbours.PREBUILT_LABEL in labels
                found = KueueOwner(f"the {kind} {name}", is_queued)
                if is_queued:
                    break
        return found


async def follow(workload: Workload, request: Request) -> Owners:
    """Reads the owners that the workload names, and their owners in turn."""
    owners, metadata = Owners.from_workload(workload), metadata_of(workload.root)
    if "ownerReferences" in metadata:
        await _read_owners(metadata, request, owners, depth=1, on_chain=True)
    if workload.is_pod and owners.chain:
        ref, nearest = owners.chain[0]
        owners.job = nearest if (ref.api_version, ref.kind) == ("batch/v1", "Job") else None
    return owners


async def _read_owners(metadata: Json, request: Request, owners: Owners, depth: int, on_chain: bool) -> None:
    """Adds the owners in `metadata` to `owners`, recursively.

    Only each object's controller joins the chain, but every owner is searched for a Katib Trial.
    """
    references = metadata.get("ownerReferences", ())
    if len(references) > 1:
        references = sorted(references, key=lambda reference: not reference.get("controller"))
    for position, reference in enumerate(references):
        ref = Ref(
            reference["apiVersion"], reference["kind"], request.namespace, reference["name"], reference.get("uid")
        )
        if owners.katib_trial:
            return
        if depth > MAX_DEPTH or owners.reads == _MAX_READS:
            owners.warnings.append(f"owners are followed only {MAX_DEPTH} deep, so not to {ref}")
            return
        owners.reads += 1
        owner, was_allowed = await request.read(ref)
        if owner is not None and not request.context.cluster.is_live:
            (_JOB_SHAPE if ref.kind == "Job" else ANY_OBJECT).check(owner, f"{ref}: ")
        if ref.kind in neighbours.SCHEDULES:
            owners.schedules.append((ref, owner))
            continue
        if is_link := on_chain and position == 0:
            owners.chain.append((ref, owner))
            owners.kinds.add(ref.kind)
        if owner is None:
            fix = "trialhook may not read it; grant `get` on its kind to the owners' role"
            cause = f"it {request.not_found}" if was_allowed else fix
            owners.warnings.append(f"the owner chain ends at {ref}, so a Katib Trial behind it is not seen: {cause}")
        elif (ref.api_version, ref.kind) == (katib.API_VERSION, "Trial"):
            owners.katib_trial = ref, owner
        else:
            await _read_owners(owner["metadata"], request, owners, depth + 1, is_link)
