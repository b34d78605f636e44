"""The certificate with which a server speaks HTTPS to other machines, when none is named.

An iPhone trusts only a root certificate, so one is made, and signs the server's own. The root's key
is never stored: a phone that trusts it trusts this server's names, and nothing else.
"""

import ipaddress
import ssl
from collections.abc import Collection
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mmslr.safety import InputError, atomic_path
from mmslr.safety.cache import user_cache
from mmslr.safety.checksums import digest

# Apple refuses a certificate that lasts much longer than a year.
_VALID, _RENEWED_WITHIN = timedelta(days=390), timedelta(days=14)
_PEM = serialization.Encoding.PEM
_KEY_USES = (
    'digital_signature content_commitment key_encipherment data_encipherment key_agreement '
    'key_cert_sign crl_sign encipher_only decipher_only'
)


def check_certificate(certificate: str | Path, key: str | None = None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(
            f'{certificate}: not a PEM certificate with its key ({error.strerror}). Check '
            '--certificate and --key.'
        ) from error


def own_certificate(names: Collection[str]) -> Path:
    """A PEM file with a key, its certificate for these hosts and addresses, and their root.

    It is kept in the cache, so that a phone has to trust it only once for each network.
    """
    path = user_cache() / 'certificates' / f'{digest(sorted(names))[:16]}.pem'
    if not _is_usable(path):
        with atomic_path(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(_make(sorted(names)))
    return path


def root_of(path: Path) -> bytes:
    """In DER, which a phone offers to install."""
    root = x509.load_pem_x509_certificates(path.read_bytes())[-1]
    return root.public_bytes(serialization.Encoding.DER)


def _is_usable(path: Path) -> bool:
    try:
        check_certificate(path)
        own, _ = x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        return False
    return own.not_valid_after_utc > datetime.now(timezone.utc) + _RENEWED_WITHIN


def _make(names: list[str]) -> bytes:
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    # Browsers mix up two roots of one name.
    root_name = _common_name(f'mmslr root {x509.random_serial_number():x}'[:19])

    def signed(name: x509.Name, owner: ec.EllipticCurvePrivateKey, is_root: bool) -> bytes:
        # A phone's clock may be behind.
        start = datetime.now(timezone.utc) - timedelta(days=1)
        use = 'key_cert_sign' if is_root else 'digital_signature'
        builder = (
            x509.CertificateBuilder()
            .subject_name(name)
            .issuer_name(root_name)
            .public_key(owner.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(start)
            .not_valid_after(start + _VALID)
            .add_extension(x509.BasicConstraints(is_root, 0 if is_root else None), critical=True)
            .add_extension(x509.KeyUsage(*(one == use for one in _KEY_USES.split())), critical=True)
        )
        extensions: list[x509.ExtensionType] = [
            x509.SubjectKeyIdentifier.from_public_key(owner.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()),
        ]
        if not is_root:
            extensions.append(x509.SubjectAlternativeName(map(_alternative_name, names)))
            extensions.append(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]))
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(root_key, hashes.SHA256()).public_bytes(_PEM)

    secret = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return secret + signed(_common_name('mmslr'), key, False) + signed(root_name, root_key, True)


def _common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode('idna').decode())
