"""Reads and checks the --registries file, and the kubelet's credential provider configs that it names."""

import contextlib
import os
import ssl
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from webhook.admission.registry import faults, keyring, reference
from webhook.admission.registry.reference import Reference
from webhook.admission.registry.settings import HostSettings, ProviderSettings, RegistrySettings, host_key
from webhook.contract.schema import Block, Fault, Rule, validate
from webhook.errors import BadInput
from webhook.kube import documents, durations, names
from webhook.kube.images import ImageConfig

B = TypeVar("B", bound=Block)


def _is_mirror(text: str) -> bool:
    host, slash, path = text.partition("/")
    return reference.is_host(host) and (not slash or reference.is_path(path))


def _network(written: object) -> IPv4Network | IPv6Network:
    with contextlib.suppress(ValueError):
        if isinstance(written, str):
            return ip_network(written)
    raise Fault("must be an address, or a range such as 10.0.0.0/8 whose host bits are zero")


def _pem(text: str, info: ValidationInfo[Path]) -> str:
    try:
        pem = text.encode() if "-----BEGIN" in text else (info.context / text).read_bytes()
        text = pem.decode("ascii", "ignore")  # a bundle's comments need not be ASCII
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise Fault("holds no valid PEM certificate; give the CA's PEM text, or a file of it") from None
    except OSError as error:
        raise Fault(f"cannot be read: {error.strerror}; give the CA's PEM text, or a file of it") from None
    return text


def _duration(text: str) -> str:
    try:
        durations.seconds(text)
    except ValueError:
        raise Fault("must be a duration such as 12h") from None
    return text


_NOT_A_MIRROR = "must be host[:port][/path], with no scheme; for HTTP, give that host an entry with plainHTTP"
_NOT_A_NAMESPACE = 'must be the name of a namespace, or "*" for all'
_NO_POD_TOKEN = "must be false: trialhook logs in as itself, and cannot have a pod's token"
_Text = Annotated[str, Rule("must not hold a NUL character", None, lambda text: "\0" not in text)]
_Namespace = Annotated[str, Rule(_NOT_A_NAMESPACE, None, lambda name: name == "*" or names.is_namespace(name))]


