"""Issues and checks serving certificates. Each has a new CA whose key is discarded, so it can sign nothing else."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID

LIFETIME = timedelta(days=365)
RENEW_BEFORE = LIFETIME / 3
_CLOCK_SKEW = timedelta(days=1)
_PEM = serialization.Encoding.PEM
_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


@dataclass(frozen=True, slots=True)
class Pair:
    """A certificate chain, its key and, where it is known, its CA; all PEM."""

    chain: bytes
    key: bytes = field(repr=False)
    ca: bytes = b""

    @property
    def expires(self) -> datetime:
        return x509.load_pem_x509_certificate(self.chain).not_valid_after_utc


def issue(hosts: Iterable[str]) -> Pair:
    """A new certificate for these DNS names or addresses, with its key and its own new CA."""
    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = _name(f"trialhook CA {x509.random_serial_number():x}"[:25])
    now = datetime.now(UTC)

    def sign(subject: x509.Name, own_key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        is_ca = own_key is ca_key
        usage = _key_usage(is_ca)
        builder = (
            x509.CertificateBuilder(issuer, subject, own_key.public_key(), x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SKEW)
            .not_valid_after(now + LIFETIME)
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=0 if is_ca else None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(own_key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(_PEM)

    names = x509.SubjectAlternativeName([_general_name(host) for host in dict.fromkeys(hosts)])
    return Pair(
        chain=sign(_name("trialhook"), key, names, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])),
        key=key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        ca=sign(issuer, ca_key),
    )


def renewal_cause(pair: Pair, host: str) -> str | None:
    """Why `pair` must be replaced as the certificate of `host`; None if it is still good."""
    try:
        certificate = x509.load_pem_x509_certificate(pair.chain)
        key = serialization.load_pem_private_key(pair.key, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return "there is no readable certificate and key"
    if key.public_key() != certificate.public_key():
        return "the key is not the certificate's"
    now = datetime.now(UTC)
    if cause := distrust(pair.chain, pair.ca, host, now):
        return cause
    return "it is due for renewal" if distrust(pair.chain, pair.ca, host, now + RENEW_BEFORE) else None


def distrust(chain: bytes, bundle: bytes, host: str, when: datetime) -> str | None:
    """Why a client that trusts `bundle` would refuse `chain` from `host` at that time, if it would."""
    # Like Go's client in the API server, and unlike a browser, ask for no particular extensions.
    anything = verification.ExtensionPolicy.permit_all()
    ca_policy = anything.require_present(x509.BasicConstraints, verification.Criticality.AGNOSTIC, None)
    leaf_policy = anything.require_present(x509.SubjectAlternativeName, verification.Criticality.AGNOSTIC, None)
    try:
        certificate, *intermediates = x509.load_pem_x509_certificates(chain)
        if certificate.not_valid_after_utc < when:
            return f"it expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
        policy = verification.PolicyBuilder().store(verification.Store(x509.load_pem_x509_certificates(bundle)))
        policy = policy.time(when).extension_policies(ca_policy=ca_policy, ee_policy=leaf_policy)
        policy.build_server_verifier(x509.DNSName(host)).verify(certificate, intermediates)
    except (ValueError, verification.VerificationError):
        return f"the CA does not vouch for it as {host}"
    return None


def split(bundle: bytes) -> list[bytes]:
    """The certificates in a PEM bundle, less anything else."""
    return [found + b"\n" for found in _PEM_CERTIFICATE.findall(bundle)]


def _key_usage(is_ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=not is_ca,
        key_cert_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
