"""How large a workload and its profiles may be, so that no admission holds up the other tenants.

Work is refused before it is done. benchmarks/corners.py tries each limit, and docs/performance.md has the main ones.
"""

from webhook.errors import Denial

# A value is a string, a number, a map or a list in JSON. A variable takes three.
WORKLOAD_VALUES = 20_000
CONTAINERS = 128
LABELS = 1024
CONTAINER_NAME = 63
RESOURCES = 64  # kinds of them, in a container or among a trial's profiles
PULL_SECRETS = 32  # that are tried in an image look-up
BORROWED_BYTES = 64 * 1024  # of the trainer's variables, by a collector
PATCH_BYTES = 1536 * 1024  # the most that the API server stores in one object
PLACEMENT_BYTES = 1024 * 1024  # node affinity terms, times the labels that each is held against
WAITING_VALUES = 250_000  # in one namespace's admissions that wait for a registry

PROFILE_BYTES = 512 * 1024
PROFILE_VALUES = 30_000
NAMESPACE_PROFILES = 1000
NAMESPACE_PROFILE_BYTES = 2 * 1024 * 1024
APPLIED_PROFILES = 500
SELECTION_ROUNDS = 4  # a profile's labels may bring in another, and that one's a third
MERGED_ENTRIES = 5000  # variables, labels, mounts, words and so on, once a trial's profiles are merged
MERGED_LABELS = 512
MACRO_BYTES = 1024 * 1024  # that macros may bring into one trial
REPORTING_PROFILES = 8
REPORTING_VALUES = 20_000  # of the workload and its profiles, summed over those that report


def require(amount: int, limit: int, what: str, fix: str) -> None:
    """Denies the workload if `amount` is over the `limit`."""
    if amount > limit:
        raise Denial("too_large", f"{what}: {amount:,} is over trialhook's limit of {limit:,}; {fix}")
