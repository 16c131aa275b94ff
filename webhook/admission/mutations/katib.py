"""Katib's collector, and the volumes that Katib gives a primary pod."""

from webhook.admission.mutations import added
from webhook.admission.mutations.collector import warn_of_failure_rules
from webhook.admission.mutations.notes import Notes, changed, warning
from webhook.admission.trial import KatibCollector, Trial
from webhook.contract.katib import DATABASE_FLAG
from webhook.contract.neighbours import PROXIES
from webhook.errors import Denial
from webhook.kube import Json, mounts, pod_security
from webhook.kube.workloads import Workload, copy, named


def add_collector(workload: Workload, trial: Trial) -> Notes:
    if trial.katib is None or (wanted := trial.katib.collector) is None:
        return
    spec, source = workload.spec, trial.katib.source
    _, primary = workload.container(trial.container.value)
    collector = named(spec["containers"], wanted.container["name"])
    is_foreign = collector is not None and not wanted.is_custom and DATABASE_FLAG not in collector.get("args", ())
    if is_foreign or collector is primary or named(spec.get("initContainers"), wanted.container["name"]):
        problem = f"a container is named {wanted.container['name']}, like the collector of {source}"
        raise Denial("katib_trial", f"{workload.path}spec: {problem}; rename one of them")
    if collector is None:
        spec["containers"].append(_container(wanted, spec, primary))
        yield changed("Katib's collector", source)


def connect_collector(workload: Workload, trial: Trial) -> Notes:
    """Gives the collector the trainer's metrics directory and processes, and the trainer its checkpoints."""
    if trial.katib is None or (wanted := trial.katib.collector) is None:
        return
    spec, source = workload.spec, trial.katib.source
    path, primary = workload.container(trial.container.value)
    if trial.katib.checkpoints and not mounts.at(primary, trial.katib.checkpoints[1]["mountPath"]):
        mounts.add(spec, primary, *trial.katib.checkpoints)
        yield changed("the checkpoints that the search algorithm shares", source)
    if wanted.directory:
        written = mounts.at(primary, wanted.directory)
        mount = written or metrics_mount(spec, primary, wanted)
        if mount.get("readOnly") and wanted.wraps:
            problem = f"{wanted.directory} is read-only, and {source} collects its metrics there"
            raise Denial("katib_trial", f"{path}.volumeMounts: {problem}; make it writable, or change the Trial's path")
        collector = named(spec["containers"], wanted.container["name"])
        if collector and not mounts.at(collector, wanted.directory):
            place = written["mountPath"] if written else wanted.directory
            added.share_mount(mount, primary, collector, mountPath=place)
        yield changed("the directory that Katib's collector reads", source)

    yield from _share_processes(workload, source)
    yield from warn_of_failure_rules(workload, wanted.container["name"], primary)
    if wanted.waits_for_all:
        for container in spec["containers"]:
            if container["name"] in PROXIES:
                yield warning(
                    f"Katib's collector waits for every container, and {container['name']} never ends;"
                    " set waitAllProcesses: false in katib-config, or run the proxy as a native sidecar"
                )


def metrics_mount(spec: Json, trainer: Json, wanted: KatibCollector) -> Json:
    """The trainer's mount that it shares with the collector, which is added if need be."""
    volume, directory = {"name": "metrics-volume", "emptyDir": {}}, wanted.directory or ""
    if mount := mounts.at(trainer, directory):
        return mount
    if wanted.log:  # only the wrapper writes there, so any place will do
        return added.own_mount(spec, trainer, volume, directory)
    return mounts.add(spec, trainer, volume, {"mountPath": directory})


def _container(wanted: KatibCollector, spec: Json, primary: Json) -> Json:
    container = copy(wanted.container)
    written, restrictions = container.get("securityContext", {}), added.restrictions(primary)
    if restrictions and pod_security.is_privileged(written):  # a Custom collector, whose privileges must stay valid
        restrictions = {key: value for key, value in restrictions.items() if key.startswith("runAs")}
    if restrictions:
        container["securityContext"] = restrictions | written
    if spec.get("resources") and not wanted.is_custom:
        del container["resources"]  # the pod's budget covers it, and its requests could exceed that
    return container


def _share_processes(workload: Workload, source: str) -> Notes:
    spec, field = workload.spec, f"{workload.path}spec.shareProcessNamespace"
    if spec.get("hostPID"):
        yield warning(f"{field} cannot go with hostPID, so Katib's collector will not find the trainer; remove hostPID")
    elif not spec.get("shareProcessNamespace"):
        if "shareProcessNamespace" in spec:
            yield warning(f"{field}: changed to true, since Katib's collector watches the trainer's process")
        spec["shareProcessNamespace"] = True
        yield changed("Katib's collector watches the trainer's process", source)
