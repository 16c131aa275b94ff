"""`trialhook install` and `trialhook uninstall`, which apply and delete the objects themselves."""

import contextlib
import dataclasses
from collections.abc import Collection

from webhook.admission.certificates.shared import REGISTRATION
from webhook.contract import katib, keys
from webhook.contract.kinds import PROFILES
from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import manifests
from webhook.operations.cluster import dry_run, katib_injector, objects, registration, rights, rollout
from webhook.operations.cluster.objects import ReportProgress
from webhook.operations.install import installed, sequence
from webhook.operations.manifests import CRD_KIND, LABELS, NAME, REGISTRATION_KIND, InstallOptions

_ROLLBACK_SECONDS = 60

# What the components that only kustomize and Helm offer may have added to our namespace.
_OPTIONAL_OBJECTS = (
    ("monitoring.coreos.com/v1", "ServiceMonitor", NAME),
    ("monitoring.coreos.com/v1", "PodMonitor", keys.CONTROLLER),
    ("monitoring.coreos.com/v1", "PrometheusRule", NAME),
    ("cert-manager.io/v1", "Certificate", NAME),
    ("cert-manager.io/v1", "Certificate", f"{NAME}-ca"),
    ("cert-manager.io/v1", "Issuer", NAME),
    ("cert-manager.io/v1", "Issuer", f"{NAME}-self-signed"),
    ("v1", "Secret", f"{NAME}-cert-manager"),
    ("v1", "Secret", f"{NAME}-cert-manager-ca"),
)


async def install(api: Api, options: InstallOptions, unset: Collection[str], report: ReportProgress) -> None:
    """Install or upgrade, keeping the installed options that are not in `unset`. A failed upgrade is rolled back."""
    await rights.require(api, _rights_to_install(options))
    options = await installed.carry_over(api, options, unset, report)
    installer = _DirectInstaller(api, await _complete_options(api, options), report)
    await sequence.check(installer)
    await sequence.install(installer)


async def _complete_options(api: Api, options: InstallOptions) -> InstallOptions:
    """Return `options` with what is read from the cluster, and not given as a flag."""
    katib_namespace = registration.service_namespace(await api.get(katib_injector.PATH))
    is_default = katib_namespace == katib_injector.DEFAULT_NAMESPACE
    return options if is_default else dataclasses.replace(options, katib_namespace=katib_namespace)


def _rights_to_install(options: InstallOptions) -> list[rights.Right]:
    home = options.namespace
    return [
        *(right for obj in manifests.render(options) for right in rights.needed_to(obj, "get", "create", "patch")),
        *rights.needed_to(registration.REFERENCE, "update", "delete"),
        *rights.needed_to(dry_run.workload(home), "create"),
        *rights.needed_to(objects.reference("v1", "Pod", "", home), "list"),
        *rights.needed_to(objects.reference("v1", "Secret", "", home), "get"),
        *(rights.needed_to(katib_injector.REFERENCE, "update") if options.replace_katib else ()),
    ]


class _DirectInstaller(sequence.Installer):
    def __init__(self, api: Api, options: InstallOptions, report: ReportProgress) -> None:
        super().__init__(api, options, report)
        self._wanted = manifests.render(options)
        installed.record_katib_choice(manifests.find(self._wanted, "Deployment"), options)
        # These hold what was there before `apply_objects`, for a rollback.
        self._old_webhook: Json | None = None
        self._old_controller: Json | None = None
        self._old_registration: Json | None = None

    def how_to_set(self, flag: str) -> str:
        return f"pass --{flag}"

    async def check(self) -> None:
        """Refuse to change an installation that Helm manages."""
        running = await rollout.read(self.api, self.options.namespace)
        if release := running and running["metadata"].get("annotations", {}).get("meta.helm.sh/release-name"):
            raise Failure(
                f"trialhook belongs to the Helm release {release}, and nothing was changed; "
                "change it with `helm upgrade`, or run `helm uninstall` first"
            )

    async def apply_objects(self) -> Json:
        api, home = self.api, self.options.namespace
        self._old_webhook = await rollout.read(api, home)
        self._old_controller = await rollout.read(api, home, keys.CONTROLLER)
        self._old_registration = await api.get(REGISTRATION)
        if self._old_webhook:  # somebody may have scaled it up
            spec = manifests.find(self._wanted, "Deployment")["spec"]
            spec["replicas"] = max(spec["replicas"], self._old_webhook["spec"]["replicas"])
        for obj in self._wanted:
            if obj["kind"] != REGISTRATION_KIND:
                self.report(await self._apply(obj), objects.title(obj))
        if self._old_webhook:  # the kubelet might wait five minutes before it tries a failing pod again
            for pod in filter(rollout.why_pod_fails, await rollout.pods(api, home)):
                await objects.delete(api, pod, self.report)
        return manifests.find(self._wanted, REGISTRATION_KIND)

    async def roll_back(self) -> None:
        """Restore each Deployment that was serving before, and with the webhook's its registration."""
        if self._old_controller and rollout.available_replicas(self._old_controller):
            await self._restore(self._old_controller)
        if not self._old_webhook or not rollout.available_replicas(self._old_webhook):
            return
        if self._old_registration and await registration.write(self.api, self._old_registration) != "unchanged":
            self.report("changed", f"{objects.title(registration.REFERENCE)}: rolled back")
        if await self._restore(self._old_webhook) == "changed":
            self.report("changed", f"{objects.title(self._old_webhook)}: rolled back")
            with contextlib.suppress(Failure):
                await rollout.wait(self.api, self.options.namespace, NAME, _ROLLBACK_SECONDS, self.report)

    async def finish(self) -> None:
        """Delete the objects that only an earlier install's options needed."""
        home, wanted_paths = self.options.namespace, set(map(objects.path, self._wanted))
        for obj in (*manifests.render_all(home), *await _files_config_maps(self.api, home)):
            if objects.path(obj) not in wanted_paths:
                await objects.delete(self.api, obj, self.report)

    async def _apply(self, obj: Json) -> objects.Action:
        live = await self.api.get(objects.path(obj))
        if live and "deletionTimestamp" in live["metadata"]:
            if manifests.KEEP in live["metadata"].get("finalizers", ()):  # as `kubectl delete -k` leaves a policy
                await objects.stop_keeping(self.api, live)
            self.report("waiting", f"{objects.title(obj)} is still being deleted")
            if not await objects.wait_until_deleted(self.api, obj, self.options.timeout):
                raise Failure(f"{objects.title(obj)} is being deleted; look at its finalizers, and install again")
        elif live and obj["kind"] == "Namespace" and not _is_ours(live):
            return "unchanged"  # our Pod Security level might stop the pods of whoever made it
        return await objects.apply(self.api, obj)

    async def _restore(self, old_deployment: Json) -> objects.Action:
        deployment = rollout.reference(self.options.namespace, old_deployment["metadata"]["name"])
        annotations = old_deployment["metadata"].get("annotations", {})
        ours = {key: value for key, value in annotations.items() if key.startswith(keys.PREFIX)}
        deployment["metadata"] |= {"labels": LABELS, "annotations": ours}
        return await objects.apply(self.api, deployment | {"spec": old_deployment["spec"]})


