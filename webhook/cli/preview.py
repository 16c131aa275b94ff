"""trialhook preview"""

import asyncio
import sys
import time

import click
import msgspec

from webhook.admission import pipeline
from webhook.admission.pipeline import Admission
from webhook.admission.registry import Registry, load_settings
from webhook.admission.resolve.cluster.files import FileCluster
from webhook.admission.resolve.context import Context, Request
from webhook.admission.resolve.profiles import Profiles
from webhook.cli import rendering
from webhook.cli.admission_options import (
    DEFAULT_IMAGE,
    DEFAULT_NAMESPACE,
    admission_options,
    profiles_among,
    read_profiles,
)
from webhook.contract import katib
from webhook.errors import BadInput, Denial, printable
from webhook.kube import Json, documents, json_text, workloads
from webhook.kube.documents import Document

_LOOK_UP_SECONDS = 10
_USER = "preview"  # for ${user}; the cluster's name for whoever applies the file is not known here


@click.command("preview")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "-o",
    "--output",
    type=click.Choice(list(rendering.OUTPUTS)),
    default="yaml",
    show_default=True,
    help="The objects, or their changes.",
)
@click.option("--explain", is_flag=True, help="List each change with its reason and source, on stderr.")
@click.option("-n", "--namespace", default="default", show_default=True, help="For objects that name none.")
@admission_options
def command(
    files: tuple[str, ...],
    output: str,
    explain: bool,
    namespace: str,
    profile_paths: tuple[str, ...],
    image: str | None,
    collector_image: str | None,
    registries: str | None,
) -> None:
    """Print the objects in some files or folders (- is stdin) with their workloads turned into trials.

    The other objects play the cluster: profiles, Katib's Trials, owners, service accounts and pull secrets.
    Exits with 1 if a workload is denied, and 2 on bad input.
    """
    inputs = documents.read(files)
    if not inputs:
        raise BadInput(f"{', '.join(files)}: there is no Kubernetes object in the input; pass a manifest")
    context = Context(
        cluster=FileCluster((each.body for each in inputs), namespace),
        registry=Registry(load_settings(registries), as_user=True),
        profiles=Profiles(DEFAULT_NAMESPACE, read_profiles(profile_paths) + profiles_among(inputs)),
        own_image=collector_image or image or DEFAULT_IMAGE,
    )
    results = asyncio.run(_admit_all(inputs, context, namespace, explain))

    changes = []
    for document, result in zip(inputs, results, strict=True):
        _print_notices(document, result)
        if isinstance(result, Admission):
            changes.append((document.body, result.patch))
    if not (collector_image or image) and any(f"'{DEFAULT_IMAGE}'" in repr(patch) for _, patch in changes):
        fix = "before you apply this output, pass --image with an image that your nodes can pull"
        _print_notice("warning", "yellow", f"the collector's image is the placeholder {DEFAULT_IMAGE}; {fix}")
    if len(changes) < len(inputs):
        sys.exit(Denial.exit_code)  # and print nothing, so that a pipe into kubectl applies all or none
    click.echo(rendering.OUTPUTS[output](changes), nl=False, color=rendering.wants_colour())


async def _admit_all(
    inputs: list[Document], context: Context, namespace: str, explains: bool
) -> list[Admission | Denial]:
    try:
        return [await _admit(document.body, context, namespace, explains) for document in inputs]
    finally:
        await context.registry.close()


async def _admit(obj: Json, context: Context, namespace: str, explains: bool) -> Admission | Denial:
    if obj["apiVersion"] == katib.API_VERSION and obj["kind"] in ("Experiment", "Trial"):
        return Admission()  # what Katib makes from their templates is admitted by itself
    metadata = obj.get("metadata")
    namespace = str((isinstance(metadata, dict) and metadata.get("namespace")) or namespace)
    values = json_text.count_values(msgspec.json.encode(obj))
    request = Request(context, namespace, _USER, time.monotonic() + _LOOK_UP_SECONDS, values=values)
    try:
        outcome = await pipeline.admit(obj, workloads.kind_of(obj), request, explains=explains)
    except Denial as denial:
        return denial
    if obj["kind"] == "CronJob" and outcome.patch and outcome.trial:
        outcome.warnings.append(
            "applied like this, all its runs share one trial name; the webhook names each run apart"
        )
    return outcome


def _print_notices(document: Document, result: Admission | Denial) -> None:
    """Prints an object's denial, or its warnings and its explanation."""
    title = rendering.title(document.body)
    if isinstance(result, Denial):
        _print_notice("denied", "red", f"{title} ({document.origin}): {result}")
        return
    for warning in dict.fromkeys(result.warnings):
        _print_notice("warning", "yellow", f"{title}: {warning}")
    if result.explanation is not None and (result.explanation or result.trial):
        click.echo(rendering.explanation(title, result.explanation), err=True)


def _print_notice(kind: str, colour: str, text: str) -> None:
    click.echo(
        f"{click.style(kind + ':', fg=colour, bold=True)} {printable(text)}", err=True, color=rendering.wants_colour()
    )
