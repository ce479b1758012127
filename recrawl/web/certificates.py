"""Completes a chain of certificates from which a server has left out its issuers.

A certificate names the URL of its issuer's in the extension AIA (RFC 5280, 4.2.2.1). Anyone on the
way may have forged what that URL gives, so it is used only once it leads to a trusted authority.
"""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509 import verification
from cryptography.x509.oid import AuthorityInformationAccessOID

from recrawl.web.addresses import literal_address
from recrawl.web.urls import canonical

_FLAWS = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.ExtensionNotFound)
_ANY = verification.Criticality.AGNOSTIC


def _check_is_authority(_: object, __: object, constraints: x509.BasicConstraints) -> None:
    if not constraints.ca:
        raise ValueError


def _check_may_sign(_: object, __: object, usage: x509.KeyUsage | None) -> None:
    if usage and not usage.key_cert_sign:
        raise ValueError


# The library's defaults ask more of an authority than browsers and OpenSSL do.
_OF_ISSUERS = (
    verification.ExtensionPolicy.permit_all()
    .require_present(x509.BasicConstraints, _ANY, _check_is_authority)
    .may_be_present(x509.KeyUsage, _ANY, _check_may_sign)
)
# curl judges the server's own certificate, as it does any other.
_OF_SERVERS = verification.ExtensionPolicy.permit_all().require_present(
    x509.SubjectAlternativeName, _ANY, None
)


def parse(files: Iterable[bytes]) -> list[x509.Certificate]:
    """Each file may be in PEM, DER or PKCS #7. One that is none of these gives nothing."""
    found: list[x509.Certificate] = []
    with warnings.catch_warnings(action="ignore"):  # Some trusted authorities break the RFC.
        for file in files:
            for load in (
                x509.load_pem_x509_certificates,
                lambda der: [x509.load_der_x509_certificate(der)],
                pkcs7.load_der_pkcs7_certificates,
            ):
                with suppress(Exception):
                    found += load(file)
                    break
    return found


def issuer_urls(chain: list[x509.Certificate]) -> list[str]:
    """Where to find the issuers of the certificates, apart from those that are among them."""
    urls = []
    for certificate in chain:
        with suppress(*_FLAWS, x509.UnsupportedGeneralNameType):
            if all(other.subject != certificate.issuer for other in chain):
                access = certificate.extensions.get_extension_for_class(
                    x509.AuthorityInformationAccess
                )
                urls += [
                    canonical(way.access_location.value)
                    for way in access.value
                    if way.access_method == AuthorityInformationAccessOID.CA_ISSUERS
                    and isinstance(way.access_location, x509.UniformResourceIdentifier)
                ]
    return [url for url in urls if isinstance(url, str)]


def verified_issuers(
    chain: list[x509.Certificate], roots: list[x509.Certificate], host: str, now: float
) -> bytes | None:
    """The issuers of the first certificate up to one of the roots, in PEM, if they lead there."""
    with suppress(*_FLAWS, verification.VerificationError, x509.UnsupportedGeneralNameType):
        address = literal_address(host)
        name = x509.IPAddress(ip_address(address)) if address else x509.DNSName(host.rstrip("."))
        policy = verification.PolicyBuilder().store(verification.Store(roots))
        policy = policy.extension_policies(ca_policy=_OF_ISSUERS, ee_policy=_OF_SERVERS)
        verifier = policy.time(datetime.fromtimestamp(now, UTC)).build_server_verifier(name)
        way = verifier.verify(chain[0], chain[1:])
        return b"".join(issuer.public_bytes(Encoding.PEM) for issuer in way[1:])
    return None
