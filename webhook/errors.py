"""The failures that we explain to someone. Each message names the field or object, the cause and the fix."""

from collections.abc import Iterable, Sequence


class Failure(Exception):
    """A command could not do its work."""

    exit_code = 1


class BadInput(Failure):
    """A file, a flag or a request body is not what it should be."""

    exit_code = 2


class Denial(Failure):
    """A workload that we refuse. `reason` is a Prometheus label: a constant, never the user's text."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Overloaded(Failure):
    """Too much work is under way; the API server is told to try again."""


def printable(text: str) -> str:
    """`text` on one line and without terminal escapes, for a message that quotes what a user wrote."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def shortened(text: str, longest: int) -> str:
    """`text`, with its middle cut out if it is too long, since paths mostly differ at the end."""
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"


def first_few(names: Sequence[object], most: int) -> str:
    """Such as "a, b and 3 more"."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt `word`: " (did you mean x?)", or nothing if none is near."""
    import difflib  # imported late, to keep it out of every command's start-up

    spellings = {each.lower(): each for each in known}
    nearest = difflib.get_close_matches(word[:256].lower(), spellings, n=1)
    return f" (did you mean {spellings[nearest[0]]}?)" if nearest else ""
