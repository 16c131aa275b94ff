"""How the trainer's image is pulled."""

from webhook.admission.mutations.notes import Notes, changed, fill, left_out
from webhook.admission.trial import Account, Trial
from webhook.kube import defaults
from webhook.kube.workloads import Workload, metadata


def set_pull_settings(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults.image
    if wanted.pull_secrets:
        yield from _add_pull_secrets(workload, trial)
    if wanted.pull_policy:
        path, container = workload.container(trial.container.value)
        field, unset = f"{path}.imagePullPolicy", defaults.pull_policy(container.get("image", ""))
        yield from fill(container, "imagePullPolicy", wanted.pull_policy, field, "the default pull policy", unset)


def pin_digest(workload: Workload, trial: Trial) -> Notes:
    if not (pin := trial.defaults.image.pin_digest) or not pin.value:
        return
    path, container = workload.container(trial.container.value)
    if "@" in container.get("image", ""):
        return
    if not needs_digest(workload, trial):
        why = "applied again while trialhook is down, an ownerless Pod would change its image and restart"
        yield left_out(f"{path}.image", why, pin.source)
    elif digest := trial.images[container["name"]].digest:
        # The tag stays, since it decides which pull policy is the API server's default.
        container["image"] += f"{'' if defaults.tag(container['image']) else ':latest'}@{digest}"
        yield changed("every attempt runs the same image", pin.source)
    else:
        yield left_out(f"{path}.image", "the image is not in a registry, so it has no digest", pin.source)


def needs_digest(workload: Workload, trial: Trial) -> bool:
    pin = trial.defaults.image.pin_digest
    if not pin or not pin.value or (workload.is_pod and not metadata(workload.root).get("ownerReferences")):
        return False
    return "@" not in workload.spec["containers"][trial.container.value].get("image", "")


def _add_pull_secrets(workload: Workload, trial: Trial) -> Notes:
    spec = workload.spec
    if not spec.get("imagePullSecrets"):
        name = defaults.service_account(spec)
        own = trial.surroundings.accounts.get(name, Account()).pull_secrets
        spec["imagePullSecrets"] = [{"name": secret} for secret in dict.fromkeys(own)]
        if own:
            yield changed("a pod with any pull secret gets none from its account", f"ServiceAccount {name}")
    present = {entry.get("name") for entry in spec["imagePullSecrets"]}
    for name, setting in trial.defaults.image.pull_secrets.items():
        if name not in present:
            spec["imagePullSecrets"].append({"name": name})
            yield changed("a default pull secret", setting.source)
