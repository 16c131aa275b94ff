"""What is asked about an image, and what is found out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.kube import Json
from webhook.kube.images import Image, Need
from webhook.registry.platforms import Nodes
from webhook.registry.reference import Reference


@dataclass(frozen=True, slots=True)
class PullSecret:
    name: str
    secret: Json | None = field(repr=False)  # the whole Secret, or None and `problem` says why
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Lookup:
    image: str
    field: str  # where the image is named, such as spec.containers[0].image
    namespace: str
    secrets: tuple[PullSecret, ...]
    node_selector: Json
    node_affinity: Json | None
    pull_policy: str
    needs: frozenset[Need]
    has_args: bool


class Question(NamedTuple):
    """Look-ups share an answer, or the work of finding it, only where all of this is equal."""

    namespace: str
    credentials: bytes  # the Secrets' fingerprint; the namespace decides which credential providers join them
    reference: Reference
    nodes: Nodes | None  # None where the digest is enough


class Answer(NamedTuple):
    digest: str
    announced: str  # the digest according to the registry's header
    images: dict[Image, list[str]]  # each different one, with the platforms that have it
