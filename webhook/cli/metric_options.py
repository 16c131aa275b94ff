"""What the options of `collect` and `scan` share. It imports little, since the collector's image loads it."""

import click

from webhook.errors import BadInput


class OnePerLine(click.types.StringParamType):
    """A repeatable option whose variable holds one value per line. Click would split it at spaces too."""

    envvar_list_splitter = "\n"


def metric_names(text: str) -> tuple[str, ...]:
    """Return the names in the value of --metrics. Raise BadInput if there are none."""
    if not (names := tuple(name.strip() for name in text.split(",") if name.strip())):
        raise BadInput("--metrics names no metric; write, for example, --metrics=accuracy,loss")
    return names