async def uninstall(
    api: Api, home: str, *, delete_profiles: bool, delete_results: bool, report: ReportProgress
) -> None:
    """Delete everything but the profiles and results that users stored. The two flags delete those too."""
    rendered = manifests.render_all(home)
    await rights.require(api, (right for obj in rendered for right in rights.needed_to(obj, "delete")))
    await sequence.uninstall(api, home, report)
    optional = [objects.reference(*each, home) for each in _OPTIONAL_OBJECTS]
    # In reverse, so that the ClusterRoleBinding, from which an interrupted uninstall learns `home` again, goes late.
    for obj in (*optional, *await _files_config_maps(api, home), *reversed(rendered)):
        if obj["kind"] != "Namespace" and not manifests.outlives_uninstall(obj):
            await objects.delete(api, obj, report)
    await _delete_or_keep_results(api, rendered, delete_results, report)
    await _warn_of_katibs_jobs(api, report)
    await _delete_or_keep_profiles(api, rendered, home, delete_profiles, report)


async def _delete_or_keep_results(api: Api, rendered: list[Json], delete: bool, report: ReportProgress) -> None:
    crd = manifests.find(rendered, CRD_KIND, manifests.RESULTS_CRD)
    if not delete and await api.get(objects.path(crd)):
        report("kept", f"{objects.title(crd)}, its results and their viewers' roles; --delete-results removes them")
        return
    if delete:
        await objects.delete(api, crd, report)
    for name in manifests.RESULTS_ROLES:
        await objects.delete(api, manifests.find(rendered, "ClusterRole", name), report)


async def _delete_or_keep_profiles(
    api: Api, rendered: list[Json], home: str, delete: bool, report: ReportProgress
) -> None:
    """The cluster-wide profiles live in our namespace, so it goes or stays with them, unless somebody else made it."""
    crd = manifests.find(rendered, CRD_KIND, manifests.PROFILES_CRD)
    namespace = manifests.find(rendered, "Namespace", home)
    namespace_is_ours = _is_ours(await api.get(objects.path(namespace)) or {})
    if delete:
        await objects.delete(api, crd, report)
        if namespace_is_ours:
            await objects.delete(api, namespace, report)
    elif await api.get(objects.path(crd)):
        count = len(await objects.list_all(api, PROFILES.api_version, PROFILES.kind))
        report("kept", f"{objects.title(crd)}, with {count} profile(s); --delete-profiles removes them")
        if namespace_is_ours:
            report("kept", f"{objects.title(namespace)}, where the cluster-wide profiles live")


async def _warn_of_katibs_jobs(api: Api, report: ReportProgress) -> None:
    """Name each unfinished Katib Job whose template got a collector from an earlier release. Katib would add more."""
    if not katib_injector.is_registered(await api.get(katib_injector.PATH)):
        return
    of_katibs_trials = {"labelSelector": f"{keys.TRIAL},{katib.TRIAL_LABEL}"}
    for job in await objects.list_all(api, "batch/v1", "Job", query=of_katibs_trials):
        conditions = job["status"].get("conditions", ())
        has_ended = any(each["type"] in ("Complete", "Failed") and each["status"] == "True" for each in conditions)
        spec = job["spec"]["template"]["spec"]
        has_collector = spec.get("shareProcessNamespace") and len(spec["containers"]) > 1
        if has_collector and not has_ended:
            state = "is suspended" if job["spec"].get("suspend") else "has not ended"
            delete = f"kubectl -n {job['metadata']['namespace']} delete job {job['metadata']['name']}"
            report(
                "warning",
                f"{objects.title(job)} {state}, and has a collector already; Katib's injector would add a second to"
                f" each new pod, which is then refused. Run `{delete}`, and Katib creates it again",
            )


async def _files_config_maps(api: Api, home: str) -> list[Json]:
    """Return the ConfigMaps that hold the files given to `install`, now or earlier."""
    config_maps = await objects.list_all(api, "v1", "ConfigMap", home, manifests.SELECTOR)
    return [each for each in config_maps if each["metadata"]["name"].startswith(manifests.FILES_CONFIG_MAP_PREFIX)]


def _is_ours(obj: Json) -> bool:
    return LABELS.items() <= objects.labels(obj).items()
