"""The service account."""

from webhook.kube import Json, defaults
from webhook.kube.workloads import Workload
from webhook.mutations.choices import choose
from webhook.mutations.notes import Notes, changed
from webhook.trial import Account, Trial

_TOKEN_VOLUME = "kube-api-access-"


def mutate(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.service_account:
        return
    spec, field = workload.spec, f"{workload.path}spec.serviceAccountName"
    current = defaults.service_account(spec)
    written = None if current == defaults.SERVICE_ACCOUNT else current
    default = yield from choose("ServiceAccount", field, written, trial.defaults.service_account, trial)
    if default is None or default.value == current:
        return
    spec["serviceAccountName"] = default.value
    if "serviceAccount" in spec:
        spec["serviceAccount"] = default.value
    yield changed("the default service account", default.source)

    # The API server has already given a Pod what comes with the old account. It adds the new one's to a Pod without.
    if workload.is_pod:
        old, new = (trial.surroundings.accounts.get(name, Account()) for name in (current, default.value))
        if (
            old.pull_secrets
            and tuple(each.get("name") for each in spec.get("imagePullSecrets", ())) == old.pull_secrets
        ):
            del spec["imagePullSecrets"]
            yield changed("they came with the account that was replaced", default.source)
        if not new.mounts_token and "automountServiceAccountToken" not in spec:
            _remove_token(workload)
            yield changed("the new account mounts no token", default.source)


def _remove_token(workload: Workload) -> None:
    _remove_token_entries(workload.spec, "volumes")
    for _, container in workload.containers():
        _remove_token_entries(container, "volumeMounts")


def _remove_token_entries(holder: Json, key: str) -> None:
    if key in holder:
        holder[key] = [entry for entry in holder[key] if not entry["name"].startswith(_TOKEN_VOLUME)]
