"""Prometheus metrics. Every label's values are constants of ours, so no user can make one grow."""

import functools
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from webhook.admission.resolve.cluster.watch import Watch
from webhook.admission.resolve.context import Context
from webhook.admission.server.tls import Certificate

disable_created_metrics()

_ADMISSIONS = Counter(
    "trialhook_admissions", "Admissions, by outcome and reason.", ("outcome", "reason"), registry=None
)
_DURATION = Histogram(
    "trialhook_admission_duration_seconds",
    "Time from a review's arrival to its reply.",
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    registry=None,
)
REPORTED = Counter("trialhook_reported_changes", "Changes that profiles in report mode would have made.", registry=None)

_counter = functools.cache(_ADMISSIONS.labels)


def count(outcome: str, reason: str, seconds: float) -> None:
    """Records one admission and how long it took."""
    _counter(outcome, reason).inc()
    _DURATION.observe(seconds)


class _StateCollector(Collector):
    """The metrics that are read from the registry client, the watches and the certificate at each scrape."""

    def __init__(self, context: Context, watches: Sequence[Watch], certificate: Certificate) -> None:
        self._context, self._watches, self._certificate = context, watches, certificate

    def collect(self) -> Iterator[Metric]:
        registry = self._context.registry
        lookups = CounterMetricFamily("trialhook_registry_lookups", "Image look-ups, by result.", labels=["result"])
        for result, total in {"hit": 0, "failed": 0, **registry.lookups}.items():
            lookups.add_metric([result], total)
        yield lookups
        yield CounterMetricFamily("trialhook_registry_requests", "Requests sent to registries.", registry.requests)
        staleness = GaugeMetricFamily(
            "trialhook_watch_staleness_seconds", "How long a watch has been broken.", labels=["resource"]
        )
        for watch in self._watches:
            staleness.add_metric([watch.kind.plural], watch.staleness)
        yield staleness
        yield GaugeMetricFamily(
            "trialhook_invalid_profiles", "Profiles that are skipped.", self._context.profiles.invalid
        )
        if (expires := self._certificate.expires) is not None:
            yield GaugeMetricFamily(
                "trialhook_certificate_expiry_timestamp_seconds", "When the serving certificate expires.", expires
            )


def create_registry(context: Context, watches: Sequence[Watch], certificate: Certificate) -> CollectorRegistry:
    """Everything that /metrics shows."""
    registry = CollectorRegistry()
    for collector in (
        _ADMISSIONS,
        _DURATION,
        REPORTED,
        ProcessCollector(registry=None),
        _StateCollector(context, watches, certificate),
    ):
        registry.register(collector)
    # These start at zero, or an alert on their increase would miss the first event.
    for labels in (("mutated", "trial"), ("error", "internal"), ("shed", "too_many"), ("shed", "look_ups")):
        _counter(*labels)
    return registry