class _FileSection(Block):
    """A map in the file. A null counts as absent, since that is what is left when a key's content is commented out."""

    ignores_unknown_fields: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _drop_unused(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        known = {each.alias for each in cls.model_fields.values()}
        unused = {key for key in given if (given[key] is None if key in known else cls.ignores_unknown_fields)}
        return {key: value for key, value in given.items() if key not in unused}


class _HostEntry(_FileSection):
    ca: Annotated[_Text, AfterValidator(_pem)] = ""  # PEM, trusted beside the system's
    plain_http: bool = Field(default=False, alias="plainHTTP")
    allow_addresses: list[Annotated[IPv4Network | IPv6Network, BeforeValidator(_network)]] = Field(default=[])
    mirrors: list[Annotated[str, Rule(_NOT_A_MIRROR, None, _is_mirror)]] = Field(default=[])
    fallback: bool = True

    @model_validator(mode="after")
    def _leaves_something_to_ask(self) -> Self:
        if not self.fallback and not self.mirrors:
            raise Fault("is false, which leaves nothing to ask; add mirrors, or remove it", "fallback")
        return self


class _ImageEntry(_FileSection):
    entrypoint: list[_Text] = Field(default=[])
    cmd: list[_Text] = Field(default=[])
    user: Annotated[_Text, BeforeValidator(lambda user: str(user) if type(user) is int else user)] = ""

    rules = (
        Rule(
            "says nothing; give the image's entrypoint, cmd or user",
            None,
            lambda image: image.entrypoint or image.cmd or image.user,
        ),
    )


class _ProvidersEntry(_FileSection):
    namespaces: list[_Namespace] = Field(min_length=1)
    config: _Text
    bin_dir: _Text


class _RegistriesFile(_FileSection):
    registries: dict[str, _HostEntry] = Field(default={})
    images: dict[str, _ImageEntry] = Field(default={})
    credential_providers: list[_ProvidersEntry] = Field(default=[])

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        seen: dict[str | Reference, str] = {}
        for host in self.registries:
            if not reference.is_host(host):
                rule = "must be named host[:port], as in an image's name, with no scheme, path or wildcard"
                raise Fault(rule, "registries", host)
            if seen.setdefault(host_key(host), host) != host:
                raise Fault("names the same registry as an earlier entry; merge them", "registries", host)
        for name in self.images:
            try:
                if seen.setdefault(_image_key(name), name) != name:
                    raise Fault("names the same image as an earlier entry; remove one", "images", name)
            except faults.LookupFault as fault:
                raise Fault(f"must be named after an image, but {fault.cause}", "images", name) from None
        return self


class _KubeletSection(_FileSection):
    ignores_unknown_fields = True  # the kubelet owns this format


class _KubeletVariable(_KubeletSection):
    name: _Text
    value: _Text = ""


class _TokenAttributes(_KubeletSection):
    require_service_account: Annotated[bool, Rule(_NO_POD_TOKEN, None, lambda required: not required)] = False


class _KubeletProvider(_KubeletSection):
    name: _Text
    api_version: Literal[
        "credentialprovider.kubelet.k8s.io/v1",
        "credentialprovider.kubelet.k8s.io/v1beta1",
        "credentialprovider.kubelet.k8s.io/v1alpha1",
    ]
    match_images: list[_Text] = Field(min_length=1)
    default_cache_duration: Annotated[str, AfterValidator(_duration)]
    args: list[_Text] = Field(default=[])
    env: list[_KubeletVariable] = Field(default=[])
    token_attributes: _TokenAttributes | None = None

    @field_validator("name")
    @classmethod
    def _is_a_program(cls, name: str, info: ValidationInfo[Path]) -> str:
        program = info.context / name
        if program.parent != info.context or not os.access(program, os.X_OK) or not program.is_file():
            raise Fault(f"must name an executable file in {info.context}; put it there, or correct binDir")
        return name


class _KubeletFile(_KubeletSection):
    kind: Literal["CredentialProviderConfig"]
    providers: list[_KubeletProvider] = Field(min_length=1)


def read(path: Path) -> RegistrySettings:
    folder = path.absolute().parent
    file = _load(_RegistriesFile, path, folder)
    hosts = {
        host_key(host): HostSettings(
            each.ca, each.plain_http, tuple(each.allow_addresses), tuple(each.mirrors), each.fallback
        )
        for host, each in file.registries.items()
    }
    images = {
        _image_key(name): ImageConfig(tuple(each.entrypoint), tuple(each.cmd), each.user)
        for name, each in file.images.items()
    }
    providers = tuple(
        ProviderSettings(
            program=folder / entry.bin_dir / each.name,
            args=tuple(each.args),
            env={variable.name: variable.value for variable in each.env},
            api_version=each.api_version,
            patterns=tuple(map(keyring.pattern_of, each.match_images)),
            cache_seconds=durations.seconds(each.default_cache_duration),
            namespaces=frozenset(entry.namespaces),
        )
        for entry in file.credential_providers
        for each in _load(_KubeletFile, folder / entry.config, folder / entry.bin_dir).providers
    )
    return RegistrySettings(hosts, images, providers)


def _load(model: type[B], file: Path, folder: Path) -> B:
    """`file` as a `model`, whose validators look in `folder` for the files that it names."""
    try:
        found = documents.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}; check the path") from None
    if len(found) > 1:
        raise BadInput(f"{file} holds {len(found)} YAML documents; merge them into one")
    try:
        return validate(model, found[0] if found else {}, folder)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def _image_key(name: str) -> Reference:
    image = reference.parse(name)
    return image._replace(tag="") if image.digest else image
