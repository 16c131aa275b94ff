"""Volumes and mounts, as a pod takes them. A source that we cannot check is left out, and so refused."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from webhook.contract.profile.env import METADATA_FIELD, FieldRef, ResourceFieldRef, SourceRef
from webhook.contract.profile.resources import Quantity
from webhook.contract.profile.text import (
    LABEL_KEYS,
    AbsolutePath,
    DataKey,
    Labels,
    MountPath,
    Name,
    NonEmpty,
    RelativePath,
    ShortName,
    SubPath,
)
from webhook.contract.schema import Block, Rule, Syntax, one_of, optional, required
from webhook.kube import names, quantities

_Mode = Annotated[int, Field(ge=0, le=0o777)]
_FIELD_PATH = Syntax(
    rf"{METADATA_FIELD}|metadata\.(?:labels|annotations)",
    "metadata.name, .namespace, .uid, .labels or .annotations, the last two perhaps with ['KEY']",
    names.MAX_NAME,
)
_ANNOTATION_KEYS = replace(LABEL_KEYS, cel=None)  # this deep in lists, the API server finds the rule too costly
_HostPathType = Literal[
    "", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"
]


class Claim(Block):
    claim_name: Name = required("Its name, in the trial's namespace.")
    read_only: bool | None = optional("Whether every mount of it is read-only.")


class EmptyDir(Block):
    medium: Literal["", "Memory"] | None = optional("Memory for a tmpfs; by default the node's disk.")
    size_limit: Quantity | None = optional("The most that it may hold.")


class HostPath(Block):
    path: AbsolutePath = required("The path on the node.")
    type: _HostPathType | None = optional("What must be there.")


class Nfs(Block):
    server: NonEmpty = required("The server's name or address.")
    path: AbsolutePath = required("The exported path.")
    read_only: bool | None = optional("Whether every mount of it is read-only.")


class SecretName(Block):
    name: Name = required("The Secret's name, in the trial's namespace.")


class Csi(Block):
    driver: Annotated[str, Syntax(names.DNS_NAME, "a CSI driver's name", names.MAX_LABEL)] = required("The driver.")
    fs_type: str | None = optional("The file system.")
    read_only: bool | None = optional("Whether every mount of it is read-only.")
    volume_attributes: dict[str, str] | None = optional("The driver's own settings.")
    node_publish_secret_ref: SecretName | None = optional("A Secret to pass to the driver.")


class File(Block):
    path: RelativePath = required("The file's path in the volume.")
    mode: _Mode | None = optional("Its permissions, such as 0440.")


class KeyFile(File):
    key: DataKey = required("The key that fills it.")


class KeyFiles(SourceRef):
    items: list[KeyFile] | None = optional("The keys to show; by default each, under its own name.")


class ConfigMap(KeyFiles):
    default_mode: _Mode | None = optional("The files' permissions; by default 0644.")


class Secret(Block):
    secret_name: Name = required("Its name, in the trial's namespace.")
    items: list[KeyFile] | None = optional("The keys to show; by default each, under its own name.")
    default_mode: _Mode | None = optional("The files' permissions; by default 0644.")
    optional: bool | None = optional("Whether the pod may start without it.")


class MetadataRef(FieldRef):
    field_path: Annotated[str, _FIELD_PATH] = required("The field, such as metadata.labels.")


class ContainerResourceRef(ResourceFieldRef):
    container_name: ShortName = required("The container to read.")


class FieldFile(File):
    field_ref: MetadataRef | None = optional("A field of the pod.")
    resource_field_ref: ContainerResourceRef | None = optional("A request or limit of a container.")

    rules = (one_of("fieldRef", "resourceFieldRef"),)


class FieldFiles(Block):
    items: list[FieldFile] | None = optional("The files.", max_length=32)


class DownwardApi(FieldFiles):
    default_mode: _Mode | None = optional("The files' permissions; by default 0644.")


class Token(Block):
    path: RelativePath = required("The file's path in the volume.")
    audience: str | None = optional("Who the token is for; by default the API server.")
    expiration_seconds: int | None = optional("How long each token lasts; by default an hour.", ge=600, le=2**32)


class VolumeProjection(Block):
    config_map: KeyFiles | None = optional("A ConfigMap's keys.")
    secret: KeyFiles | None = optional("A Secret's keys.")
    downward_api: FieldFiles | None = optional("Facts about the pod.", alias="downwardAPI")
    service_account_token: Token | None = optional("A token of the pod's service account.")

    rules = (one_of("configMap", "secret", "downwardAPI", "serviceAccountToken"),)

    def paths(self) -> list[str]:
        if self.service_account_token:
            return [self.service_account_token.path]
        files = self.config_map or self.secret or self.downward_api
        return [file.path for file in files.items or ()] if files else []


def _paths_differ(projected: "Projected") -> bool:
    paths = [path for source in projected.sources for path in source.paths()]
    return len(set(paths)) == len(paths)


class Projected(Block):
    sources: list[VolumeProjection] = required("What to show.", max_length=32)
    default_mode: _Mode | None = optional("The files' permissions; by default 0644.")

    rules = (Rule("two files have the same path; rename one", None, _paths_differ),)


class ClaimSize(Block):
    storage: Quantity = required("The size.")

    rules = (Rule("the storage must be above 0", None, lambda self: quantities.parse(self.storage) > 0),)


class ClaimResources(Block):
    requests: ClaimSize = required("The least that the volume must have.")


class ClaimSpec(Block):
    access_modes: list[Literal["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]] = required(
        "How it may be mounted: one mode, since one pod uses it.", min_length=1, max_length=1
    )
    resources: ClaimResources = required("Its size.")
    storage_class_name: Name | None = optional("Its class; by default the cluster's.")
    volume_mode: Literal["Filesystem"] | None = optional("Only a file system can be mounted.")


class ClaimMetadata(Block):
    labels: Labels | None = optional("The claim's labels.")
    annotations: Annotated[dict[str, str], _ANNOTATION_KEYS] | None = optional("The claim's annotations.")


class ClaimTemplate(Block):
    metadata: ClaimMetadata | None = optional("The claim's metadata.")
    spec: ClaimSpec = required("What to claim.")


class Ephemeral(Block):
    volume_claim_template: ClaimTemplate = required("The claim to make for each pod.")


class Volume(Block):
    name: ShortName = required("The name that mounts refer to.")
    persistent_volume_claim: Claim | None = optional("An existing PersistentVolumeClaim.")
    ephemeral: Ephemeral | None = optional("A claim that is made and deleted with the pod.")
    empty_dir: EmptyDir | None = optional("Scratch space that lasts as long as the pod.")
    config_map: ConfigMap | None = optional("A ConfigMap's keys, as files.")
    secret: Secret | None = optional("A Secret's keys, as files.")
    downward_api: DownwardApi | None = optional("Facts about the pod, as files.", alias="downwardAPI")
    projected: Projected | None = optional("Several sources of files in one directory.")
    csi: Csi | None = optional("A volume from a CSI driver, such as a bucket.")
    nfs: Nfs | None = optional("An NFS export. Pod Security's restricted level forbids it.")
    host_path: HostPath | None = optional("A path on the node. Pod Security's baseline level forbids it.")

    rules = (
        one_of(
            *("persistentVolumeClaim", "ephemeral", "emptyDir", "configMap", "secret"),
            *("downwardAPI", "projected", "csi", "nfs", "hostPath"),
            or_none=True,  # a bare `emptyDir:` is null, and a volume with no source is an emptyDir
        ),
        Rule(
            "names that start with trialhook- are ours; choose another",
            "!self.name.startsWith('trialhook-')",
            lambda self: not self.name.startswith("trialhook-"),
        ),
    )


class Mount(Block):
    name: ShortName = required("The volume, from a profile or from the pod itself.")
    mount_path: MountPath = required("Where it appears in the container.")
    read_only: bool | None = optional("Whether the container may only read it.")
    sub_path: SubPath | None = optional("The part of the volume to mount; by default all.")
    sub_path_expr: SubPath | None = optional("Like subPath, with $(VARIABLE) expanded.")
    mount_propagation: Literal["None", "HostToContainer"] | None = optional(
        "Whether the node's later mounts show in it. Bidirectional is left out, as only a privileged container may."
    )

    rules = (
        Rule(
            "set subPath or subPathExpr, not both",
            "!has(self.subPath) || !has(self.subPathExpr)",
            lambda self: self.sub_path is None or self.sub_path_expr is None,
        ),
    )
