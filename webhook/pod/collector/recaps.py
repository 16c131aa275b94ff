"""How one statement's report may relate to another statement: as a copy of its value, or as its closing line."""

from webhook.pod.collector.readers.naming import has_phase
from webhook.pod.collector.readers.wording import is_bare
from webhook.pod.collector.reports import BRACKETED, Notation
from webhook.pod.collector.statements import Statement

_MOST_LENT = 2


def may_copy(statement: Statement, original: Statement, value: float) -> bool:
    """Whether the value may be a recap of the original's. Another phase, rank or fold has values of its own."""
    if original.is_copy or original.notation < Notation.SPACED or not _owners(statement) <= _owners(original):
        return False
    return (statement.variant == original.variant or not has_phase(statement.variant)) and original.has_printed(value)


def _owners(statement: Statement) -> set[str]:
    """The words such as rank2 that say whose values the statement prints."""
    return {word for word in statement.wording.split() if word[-1].isdigit() or word == BRACKETED}


def host_of(statement: Statement, others: list[Statement]) -> Statement | None:
    """The statement whose series a closing line such as `final val_loss 0.3` continues.

    That line says nothing but the name, so the name must have a phase, unless the series has barely begun.
    """
    alike = [each for each in others if (each.variant, each.notation) == (statement.variant, statement.notation)]
    if len(alike) != 1 or statement.is_copy or not statement.lent == statement.count < _MOST_LENT:
        return None
    [host] = alike
    is_beyond_doubt = has_phase(host.full_name) or host.count - host.borrowed <= 2
    is_plain = len(host.series) == 1 and not host.series[0].current_pass and not host.lent
    return host if is_beyond_doubt and is_plain and is_bare(statement.wording, statement.full_name) else None


def end_loans(statements: list[Statement]) -> None:
    """Takes back what was lent, since it came from no closing line after all."""
    for each in statements:
        each.series[0].take_back(each.borrowed)
        each.borrowed = each.lent = 0
