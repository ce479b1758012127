"""Servers that leave out their intermediate certificates, and name them by AIA."""

from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from recrawl import RecrawlError
from tests.simulated.server import AUTHORITY, Reply, in_turn, page, redirect, tls_context

OK, REFUSED = ("ok", "html"), ("failed", "tls_incomplete_chain")


def certificate_of(authority):
    return x509.load_pem_x509_certificate(authority.cert_pem.bytes())


def der(certificate):
    return Reply(
        certificate.public_bytes(Encoding.DER), headers={"Content-Type": "application/pkix-cert"}
    )


def naming_its_issuer(certificate, issuer, url, expired=False):
    start = datetime.now(UTC) - timedelta(days=9)
    builder = x509.CertificateBuilder(
        certificate.issuer,
        certificate.subject,
        certificate.public_key(),
        certificate.serial_number,
        start,
        start + timedelta(days=1 if expired else 99),
        [*certificate.extensions],
    )
    place = x509.UniformResourceIdentifier(url)
    access = [x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, place)]
    builder = builder.add_extension(x509.AuthorityInformationAccess(access), critical=False)
    return builder.sign(load_pem_private_key(issuer.private_key_pem.bytes(), None), SHA256())


def serve(web, name, issuer, url, port="", **options):
    """A site with two pages that shows only its own certificate. Returns their URLs."""
    host = f"{name}.example"
    leaf = issuer.issue_cert(options.pop("for_host", host))
    own = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes())
    own = naming_its_issuer(own, issuer, url, **options).public_bytes(Encoding.PEM)
    leaf.private_key_and_cert_chain_pem = trustme.Blob(leaf.private_key_pem.bytes() + own)
    web.certificates[host] = tls_context(leaf)
    urls = [f"https://{host}{port}/{n}" for n in range(2)]
    web.pages |= {url: page(head=f"<title>{url.upper()}</title>") for url in urls}
    return urls


def test_a_missing_issuer_is_fetched_once_however_it_is_served(job, web):
    issuer = AUTHORITY.create_child_ca()
    lower, its = issuer.create_child_ca(), certificate_of(issuer)
    files = {
        "der": der(its),
        "pem": Reply(issuer.cert_pem.bytes()),
        "p7c": Reply(pkcs7.serialize_certificates([its], Encoding.DER)),
        "moved": redirect("/der"),
        "busy": in_turn(Reply(status=500), der(its)),
        "lower": der(naming_its_issuer(certificate_of(lower), issuer, "http://ca.example/pem")),
    }
    web.pages |= {f"http://ca.example/{name}": reply for name, reply in files.items()}
    urls = serve(web, "second", issuer, "http://ca.example/p7c")
    for name in files:
        urls += serve(web, name, lower if name == "lower" else issuer, f"http://ca.example/{name}")
    assert job.crawl(urls, delay=0.01).results() == dict.fromkeys(urls, OK)
    assert web.requested().count("http://ca.example/p7c") == 1
    assert web.shortest_gap() >= 0.01


def with_extensions(authority, signer, *extensions):
    old = certificate_of(authority)
    times = old.not_valid_before_utc, old.not_valid_after_utc
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 1, *times)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(load_pem_private_key(signer.private_key_pem.bytes(), None), SHA256())


def test_an_issuer_needs_only_what_openssl_asks_of_it(job, web):
    issuer, expected = AUTHORITY.create_child_ca(), {}
    is_authority = x509.BasicConstraints(ca=True, path_length=None)
    for name, extensions, result in [
        ("plain", [is_authority], OK),
        ("bare", [x509.SubjectKeyIdentifier(b"1")], REFUSED),
        ("no-signing", [is_authority, x509.KeyUsage(True, *[False] * 8)], REFUSED),
        ("for-mail", [is_authority, x509.ExtendedKeyUsage([x509.OID_EMAIL_PROTECTION])], REFUSED),
    ]:
        web.pages[f"http://ca.example/{name}"] = der(
            with_extensions(issuer, AUTHORITY, *extensions)
        )
        expected |= dict.fromkeys(serve(web, name, issuer, f"http://ca.example/{name}"), result)
    results = job.crawl(expected, accept_failures=True).results()
    assert {url: result[0] for url, result in results.items()} == {
        u: r[0] for u, r in expected.items()
    }


def test_a_mended_site_may_change_to_another_trusted_authority(job, web):
    issuer, other = AUTHORITY.create_child_ca(), trustme.CA()
    (both := job.folder / "both.pem").write_bytes(
        AUTHORITY.cert_pem.bytes() + other.cert_pem.bytes()
    )
    web.pages["http://ca.example/"] = der(certificate_of(issuer))
    urls, leaf = serve(web, "a", issuer, "http://ca.example/"), other.issue_cert("a.example")
    chain = leaf.private_key_and_cert_chain_pem.bytes() + other.cert_pem.bytes()
    leaf.private_key_and_cert_chain_pem = trustme.Blob(chain)

    def change(request):
        web.certificates["a.example"] = tls_context(leaf)
        Reply(status=404, headers={"Connection": "close"})(request)

    web.pages["https://a.example/robots.txt"] = change
    assert job.crawl(urls, ca_file=both).results() == dict.fromkeys(urls, OK)


