"""What resolving works with: the things that outlive an admission, and those that belong to one."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct

from webhook.admission.katib import config as katib_config
from webhook.admission.registry import Registry
from webhook.admission.resolve.cluster import Cluster, Forbidden, Ref
from webhook.admission.resolve.profiles import Profiles
from webhook.kube import Snapshot


@dataclass(frozen=True, slots=True)
class Context:
    """All that differs between `serve` and `preview`."""

    cluster: Cluster
    registry: Registry
    profiles: Profiles
    own_image: str
    allows_opt_out: bool = True
    mutates_jobs: bool = True
    holds_pods: bool = False  # whether a controller is there to release them
    katib: katib_config.Installation = field(default_factory=katib_config.installation)
    waiting: Counter[str] = field(default_factory=Counter)  # the values of admissions at a registry, by namespace


class Request(Struct, frozen=True):
    context: Context
    namespace: str
    user: str
    deadline: float  # on time.monotonic()
    katib_only: bool = False
    values: int = 0  # in the workload's JSON: a measure of what it costs to work on

    async def read(self, ref: Ref) -> tuple[Snapshot | None, bool]:
        """The object if there is one to be had, and whether we were allowed to look."""
        try:
            return await self.context.cluster.get(ref, self.deadline), True
        except Forbidden:
            return None, False

    @property
    def not_found(self) -> str:
        return "does not exist" if self.context.cluster.is_live else "is not in the input"
