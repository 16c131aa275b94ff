"""What the look-ups of one process have in common, beside their answers."""

import asyncio
import ssl
from collections.abc import Hashable
from weakref import WeakValueDictionary

from webhook.registry.docker import DockerConfig
from webhook.registry.providers import Provider
from webhook.registry.recent import Recent
from webhook.registry.settings import Settings


class Shared:
    def __init__(self, settings: Settings, *, as_user: bool) -> None:
        self.settings = settings
        self.as_user = as_user
        self.providers = [Provider(each) for each in settings.providers]
        self.docker = DockerConfig() if as_user else None
        self.logins: Recent[Hashable, tuple[str, str, float]] = Recent(4 << 20)  # origin, header, expiry
        self.requests = 0
        self._tls: dict[str, ssl.SSLContext] = {}
        self._large_replies: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def large_replies(self, namespace: str) -> asyncio.Semaphore:
        """Turns to read one, which bounds the memory that a namespace's registries can make us hold."""
        return self._large_replies.setdefault(namespace, asyncio.Semaphore(2))

    def tls(self, ca: str) -> ssl.SSLContext:
        """Trusts `ca`, and the system's roots or SSL_CERT_FILE."""
        if ca not in self._tls:
            context = self._tls[ca] = ssl.create_default_context()
            # As the runtime verifies, on every Python: any certificate may be the anchor, and none need be flawless.
            context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
            if ca:
                context.load_verify_locations(cadata=ca)
        return self._tls[ca]
