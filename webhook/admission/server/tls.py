"""The server's certificate: from a folder, from the replicas' Secret, or a throwaway. It changes with no restart."""

import asyncio
import contextlib
import os
import ssl
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from webhook.admission.certificates.issuing import Pair, issue
from webhook.admission.certificates.shared import ROUND_SECONDS, SharedCertificate
from webhook.errors import BadInput, Failure
from webhook.kube.client.api import Api, ApiError
from webhook.log import log

_FOLDER_POLL_SECONDS = 0.5
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Certificate:
    """The serving certificate, which can be replaced while the server runs.

    Each pair gets an SSL context of its own, and `context` switches every new connection to the latest. Reloading one
    context would not do: OpenSSL keeps a certificate for each key type, and might go on serving the old one.
    """

    def __init__(self, client_ca: Path | None) -> None:
        self._client_ca = _read(client_ca, "--client-ca") if client_ca else None
        self._pair: Pair | None = None
        self.expires: float | None = None
        self.context = self._latest = self._new_context()
        self.context.sni_callback = self._use_latest_context

    def load(self, pair: Pair) -> None:
        """Serves `pair` from now on. The first call makes the server ready."""
        if pair != self._pair:
            self.present(pair)
            self._pair, self.expires = pair, pair.expires.timestamp()
            log("info", "certificate loaded", expires=pair.expires)

    def present(self, pair: Pair) -> None:
        """Shows `pair` to new connections, without making the server ready. Raises BadInput if it is not valid."""
        context = self._new_context()
        try:
            _ = pair.expires  # raises ValueError for a certificate that cannot be parsed
            with _as_file(pair.chain) as chain, _as_file(pair.key) as key:
                context.load_cert_chain(chain, key, password=b"")  # with none, OpenSSL would prompt for one
        except (ssl.SSLError, ValueError):
            raise BadInput("tls.crt and tls.key must hold a PEM certificate and its own, unencrypted key") from None
        self._latest = context

    def _use_latest_context(
        self, connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object
    ) -> None:
        connection.context = self._latest

    def _new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if self._client_ca is not None:
            context.verify_mode = ssl.CERT_OPTIONAL  # the kubelet and Prometheus have no certificate to show
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the CA may be an intermediate one
            try:
                context.load_verify_locations(cadata=self._client_ca.decode("ascii", "ignore"))
            except (ssl.SSLError, ValueError):
                raise BadInput("--client-ca holds no PEM certificate; give the CA of the API server's client") from None
        return context


@contextlib.asynccontextmanager
async def serving_certificate(
    *, cert_dir: Path | None, client_ca: Path | None, api: Api | None, namespace: str, host: str
) -> AsyncIterator[Certificate]:
    """Keeps a certificate current: from `cert_dir`, else from the Secret behind `api`, else a throwaway one."""
    certificate = Certificate(client_ca)
    with contextlib.ExitStack() as stack:

        def refresh_from(source: Callable[[], Awaitable[Pair]], seconds: float) -> None:
            stack.callback(asyncio.create_task(_keep_refreshing(certificate, source, seconds)).cancel)

        if cert_dir:
            certificate.load(_pair_in(cert_dir))
            refresh_from(lambda: asyncio.to_thread(_pair_in, cert_dir), _FOLDER_POLL_SECONDS)
        elif api:
            certificate.present(issue(LOOPBACK))  # for the liveness probe, until the Secret has been read
            refresh_from(SharedCertificate(api, namespace).round, ROUND_SECONDS)
        else:
            pair = issue([*LOOPBACK, host or "localhost"])
            certificate.load(pair)
            ca_file = stack.enter_context(tempfile.NamedTemporaryFile(buffering=0, prefix="trialhook-", suffix=".crt"))
            ca_file.write(pair.ca)
            log("info", "throwaway certificate", ca=ca_file.name)
        yield certificate


async def _keep_refreshing(certificate: Certificate, source: Callable[[], Awaitable[Pair]], seconds: float) -> None:
    """Loads the pair from `source` every `seconds`. On a failure the current pair stays, and the cause is logged."""
    reported = None
    while True:
        try:
            certificate.load(await source())
            reported = None
        except Exception as error:
            lost_a_race = isinstance(error, ApiError) and error.status == 409
            cause = str(error) if isinstance(error, Failure) else type(error).__name__
            if cause != reported and not lost_a_race:
                log("warning", "certificate not refreshed", cause=cause)
                reported = cause
        await asyncio.sleep(seconds)


def _pair_in(folder: Path) -> Pair:
    return Pair(_read(folder / "tls.crt", "--cert-dir"), _read(folder / "tls.key", "--cert-dir"))


def _read(path: Path, flag: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{flag}: cannot read {path} ({error.strerror}); check the path and its mode") from None


@contextlib.contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    """A path from which OpenSSL can read `data`. On Linux it is in memory, so no writable folder is needed."""
    with os.fdopen(os.memfd_create("tls"), "wb") if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"
