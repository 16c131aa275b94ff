"""What an image says about itself."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Need: TypeAlias = Literal["command", "user", "digest"]


@dataclass(frozen=True, slots=True)
class ImageConfig:
    """An image's config. A field that the look-up did not need may differ on another platform of the image."""

    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    user: str = ""
    digest: str | None = None  # of the index, if there is one; None for an image described in --registries
    warnings: tuple[str, ...] = ()
