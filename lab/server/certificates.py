"""A lab's own CA, and the certificate for loopback that all its servers show."""

import hashlib
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from spnego.channel_bindings import GssChannelBindings

from lab.farm import Lab
from lab.farm.folder import write_privately


class Identity:
    """Made on a lab's first start, and kept."""

    def __init__(self, lab: Lab) -> None:
        server_file = lab.private / "server.pem"
        if not lab.ca_file.exists():
            ca, server = _issue()
            write_privately(server_file, server)
            write_privately(lab.ca_file, ca)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(server_file)
        certificate = x509.load_pem_x509_certificate(server_file.read_bytes())
        digest = hashlib.sha256(certificate.public_bytes(Encoding.DER)).digest()
        self.channel_bindings = GssChannelBindings(
            application_data=b"tls-server-end-point:" + digest
        )


def _issue() -> tuple[bytes, bytes]:
    """The CA's certificate, and the server's with its key. The CA's key is never stored."""
    ca_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    ca_name = x509.Name.from_rfc4514_string("CN=PVS lab CA")
    now = datetime.now(UTC)

    def certificate(
        name: x509.Name, key: ec.EllipticCurvePrivateKey, purpose: x509.ExtensionType
    ) -> bytes:
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
        builder = (
            x509.CertificateBuilder(ca_name, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=3650))
            .add_extension(x509.BasicConstraints(ca=key is ca_key, path_length=None), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer, False)
            .add_extension(purpose, False)
        )
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    signs_certificates = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    server = certificate(x509.Name.from_rfc4514_string("CN=PVS lab server"), server_key, loopback)
    key = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate(ca_name, ca_key, signs_certificates), server + key
