"""Reads the owners above a trial, up to the topmost one whose status we know."""

from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import Kind
from webhook.outcomes.status import objects, owners
from webhook.outcomes.status.model import Owner
from webhook.outcomes.status.runs import TrialRun

_MOST_LEVELS = 4


async def read_owner(api: Api, run: TrialRun) -> Owner | None:
    """None if the run has no such owner. Raises ApiError, unless an owner is only gone or may not be read."""
    reference, found = owners.first_above(run), None
    for _ in range(_MOST_LEVELS):
        if reference is None:
            break
        kind = owners.kind_of(reference)
        path = Kind(reference.api_version, reference.kind, kind.plural).path(run.key.namespace, reference.name)
        try:
            obj = await api.get(path)
        except ApiError as error:
            if error.status not in (400, 403):
                raise
            return Owner(reference, None, is_forbidden=True) if error.status == 403 and kind.verdict else found
        if obj is None or objects.uid(obj) != reference.uid:
            # An owner in between, such as a RayCluster, may go before the one that was stored.
            stored = run.stored and run.stored.owner
            if found or not stored or stored == reference:
                return found or (Owner(reference, None) if kind.verdict else None)
            reference = stored
            continue
        found, reference = Owner(reference, obj) if kind.verdict else found, owners.above(obj)
    return found
