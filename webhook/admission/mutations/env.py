"""What the trainer is told: who it is, what it has, and where its services are."""

import itertools
import math
from collections.abc import Container, Generator, Iterator

from webhook.admission.mutations.notes import WRITTEN, Note, Notes, changed, left_out, left_out_loudly, warning
from webhook.admission.trial import OWN_NAME, Trial
from webhook.contract import collector, katib, keys, neighbours
from webhook.contract.profile.model import S3, Wandb
from webhook.contract.profile.settings import BUILT_IN, Settings
from webhook.kube import Json, names
from webhook.kube.budgets import amount
from webhook.kube.expansion import literal, references
from webhook.kube.workloads import Workload

_Group = tuple[str, str, list[Json]]  # why, source, entries
_API_KEY = "WANDB_API_KEY"
_UNBUFFERED = "PYTHONUNBUFFERED"


def mutate(workload: Workload, trial: Trial) -> Notes:
    path, container = workload.container(trial.container.value)
    env = container.setdefault("env", [])
    present = {entry["name"]: entry for entry in env}
    groups = _built_in_groups(trial)
    if trial.profiles:
        groups += yield from _profiles_groups(workload, path, container, trial)
    yield from _add_variables(path, env, present, groups, trial.points.variables)
    if (wandb := trial.defaults.wandb) and wandb.value.api_key_secret and _API_KEY not in present:
        why = "with its macros filled in, apiKeySecret is not a valid name and key of a Secret"
        yield from left_out_loudly(f"{path}.env[{_API_KEY}]", why, wandb.source)
    if trial.defaults.env_from:
        yield from _add_sources(container, trial.defaults.env_from)
    if trial.defaults.env:
        yield from _warn_of_self_references(path, present, trial.defaults.env)


def _add_variables(
    path: str, env: list[Json], present: dict[str, Json], groups: list[_Group], swept: Container[str]
) -> Notes:
    """Adds the groups to `env` and `present`. They go before the user's, which can refer only to earlier entries."""
    position = 0
    for why, source, entries in groups:
        start = len(env)
        for entry in entries:
            if entry["name"] in swept:
                yield left_out(f"{path}.env[{entry['name']}]", "the sweep sets it", source)
            elif (written := present.get(entry["name"])) is None:
                present[entry["name"]] = entry
                env.insert(position, entry)
                position += 1
            elif _comparable_value(written) != _comparable_value(entry):
                yield left_out(f"{path}.env[{entry['name']}]", WRITTEN, source)
            elif position < len(env) and env[position] is written:
                position += 1  # ours, from an earlier pass
        if len(env) > start:
            yield changed(why, source)


def _warn_of_self_references(path: str, present: dict[str, Json], wanted: Settings[Json]) -> Notes:
    """Warns of each default such as PATH=$(PATH):/tools that was just added."""
    for name, (entry, source) in wanted.items():
        if "$(" in entry.get("value", "") and present.get(name) is entry and name in references(entry["value"]):
            yield warning(
                f"{path}.env[{name}]: $({name}) in {source} stays as it is written unless envFrom sets it, since the"
                " kubelet does not see the image's ENV; write the whole value"
            )


def _add_sources(container: Json, wanted: Settings[Json]) -> Notes:
    """Adds the profiles' `envFrom` entries before the container's own, since a later entry overrides an earlier."""
    present = {_source_key(reference) for reference in container.get("envFrom", ())}
    position = 0
    for reference, source in wanted.values():
        if (key := _source_key(reference)) not in present:
            present.add(key)
            container.setdefault("envFrom", []).insert(position, reference)
            position += 1
            yield changed("a default source of variables", source)


def _comparable_value(entry: Json) -> object:
    source = entry.get("valueFrom")
    return source["fieldRef"].get("fieldPath") if source and "fieldRef" in source else source or entry.get("value", "")


def _source_key(reference: Json) -> tuple[str, ...]:
    return reference.get("prefix", ""), *(reference.get(kind, {}).get("name") for kind in ("secretRef", "configMapRef"))


def identity(trial: Trial) -> list[Json]:
    return [*_IDENTITY, _field(keys.RUN_ID_VARIABLE, trial.ids.run_field)]


def collector_identity(trial: Trial) -> list[Json]:
    is_one_of_several = trial.ids.rank_field != trial.ids.run_field
    return identity(trial) + ([_field(collector.RANK_ID, trial.ids.rank_field)] if is_one_of_several else [])


def _built_in_groups(trial: Trial) -> list[_Group]:
    """Returns the variables that no profile has to ask for, grouped by reason and source."""
    groups: list[_Group] = [("tells the trainer who it is", BUILT_IN, identity(trial))]
    if trial.katib:
        groups.append(("tells the trainer who it is", trial.katib.source, [_KATIB_TRIAL_NAME]))
    is_output_read = trial.collection and trial.collection.is_primary_pod and not trial.collection.options.path
    if is_output_read and _UNBUFFERED not in trial.defaults.env:
        groups.append(("so that each value is read as it is printed", BUILT_IN, [{"name": _UNBUFFERED, "value": "1"}]))
    return groups


