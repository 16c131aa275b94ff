"""`trialhook install`."""

import asyncio
import dataclasses
import ssl
from pathlib import Path

import click

from webhook.admission.certificates import issuing
from webhook.admission.registry import load_settings, reference
from webhook.admission.registry.faults import LookupFault
from webhook.cli import terminal
from webhook.errors import BadInput
from webhook.kube import documents, durations
from webhook.kube.client.api import connect
from webhook.operations import manifests
from webhook.operations.install import direct, installed, sequence

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MAX_FILE_BYTES = 300_000  # three of them fit into one ConfigMap


@click.command("install")
@click.option("--image", required=True, metavar="IMAGE", help="trialhook's image, for the webhook and the controller.")
@click.option(
    "--collector-image", metavar="IMAGE", help="The small image that each trial's node pulls.  [default: --image]"
)
@terminal.home_option
@terminal.cluster_options
@click.option("--dry-run", is_flag=True, help="Print the YAML for only the options given; needs no cluster.")
@click.option("--replace-katib", is_flag=True, help="Take Katib's pod injector out; uninstall puts it back.")
@click.option("--no-katib", is_flag=True, help="Leave the namespaces with Katib's label to Katib.")
@click.option("--no-jobs", is_flag=True, help="Mutate only Pods, never the Jobs that make them.")
@click.option("--no-opt-out", is_flag=True, help='Ignore the opt-out label trialhook.dev/inject: "false".')
@click.option("--no-controller", is_flag=True, help="Leave the controller out; results then go with their Pods.")
@click.option(
    "--keep-for",
    metavar="DURATION",
    help="Delete an experiment this long after it ended, such as 720h.  [default: never]",
)
@click.option(
    "--keep-most",
    type=click.IntRange(1),
    help="Above this many results in a namespace, delete the oldest finished experiments.  [default: no limit]",
)
@click.option("--cluster-pull-secrets", is_flag=True, help="Let the webhook get Secrets in every namespace.")
@click.option("--registries", type=_FILE, help="The server's registry settings.")
@click.option("--registry-ca", type=_FILE, help="More CAs for the server to trust in registries (PEM).")
@click.option("--client-ca", type=_FILE, help="Take reviews only from a client that this CA vouches for (PEM).")
@click.option(
    "--unset",
    type=click.Choice(installed.OPTIONS),
    metavar="OPTION",
    multiple=True,
    help="Remove an installed option, such as keep-for; repeatable.",
)
@click.option(
    "--timeout", type=click.IntRange(1), default=180, show_default=True, help="Seconds to wait for the replicas."
)
def command(
    image: str,
    collector_image: str | None,
    keep_for: str | None,
    keep_most: int | None,
    home: str | None,
    kubeconfig: str | None,
    context: str | None,
    dry_run: bool,
    replace_katib: bool,
    registries: Path | None,
    registry_ca: Path | None,
    client_ca: Path | None,
    unset: tuple[str, ...],
    timeout: int,
    **switches: bool,
) -> None:
    """Put the webhook into a cluster, or upgrade it. Safe to run again; the installed options carry over."""
    terminal.announce_home(home, err=dry_run)
    if replace_katib and switches["no_katib"]:
        raise BadInput("--replace-katib and --no-katib contradict each other; pass one")
    for name in unset:
        if click.get_current_context().params[name.replace("-", "_")]:
            raise BadInput(f"--{name} and --unset {name} contradict each other; pass one")
    _check_image(image, "--image")
    if collector_image is not None:
        _check_image(collector_image, "--collector-image")
    options = manifests.InstallOptions(
        image=image,
        namespace=home or manifests.NAME,
        switches=frozenset(name.replace("_", "-") for name, is_on in switches.items() if is_on),
        controller_flags=_retention_flags(keep_for, keep_most),
        files=_read_files(registries, registry_ca, client_ca),
        collector_image=collector_image,
        replace_katib=replace_katib,
        timeout=timeout,
    )
    if dry_run:
        _print_manifests(options)
    else:
        asyncio.run(_install(options, unset, home, kubeconfig, context))


