"""Seeded pairs of a workload and the profiles that select it, drawn from few names so that they collide often."""

import copy
import random
from dataclasses import dataclass

from tests.support.objects import job, pod, profile

ACCOUNTS = ("trainer", "other")  # these exist in the cluster tests, unlike the names that end in -missing
CLASSES = ("profiles-low", "profiles-high")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

_AMOUNTS = {
    "cpu": ["100m", "0.5", "1", "2500m"],
    "memory": ["64Mi", "1G", "1Gi"],
    "nvidia.com/gpu": ["1", "2"],
    "hugepages-2Mi": ["2Mi", "4Mi"],
}
_TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "spot", "operator": "Exists"},
    {"key": "spot", "value": "true", "effect": "NoSchedule"},
    {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9},
]
_SAFE_VOLUMES = [
    {"emptyDir": {}},
    {"persistentVolumeClaim": {"claimName": "data"}},
    {"secret": {"secretName": "keys"}},
    {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
]
_UNSAFE_VOLUMES = [{"hostPath": {"path": "/tmp"}}, {"nfs": {"server": "files", "path": "/"}}]
_PATHS = ["/data", "/mnt/code", "/results", "/dev/shm/"]
_VARIABLES = ["A", "B", "TRIAL_NAME", "TRIAL_GPUS", "WANDB_PROJECT", "AWS_REGION"]
_MACROS = ["plain", "${trial}", "${user}", "${image}/${experiment}", "${HOME} of ${namespace}"]


@dataclass
class Pair:
    workload: dict
    profiles: list

    def sets(self, block, key):
        return [each["spec"][block][key] for each in self.profiles if key in each["spec"].get(block, ())]

    @property
    def is_forbidden(self):
        """Whether the workload names something that an allow-list lacks."""
        spec = self.workload["spec"].get("template", self.workload)["spec"]
        chosen = {"serviceAccount": spec.get("serviceAccountName"), "priorityClass": spec.get("priorityClassName")}
        return any(
            name not in (None, "default", *allowed)
            for block, name in chosen.items()
            for allowed in self.sets(block, "allowed")
        )


def draw(seed, image, restricted):
    """With `restricted`, the workload passes Pod Security's level of that name. `image` has a numeric user."""
    dice = _Dice(seed)
    label = {"pair": f"p{seed}"}
    profiles = [dice.profile(f"p{seed}-{index}", label) for index in range(dice.randint(1, 3))]
    return Pair(copy.deepcopy(dice.workload(image, label, restricted)), copy.deepcopy(profiles))


class _Dice(random.Random):
    def some(self, chance=0.4, /, **fields):
        """Each field by chance. A tuple is a choice."""
        kept = {key: value for key, value in fields.items() if self.random() < chance}
        return {key: self.choice(value) if isinstance(value, tuple) else value for key, value in kept.items()}

    def few(self, items, least=0):
        return self.sample(list(items), self.randint(least, 2))

    def resources(self, for_a_pod):
        requests, limits = {}, {}
        for name, amounts in _AMOUNTS.items():
            low, high = (amounts[index] for index in sorted(self.choices(range(len(amounts)), k=2)))
            is_exact = name not in ("cpu", "memory")
            if self.random() < (0.25 if is_exact else 0.5):
                limits[name] = high
            if self.random() < 0.4 and not (for_a_pod and is_exact and name not in limits):
                requests[name] = high if is_exact else low
        if for_a_pod and "hugepages-2Mi" in limits:
            limits.setdefault("memory", "1Gi")
        return {"requests": requests, "limits": limits}

    def affinity(self):
        def term():
            labels = [
                {"key": key, "operator": self.choice(["In", "NotIn"]), "values": self.few(["true", "a"], 1)}
                for key in self.few(["spot", "pool"], 1)
            ]
            name = {"key": "metadata.name", "operator": "In", "values": ["node"]}
            return self.some(0.6, matchExpressions=labels, matchFields=[name])

        nodes = {REQUIRED: {"nodeSelectorTerms": [term(), term()]}, PREFERRED: ([], [{"weight": 1, "preference": {}}])}
        pods = {REQUIRED: [{"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["pair"]}]}
        return self.some(0.6, nodeAffinity=self.some(0.7, **nodes), podAntiAffinity=({}, pods))

    def env(self):
        sources = (
            {"value": ""},
            {"value": self.choice(_MACROS)},
            {"valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}},
        )
        return [{"name": name} | self.choice(sources) for name in self.few(_VARIABLES)]

    def common(self, sources):
        """Fields that a pod's spec and a profile spell alike."""
        return self.some(
            nodeSelector=self.some(0.6, spot=("true", "a"), pool=("true", "a")),
            affinity=self.affinity(),
            tolerations=self.few(_TOLERATIONS),
            volumes=[{"name": name} | self.choice(sources) for name in self.few("abc", 1)],
        )

    def choice_of(self, names):
        default = self.choice([*names, f"{names[0]}-missing"])
        return self.some(0.7, default=default) | self.some(0.25, allowed=[default, *self.few(names)])

    def profile(self, name, label):
        security = self.some(
            0.5, level=("none", "compatible", "hardened", "restricted"), runAsUser=(0, 1000), fsGroup=(0, 7)
        )
        if security.get("level") == "restricted" and security.get("runAsUser") == 0:
            del security["runAsUser"]
        key_secret = {"name": self.choice(["wandb", "key-${user}", "key-${trial}"])}
        spec = self.common(_SAFE_VOLUMES + _UNSAFE_VOLUMES) | self.some(
            priority=(1, 2),
            labels=self.some(0.6, team=tuple(_MACROS), **{"trialhook.dev/experiment": tuple(_MACROS)}),
            annotations={"note": self.choice(_MACROS)},
            env=self.env(),
            envFrom=[{"secretRef": {"name": name}} for name in self.few("abc")],
            resourceEnv=(True, False),
            wandb=self.some(0.6, project=tuple(_MACROS), entity="lab", apiKeySecret=key_secret),
            s3=self.some(0.6, secretName="s3", region="eu"),
            security=security | self.some(0.3, override=True),
            serviceAccount=self.choice_of(ACCOUNTS),
            priorityClass=self.choice_of(CLASSES),
            image=self.some(0.6, pullPolicy=("Always", "IfNotPresent"), pullSecrets=self.few("abc"), pinDigest=True),
            resources=self.resources(for_a_pod=False),
            preemption=self.some(
                0.8,
                mode=("none", "allow", "constrain", "prevent"),
                nodeLabels=({"spot": "true"}, {"spot": "true", "pool": "a"}),
                tolerations=self.few(_TOLERATIONS),
            ),
            job=self.some(0.6, backoffLimit=(0, 6), ttlSecondsAfterFinished=0, restartPolicy=("Never", "OnFailure")),
            timeout=("1.5s", "24h"),
            volumeMounts=[{"name": self.choice("abc"), "mountPath": path} for path in self.few(_PATHS)],
            code={"claimName": "code"} | self.some(subPath=tuple(_MACROS), mountPath=("/data", "/code/${user}")),
            command=self.some(0.6, shell="injected", default=["train", "${trial}"], defaultArgs=["${user}"]),
            metrics=self.some(0.7, names=["loss"], path="/results/metrics.log"),
        )
        team = {"key": "team", "operator": self.choice(["Exists", "DoesNotExist"])}
        selector = {"matchLabels": label} | (self.some(0.2, matchExpressions=[team]) if len(spec) > 8 else {})
        if "matchExpressions" in selector:  # so that Pair need not work out which profiles apply
            spec = {key: value for key, value in spec.items() if key not in ("serviceAccount", "priorityClass")}
        return profile(name, selector=selector, **spec)

    def container_security(self, restricted):
        if restricted:
            capabilities = {"drop": ["ALL"]} | self.some(add=["NET_BIND_SERVICE"])
            context = {"allowPrivilegeEscalation": False, "capabilities": capabilities}
            return context | self.some(runAsUser=5, readOnlyRootFilesystem=True)
        capabilities = self.some(add=(["SYS_ADMIN"], ["CAP_SYS_ADMIN"], ["NET_ADMIN"]), drop=(["NET_RAW"], ["ALL"]))
        privileges = self.some(0.3, privileged=(True, False), capabilities=capabilities, allowPrivilegeEscalation=True)
        return (privileges or self.some(allowPrivilegeEscalation=False)) | self.pod_security()

    def pod_security(self):
        return self.some(0.2, runAsUser=(0, 5), runAsNonRoot=(True, False), seccompProfile={"type": "Unconfined"})

    def container(self, name, image, volumes, restricted):
        paths = self.few([*_PATHS, "/var/log"]) if volumes else []
        mounts = [
            {"name": self.choice(volumes)["name"], "mountPath": path} | self.some(readOnly=True) for path in paths
        ]
        fields = self.some(
            0.5,
            command=["sh", "-c", "true"],
            args=["--fast"],
            env=self.env(),
            envFrom=[{"secretRef": {"name": "a"}}],
            resources=self.resources(for_a_pod=True),
            volumeMounts=mounts,
            workingDir="/work",
            imagePullPolicy=("Always", "IfNotPresent"),
        )
        return {"name": name, "image": image, "securityContext": self.container_security(restricted)} | fields

    def workload(self, image, label, restricted):
        spec = self.common(_SAFE_VOLUMES + ([] if restricted else _UNSAFE_VOLUMES))
        spec |= self.some(
            0.25,
            serviceAccountName=(*ACCOUNTS, "default"),
            priorityClassName=CLASSES,
            imagePullSecrets=[{"name": "a"}],
            activeDeadlineSeconds=60,
            restartPolicy="OnFailure",
            automountServiceAccountToken=False,
        )
        spec |= self.some(0.05, nodeName="node", os={"name": "linux"})
        safe = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        spec["securityContext"] = (safe if restricted else self.pod_security()) | self.some(0.2, fsGroup=9)
        names = ["train", *self.few(["sidecar", "istio-proxy", "setup"])]
        containers = [self.container(name, image, spec.get("volumes"), restricted) for name in names]
        if names[-1] == "setup":
            spec["initContainers"] = [containers.pop()]
        if not any("resources" in each for each in containers + spec.get("initContainers", [])):
            spec |= self.some(0.3, resources={"limits": self.choice([{"cpu": "200m"}, {"memory": "100Mi"}])})
        annotations = self.some(
            0.25,
            **{"trialhook.dev/metrics": "loss", "trialhook.dev/preemption": ("constrain", "prevent"), "note": "mine"},
        )
        if not restricted and "seccompProfile" not in containers[0]["securityContext"]:
            annotations |= self.some(0.1, **{"container.seccomp.security.alpha.kubernetes.io/train": "unconfined"})
        common = {"name": self.choice(["fit", "fit.v2", "f" * 63]), "labels": label | self.some(0.2, team="mine")}
        if self.random() < 0.5:
            return pod(*containers, annotations=annotations, **common, **spec)
        job_spec = self.some(0.3, backoffLimit=(2, 6), ttlSecondsAfterFinished=9)
        if "restartPolicy" not in spec and "." not in common["name"] and self.random() < 0.2:
            common["name"] = "fit"
            job_spec |= {"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 1}
        return job(*containers, annotations=annotations, job_spec=job_spec, **common, **spec)
