"""The failures that we explain to someone. Each message names the field or object, the cause and the fix."""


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