def _print_manifests(options: manifests.InstallOptions) -> None:
    click.echo(documents.write(manifests.render(options)), nl=False)
    if options.replace_katib:
        click.echo("warning: this YAML does not take Katib's injector out; only a real install does", err=True)


async def _install(
    options: manifests.InstallOptions,
    unset: tuple[str, ...],
    home: str | None,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    """Install in `home`, or if that is None, wherever trialhook runs already."""
    tally = terminal.LineCounter()
    async with connect(kubeconfig, context, terminal.announce_cluster) as api:
        namespace = home or await sequence.namespace_in_use(api) or manifests.NAME
        await direct.install(api, dataclasses.replace(options, namespace=namespace), unset, tally.show)
    actions = ("created", "changed", "deleted", "unchanged")
    counts = ", ".join(f"{tally[action]} {action}" for action in actions if tally[action])
    click.echo(f"trialhook is ready ({counts}). Next: trialhook enable NAMESPACE --annotated")


def _read_files(registries: Path | None, registry_ca: Path | None, client_ca: Path | None) -> dict[str, str]:
    """Return the text of each file that was given, by the name that it gets in the pod."""
    files = {
        "registries.yaml": registries and _read_registries(registries),
        "registry-ca.crt": registry_ca and _read_certificates(registry_ca, "--registry-ca"),
        "client-ca.crt": client_ca and _read_certificates(client_ca, "--client-ca"),
    }
    return {name: text for name, text in files.items() if text}


def _retention_flags(keep_for: str | None, keep_most: int | None) -> tuple[str, ...]:
    """Check --keep-for and --keep-most, and return them as arguments for the controller."""
    try:
        if keep_for is not None and durations.seconds(keep_for) <= 0:
            raise ValueError("it must be above zero, such as 720h")
    except ValueError as error:
        raise BadInput(f"--keep-for: {error}") from None
    return tuple(f"--{flag}={value}" for flag, value in (("keep-for", keep_for), ("keep-most", keep_most)) if value)


def _check_image(image: str, flag: str) -> None:
    try:
        reference.parse(image)
    except LookupFault as fault:
        raise BadInput(f"{flag} {image!r}: {fault.cause}") from None


def _read_registries(path: Path) -> str | None:
    """Return the registry settings as YAML, with the text of each CA in place of its path, which the pod lacks."""
    if not path.is_file():  # it is read twice, and a pipe would be empty the second time
        raise BadInput(f"--registries: {path} is no regular file; save the settings in one")
    settings = load_settings(str(path))
    if settings.providers and terminal.is_from_variable("registries"):  # the variable was set for `serve` or `preview`
        terminal.show("warning", f"TRIALHOOK_REGISTRIES is left out, since {path} has credentialProviders", err=True)
        return None
    if settings.providers:
        raise BadInput(
            f"--registries: {path} has credentialProviders, whose programs `install` cannot put into the pod; "
            "add them and this file to an image of your own, and set TRIALHOOK_REGISTRIES there"
        )
    parsed = [each for each in documents.parse(_read(path, "--registries"), str(path)) if each]
    for host, entry in ((parsed and parsed[0].get("registries")) or {}).items():
        if settings.host(host).ca:
            entry["ca"] = _only_certificates(settings.host(host).ca.encode())
    return documents.write(parsed)


def _read_certificates(path: Path, flag: str) -> str:
    text = _only_certificates(_read(path, flag))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError, TypeError):
        raise BadInput(f"{flag}: {path} holds no PEM certificate; give the CA's certificate") from None
    return text


def _only_certificates(pem: bytes) -> str:
    """Return only the certificates in a PEM file, since a private key beside them must not reach a ConfigMap."""
    return b"".join(issuing.split(pem)).decode(errors="replace")


def _read(path: Path, flag: str) -> bytes:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise BadInput(f"{flag}: {path} is larger than {_MAX_FILE_BYTES:,} bytes; leave out what is not needed")
    return data
