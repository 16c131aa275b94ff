"""What an image says about itself, read from its registry with the access that the pod's node would have.

A look-up goes down one path: client (the answer, or the denial) -> cache -> fetch (mirrors and credentials in turn)
-> contents (indexes, manifests, configs) -> repository (logging in, digests) -> transport (HTTP behind the guard).
"""

from webhook.registry.client import Registry
from webhook.registry.lookup import Lookup, PullSecret
from webhook.registry.settings import Settings, load_settings

__all__ = ["Lookup", "PullSecret", "Registry", "Settings", "load_settings"]