def _profiles_groups(
    workload: Workload, path: str, container: Json, trial: Trial
) -> Generator[Note, None, list[_Group]]:
    """Returns the profiles' variables, grouped by reason and source, and yields a note for each that is outranked."""
    wanted = trial.defaults
    groups: list[_Group] = []
    blocks: list[_Group] = []
    if wanted.resource_env and wanted.resource_env.value:
        blocks.append(
            (
                "tells the trainer what it has",
                wanted.resource_env.source,
                _resources(container, path, workload.spec, trial),
            )
        )
    if wanted.wandb:
        blocks.append(("the wandb settings", wanted.wandb.source, [*_wandb(wanted.wandb.value, trial)]))
    if wanted.s3:
        blocks.append(("the s3 settings", wanted.s3.source, [*_s3(wanted.s3.value)]))
    explicit, order = dict(wanted.env), list(trial.profiles)
    for why, source, entries in blocks:
        for name in (entry["name"] for entry in entries):
            if name in explicit and order.index(source) < order.index(explicit[name].source):
                yield left_out(f"env[{name}]", f"{source} takes precedence", explicit.pop(name).source)
        groups.append((why, source, [entry for entry in entries if entry["name"] not in explicit]))
    for source, settings in itertools.groupby(explicit.values(), key=lambda setting: setting.source):
        groups.append(("a default variable", source, [entry for entry, _ in settings]))
    return groups


def _resources(container: Json, path: str, spec: Json, trial: Trial) -> list[Json]:
    own, budget = container.get("resources", {}), trial.surroundings.budget
    pod_level = spec.get("resources", {})
    amounts: Json = pod_level.get("requests", {}) | pod_level.get("limits", {})
    for name in {*own.get("requests", ()), *own.get("limits", ()), *budget.default_requests}:
        request, limit = budget.filled(container, name)
        amounts[name] = request if limit is None else limit

    def total(resources: list[str]) -> str:
        return str(sum(math.ceil(amount(amounts[name], f"{path}.resources: {name}")) for name in resources))

    entries = [{"name": "TRIAL_CPUS", "value": total(["cpu"])}] if "cpu" in amounts else []
    if not own.get("claims"):  # which devices a claim brings is not known until the pod is placed
        entries.append({"name": "TRIAL_GPUS", "value": total([*filter(neighbours.is_gpu, amounts)])})
    if "memory" in amounts:
        entries.append({"name": "TRIAL_MEMORY_BYTES", "value": total(["memory"])})
    return entries


def _wandb(wandb: Wandb, trial: Trial) -> Iterator[Json]:
    yield from _values(WANDB_ENTITY=wandb.entity, WANDB_PROJECT=wandb.project, WANDB_BASE_URL=wandb.base_url)
    secret = wandb.api_key_secret
    if secret and names.is_name(secret.name) and (secret.key is None or names.is_data_key(secret.key)):
        yield _secret(_API_KEY, secret.name, secret.key or keys.WANDB_SECRET)
    yield from _values(
        WANDB_NAME=OWN_NAME if trial.sweep else literal(trial.name), WANDB_RUN_GROUP=literal(trial.experiment)
    )
    if trial.is_primary_pod:
        yield _field("WANDB_RUN_ID", trial.ids.rank_field)
        yield from _values(WANDB_RESUME="allow")  # or a retry, which has the same id, is refused


def _s3(s3: S3) -> Iterator[Json]:
    if s3.secret_name:
        yield from (_secret(name, s3.secret_name, name) for name in keys.S3_SECRET)
    yield from _values(
        AWS_ENDPOINT_URL_S3=s3.endpoint, S3_ENDPOINT_URL=s3.endpoint, AWS_REGION=s3.region, AWS_DEFAULT_REGION=s3.region
    )


def _values(**values: str | None) -> Iterator[Json]:
    return ({"name": name, "value": value} for name, value in values.items() if value)


def _field(name: str, path: str) -> Json:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def _secret(name: str, secret: str, key: str) -> Json:
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


_IDENTITY = (
    _field(keys.NAME_VARIABLE, f"metadata.labels['{keys.TRIAL}']"),
    _field(keys.EXPERIMENT_VARIABLE, f"metadata.labels['{keys.EXPERIMENT}']"),
    _field(keys.NAMESPACE_VARIABLE, "metadata.namespace"),
)
_KATIB_TRIAL_NAME = _field("KATIB_TRIAL_NAME", f"metadata.labels['{katib.TRIAL_LABEL}']")
