"""`make demo`: a Job and a Pod become trials and run, with no cluster, no Docker and no root."""

import difflib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import jsonpatch
import kubelet
import registry
import server
import yaml
from server import Json

HERE = Path(__file__).parent
NAMESPACE = "research"

sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for terminals that know only ASCII


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, registry.serve() as address:
        settings = Path(scratch, "registries.json")
        settings.write_text(registry.settings(address))
        flag = f"--registries={settings}"
        with server.serve(flag) as webhook:
            heading("A webhook and a registry")
            click.echo(f"`trialhook serve` is at https://127.0.0.1:{webhook.port}, with a certificate of its own.")
            click.echo(f"A registry at {address} holds the config of {registry.IMAGE}:")
            click.secho(f"  {as_yaml(registry.COMMAND, flow=True).strip()}", fg="cyan")

            heading("A Job with one annotation and no command becomes a trial")
            job = admit(webhook, "job.yaml")
            heading("Why: trialhook preview job.yaml --explain")
            explain("job.yaml", flag)
            heading("So does a Pod, whose arguments a shell would mangle")
            pod = admit(webhook, "pod.yaml", brief=True)

        results = {}
        for workload, its_pod in (job, job["spec"]["template"]), (pod, pod):
            name = workload["metadata"]["name"]
            heading(f"Running the {workload['kind']}'s wrapped command and its collector, as local processes")
            results[name] = kubelet.run(its_pod, NAMESPACE, Path(scratch, name))

    heading("The metrics, from each collector's termination message")
    click.echo(table(results))
    click.echo("\nNext: .venv/bin/trialhook preview YOUR-JOB.yaml -o diff --explain")
    sys.exit(max(exit_code for exit_code, _ in results.values()))


def heading(text: str) -> None:
    click.secho(f"\n── {text} ".ljust(min(shutil.get_terminal_size().columns, 100), "─"), bold=True)


def admit(webhook: server.Server, file: str, brief: bool = False) -> Json:
    written = yaml.safe_load((HERE / file).read_text())
    started = time.monotonic()
    patch = webhook.mutate(written, NAMESPACE)
    click.echo(f"POST /mutate: a patch of {len(patch)} operations, in {(time.monotonic() - started) * 1000:.0f} ms\n")
    trial: Json = jsonpatch.apply_patch(written, patch)
    print_diff(written, trial, folded={"env", "securityContext", "initContainers"} if brief else set())
    again = webhook.mutate(trial, NAMESPACE)
    click.echo(f"\nThe result, sent again: a patch of {len(again)} operations")
    return trial


def print_diff(before: Json, after: Json, folded: set[str]) -> None:
    old, new = (as_yaml(shortened(each, folded)).splitlines() for each in (before, after))
    for line in list(difflib.unified_diff(old, new, n=len(new)))[3:]:
        click.secho(f"{line[0]} {line[1:]}", fg={"+": "green", "-": "red"}.get(line[0]))


def shortened(value: object, folded: set[str]) -> object:
    """For the screen: field refs on one line; long text, and the keys named in `folded`, left out."""
    if isinstance(value, dict) and "valueFrom" in value:
        return f"{value['name']} ← {value['valueFrom']['fieldRef']['fieldPath']}"
    if isinstance(value, dict):
        return {
            key: "(much as in the Job)" if key in folded else shortened(each, folded) for key, each in value.items()
        }
    if isinstance(value, list):
        return [shortened(each, folded) for each in value]
    if isinstance(value, str) and "\n" in value:
        return "(the wrapper script)"
    return f"{value[:24]}…" if isinstance(value, str) and len(value) > 100 else value


class _Dumper(yaml.SafeDumper):
    """Puts command lines, and other small nested values, on one line."""

    def represent_data(self, data: object) -> yaml.Node:
        node = super().represent_data(data)
        if isinstance(node, yaml.CollectionNode) and isinstance(data, dict | list):
            is_words = isinstance(data, list) and all(isinstance(each, str) and "←" not in each for each in data)
            is_small = isinstance(data, dict) and not {"mountPath", "drop", "type", "cpu"}.isdisjoint(data)
            node.flow_style = node.flow_style or is_words or is_small
        return node


def as_yaml(value: object, flow: bool = False) -> str:
    return yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=85)


def explain(file: str, flag: str) -> None:
    command = [server.TRIALHOOK, "preview", file, "--explain", flag]
    shown = subprocess.run(command, cwd=HERE, env=server.ENVIRONMENT, capture_output=True, text=True)
    if shown.returncode:
        sys.exit(shown.stderr)
    for line in shown.stderr.splitlines():
        click.secho(line, dim=line.startswith("    "))


def table(results: dict[str, tuple[int, Json]]) -> str:
    rows = [["trial", "exit code", "metric", "last", "min", "max", "reports"]]
    for name, (exit_code, result) in results.items():
        for metric, series in result["metrics"].items():
            rows.append([name, str(exit_code), metric, *(str(series[key]) for key in ("last", "min", "max", "count"))])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


if __name__ == "__main__":
    main()