def test_a_chain_that_leads_to_no_trusted_authority_is_still_refused(job, web):
    good, stranger = AUTHORITY.create_child_ca(), trustme.CA()
    below_stranger = stranger.create_child_ca()
    linked = naming_its_issuer(certificate_of(below_stranger), stranger, "http://ca.example/root")
    site = AUTHORITY.issue_cert("site.example")  # Its owner may sign nothing.
    pretender = trustme.CA.from_pem(site.cert_chain_pems[0].bytes(), site.private_key_pem.bytes())
    cases = {
        "no-authority": (pretender, der(certificate_of(pretender)), {}),
        "root": (stranger, der(certificate_of(stranger)), {}),
        "intermediate": (below_stranger, der(linked), {}),
        "not-its-issuer": (below_stranger, der(certificate_of(good)), {}),
        "expired": (good, der(certificate_of(good)), {"expired": True}),
        "other-host": (good, der(certificate_of(good)), {"for_host": "other.example"}),
        "rubbish": (good, Reply("<html>"), {}),
        "missing": (good, Reply(status=404), {}),
        "away": (good, Reply(status=500), {}),
        "loop": (good, redirect("/loop"), {}),
    }
    urls = serve(web, "excluded", good, "http://no.example/")
    urls += serve(web, "file", good, "file:///etc/ssl/cert.pem")
    web.pages["http://no.example/"] = der(certificate_of(good))
    for name, (issuer, reply, options) in cases.items():
        web.pages[f"http://ca.example/{name}"] = reply
        urls += serve(web, name, issuer, f"http://ca.example/{name}", **options)
    (exclusions := job.folder / "exclude.txt").write_text("no.example")
    results = job.crawl(urls, exclude=exclusions, accept_failures=True).results()
    wrong_host = {url: ("failed", "tls_wrong_host") for url in urls if "other-host" in url}
    assert results == dict.fromkeys(urls, REFUSED) | wrong_host
    assert {request.host for request in web.log} == {"ca.example"}


def test_an_issuer_is_not_fetched_from_a_private_address(job, web, monkeypatch):
    # One loopback address plays a public one.
    monkeypatch.setattr("recrawl.crawl.transport.dns.is_public", lambda at: at == "127.0.0.2")
    web.listen("127.0.0.2")
    issuer, port, expected = AUTHORITY.create_child_ca(), f":{web.port}", {}
    web.pages[f"http://ca.example{port}/inward"] = redirect(f"http://127.0.0.1{port}/")
    for name, place, result in [
        ("public", f"ca.example{port}/", OK),
        ("literal", f"127.0.0.1{port}/", REFUSED),
        ("named", f"inner.example{port}/", REFUSED),
        ("redirected", f"ca.example{port}/inward", REFUSED),
    ]:
        web.pages.setdefault(f"http://{place}", der(certificate_of(issuer)))
        expected |= dict.fromkeys(serve(web, name, issuer, f"http://{place}", port), result)

    def look_up(host):
        return ["127.0.0.1" if host == "inner.example" else "127.0.0.2"]

    assert job.crawl(expected, look_up, connect_to="none", ip_delay=0).results() == expected
    assert {request.address for request in web.log} == {"127.0.0.2"}


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_the_variables_of_openssl_name_the_authorities(job, web, monkeypatch, variable):
    issuer = AUTHORITY.create_child_ca()
    web.pages |= {"https://a.example/": page(), "http://ca.example/": der(certificate_of(issuer))}
    urls = ["https://a.example/", *serve(web, "b", issuer, "http://ca.example/")]
    assert job.build(urls, ca_file="none").results() == dict.fromkeys(urls, REFUSED)
    AUTHORITY.cert_pem.write_to_path(file := job.folder / "0123abcd.0")
    monkeypatch.setenv(variable, str(file if variable == "SSL_CERT_FILE" else job.folder))
    assert job.build(urls, ca_file="none").results() == dict.fromkeys(urls, OK)


@pytest.mark.parametrize("name", ["missing", "der"])
def test_a_variable_that_names_no_pem_file_is_our_error(job, monkeypatch, name):
    (job.folder / "der").write_bytes(certificate_of(AUTHORITY).public_bytes(Encoding.DER))
    monkeypatch.setenv("SSL_CERT_FILE", str(job.folder / name))
    with pytest.raises(RecrawlError, match=rf"/{name} cannot be read.*SSL_CERT_FILE"):
        job.crawl(["https://a.example/"], ca_file="none")
