"""Whom the portal trusts, and how it signs in."""

import hashlib
import ssl
from dataclasses import dataclass, field
from typing import Any

from requests.adapters import HTTPAdapter
from requests.auth import AuthBase
from requests_credssp import HttpCredSSPAuth
from urllib3 import HTTPSConnectionPool
from urllib3.connection import HTTPSConnection
from winrm.protocol import Protocol

from workers.remote.errors import CertificateRejected, SignInRefused

PATCHED_CREDSSP = 5  # earlier versions can be relayed (CVE-2018-0886)


@dataclass(frozen=True)
class Endpoint:
    url: str
    username: str
    password: str = field(repr=False)
    ca_certificate: str = field(default="", repr=False)  # PEM; empty means the system's CAs
    server: str = ""  # if given, a machine of another name runs nothing
    authentication: str = "ntlm"  # or kerberos, or credssp
    pins: tuple[str, ...] = ()  # SHA-256 in hex. If any, these certificates alone are trusted


def open_protocol(endpoint: Endpoint) -> Protocol:
    if not endpoint.username or not endpoint.password:
        raise SignInRefused("The farm's account lacks a user name or password. Enter both.")
    protocol = Protocol(
        endpoint.url, "ntlm", endpoint.username, endpoint.password, ca_trust_path="", proxy=None
    )
    session = protocol.transport.build_session()
    session.verify = True  # by the adapter below, whatever the environment names
    session.trust_env = False
    session.proxies = {}
    session.max_redirects = 0  # credentials go to the address that was given, or nowhere
    session.mount("https://", _Pinned(endpoint) if endpoint.pins else _TrustOnly(endpoint))
    if endpoint.authentication == "credssp":
        session.auth = HttpCredSSPAuth(
            endpoint.username, endpoint.password, minimum_version=PATCHED_CREDSSP
        )
    elif endpoint.authentication == "kerberos":
        session.auth = _kerberos(endpoint)
    return protocol


def _kerberos(endpoint: Endpoint) -> AuthBase:
    """pywinrm's own needs a ticket from kinit. This gets one with the password."""
    try:
        from requests_kerberos import DISABLED, HTTPKerberosAuth
    except ImportError:
        raise SignInRefused(
            "This worker cannot speak Kerberos. Install pvs-portal[kerberos] on every worker, "
            "or choose NTLM or CredSSP in the farm's settings."
        ) from None
    auth: AuthBase = HTTPKerberosAuth(
        mutual_authentication=DISABLED,  # TLS has proved who the server is
        delegate=True,
        principal=endpoint.username,
        password=endpoint.password,
    )
    return auth


class _TrustOnly(HTTPAdapter):
    """Validates certificates against one set of CAs, to which requests may not add its own."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        try:
            context = ssl.create_default_context(cadata=endpoint.ca_certificate or None)
        except (ssl.SSLError, TypeError) as error:  # TypeError: text that is not ASCII
            raise CertificateRejected(
                "The CA certificate cannot be read. Give it as PEM text, from its "
                "'-----BEGIN CERTIFICATE-----' line to its END line."
            ) from error
        self.init_poolmanager(1, 1, ssl_context=context)

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        conn.cert_reqs = "CERT_REQUIRED"


class _Pinned(HTTPAdapter):
    """urllib3 can pin one certificate, but each server of a farm has its own."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()

        class PinnedConnection(HTTPSConnection):
            def connect(self) -> None:
                super().connect()
                assert isinstance(self.sock, ssl.SSLSocket)
                shown = hashlib.sha256(self.sock.getpeercert(binary_form=True) or b"").hexdigest()
                if shown not in endpoint.pins:
                    self.close()
                    raise CertificateRejected(
                        f"{self.host}:{self.port} showed a certificate that is not pinned, with "
                        f"the SHA-256 fingerprint {shown}. Pin it only if the server itself "
                        "gives the same fingerprint."
                    )
                self.is_verified = True

        class PinnedPool(HTTPSConnectionPool):
            ConnectionCls = PinnedConnection

        self.poolmanager.pool_classes_by_scheme = {"https": PinnedPool}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        conn.cert_reqs = "CERT_NONE"  # the pin takes the place of CA and host name
