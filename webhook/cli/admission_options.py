"""The options that `serve` and `preview` share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import click

from webhook import __version__
from webhook.admission.resolve.profiles import KIND
from webhook.contract import keys
from webhook.errors import BadInput
from webhook.kube import documents
from webhook.kube.documents import Document

F = TypeVar("F", bound=Callable[..., object])

DEFAULT_IMAGE = f"trialhook:{__version__}"
DEFAULT_NAMESPACE = "trialhook"


def admission_options(function: F) -> F:
    """Add the parameters `registries`, `collector_image`, `image` and `profile_paths` to a command."""
    for option in (
        click.option("--registries", metavar="FILE", help="CAs, mirrors and allowances for image registries."),
        click.option(
            "--collector-image", help="The small image for the collector and the injected shell.  [default: --image]"
        ),
        click.option("--image", help=f"Our own image.  [default: {DEFAULT_IMAGE}]"),
        click.option(
            "--profile",
            "profile_paths",
            type=click.Path(),
            metavar="FILE",
            multiple=True,
            help="A file or folder of TrialProfiles; repeatable.",
        ),
    ):
        function = option(function)
    return function


def profiles_among(found: Iterable[Document]) -> list[Document]:
    """Return the profiles among some documents."""
    # Any kind in our API group counts, so that a misspelt kind is reported and not silently ignored.
    return [each for each in found if each.body["kind"] == KIND or each.body["apiVersion"].startswith(keys.PREFIX)]


def read_profiles(paths: Iterable[str]) -> list[Document]:
    """Return the profiles in the files and folders given as --profile. Raise BadInput if one holds none."""
    profiles = []
    for path in paths:
        if not (found := profiles_among(documents.read([path]))):
            raise BadInput(f"{path}: --profile found no object of kind {KIND} there; check the path and the kind")
        profiles += found
    return profiles
