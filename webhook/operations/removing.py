"""`uninstall`: the registration first, so that nothing ever waits for a server that is gone."""

from webhook.admission.certificates.shared import SECRET
from webhook.contract import katib, keys
from webhook.contract.kinds import PROFILES
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import katib_injector, manifests, namespaces, objects, registration, rights, rollout
from webhook.operations.manifests import LABELS, NAME, PROFILES_DEFINITION, SELECTOR
from webhook.operations.objects import Report

# What the server and the kustomize-only components add to our namespace.
_EXTRAS = (
    ("networking.k8s.io/v1", "NetworkPolicy", NAME),
    ("monitoring.coreos.com/v1", "ServiceMonitor", NAME),
    ("monitoring.coreos.com/v1", "PrometheusRule", NAME),
    ("cert-manager.io/v1", "Certificate", NAME),
    ("cert-manager.io/v1", "Certificate", f"{NAME}-ca"),
    ("cert-manager.io/v1", "Issuer", NAME),
    ("cert-manager.io/v1", "Issuer", f"{NAME}-self-signed"),
    ("v1", "Secret", f"{NAME}-cert-manager"),
    ("v1", "Secret", f"{NAME}-cert-manager-ca"),
    ("v1", "Secret", SECRET),
)
_RESULTS_ROLES = (f"{NAME}-results-view", f"{NAME}-results-edit")
# The first two go before all else. Deleting one of the others would delete what users stored in it.
_HANDLED_APART = (manifests.REGISTRATION_KIND, "Deployment", manifests.DEFINITION_KIND, "Namespace")


async def unregister(api: Api, report: Report) -> None:
    """Delete our registration, and give Katib its injector back."""
    await objects.delete(api, registration.REFERENCE, report)
    await katib_injector.put_back(api, report)


async def files(api: Api, namespace: str) -> list[Json]:
    """The ConfigMaps that hold the files given to `install`."""
    found = await objects.listed(api, "v1", "ConfigMap", namespace, SELECTOR)
    return [each for each in found if each["metadata"]["name"].startswith(f"{NAME}-files-")]


async def uninstall(api: Api, namespace: str, *, delete_profiles: bool, delete_results: bool, report: Report) -> None:
    """Delete all but the CRDs and our namespace, which hold what users stored. The two flags delete those too."""
    rendered = manifests.render_most(namespace)
    await rights.require(api, (right for obj in rendered for right in rights.on(obj, "delete")))
    await unregister(api, report)
    for obj in rendered:
        if obj["kind"] == "Deployment":
            await objects.delete(api, obj, report)
    await rollout.drained(api, namespace, report, all_of_them=True)  # or they would bring their Secret back
    await namespaces.disable_all(api, report)
    extras = [objects.reference(*extra, namespace) for extra in _EXTRAS]
    rest = [obj for obj in rendered if obj["kind"] not in _HANDLED_APART]
    results = manifests.find(rendered, manifests.DEFINITION_KIND, manifests.RESULTS_DEFINITION)
    if delete_results:
        rest.append(results)
    elif await api.get(objects.path(results)):
        rest = [obj for obj in rest if obj["metadata"]["name"] not in _RESULTS_ROLES]
        report("kept", f"{objects.title(results)}, its results and their viewers' roles; --delete-results removes them")
    # Backwards, so that the binding by which an interrupted run finds our namespace again goes late.
    for obj in (*extras, *await files(api, namespace), *reversed(rest)):
        await objects.delete(api, obj, report)
    await _warn_of_katibs_jobs(api, report)
    home = manifests.find(rendered, "Namespace", namespace)
    profiles = manifests.find(rendered, manifests.DEFINITION_KIND, PROFILES_DEFINITION)
    is_ours = LABELS.items() <= objects.labels(await api.get(objects.path(home)) or {}).items()
    if delete_profiles:
        for obj in (profiles, home) if is_ours else (profiles,):
            await objects.delete(api, obj, report)
    elif await api.get(objects.path(profiles)):
        count = len(await objects.listed(api, PROFILES.api_version, PROFILES.kind))
        report("kept", f"{objects.title(profiles)}, with {count} profile(s); --delete-profiles removes them")
        if is_ours:
            report("kept", f"{objects.title(home)}, where the cluster-wide profiles live")


async def _warn_of_katibs_jobs(api: Api, report: Report) -> None:
    """Katib's injector does not recognise a collector in a template, and adds a second one to each new pod."""
    if not katib_injector.injects(await api.get(katib_injector.PATH)):
        return
    for job in await objects.listed(
        api, "batch/v1", "Job", query={"labelSelector": f"{keys.TRIAL},{katib.TRIAL_LABEL}"}
    ):
        conditions = job["status"].get("conditions", ())
        has_ended = any(each["type"] in ("Complete", "Failed") and each["status"] == "True" for each in conditions)
        if not has_ended and job["spec"]["template"]["spec"].get("shareProcessNamespace"):
            state = "is suspended" if job["spec"].get("suspend") else "has not ended"
            delete = f"kubectl -n {job['metadata']['namespace']} delete job {job['metadata']['name']}"
            report(
                "warning",
                f"{objects.title(job)} {state}, and has a collector already; Katib's injector would add a second to"
                f" each new pod, which is then refused. Run `{delete}`, and Katib creates it again",
            )
