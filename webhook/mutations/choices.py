"""A name that has a default and an allow-list: the service account, or the priority class."""

from collections.abc import Generator

from webhook.errors import Denial
from webhook.mutations.notes import WRITTEN, Note, left_out, left_out_loudly
from webhook.trial import Setting, Settings, Trial


def choose(
    kind: str, field: str, written: str | None, rules: Settings, trial: Trial
) -> Generator[Note, None, Setting | None]:
    """Deny a written name that is not allowed; return the default if it should be set."""
    default, allowed = rules.get("default"), rules.get("allowed")
    if written:
        if allowed and written not in allowed.value:
            fix = f"use one of: {', '.join(allowed.value)}" if allowed.value else "leave it unset"
            raise Denial("not_allowed", f"{field}: {written[:253]!r} is not allowed by {allowed.source}; {fix}")
        if default and default.value != written:
            yield left_out(field, WRITTEN, default.source)
    elif default and allowed and default.value not in allowed.value:
        yield from left_out_loudly(field, f"{default.value} is not allowed by {allowed.source}", default.source)
    elif default and (kind, default.value) in trial.surroundings.missing:
        yield from left_out_loudly(field, f"the {kind} {default.value} does not exist; create it", default.source)
    else:
        return default
    return None
