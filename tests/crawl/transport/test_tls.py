import ssl
from datetime import UTC, datetime

import pytest
import trustme

from recrawl import RecrawlError
from tests.simulated.server import AUTHORITY, page, raw, tls_context

A = "https://a.example/"


def without_its_chain(certificate):
    del certificate.cert_chain_pems[1:]
    certificate.private_key_and_cert_chain_pem = trustme.Blob(
        certificate.private_key_pem.bytes() + certificate.cert_chain_pems[0].bytes()
    )
    return certificate


def test_each_bad_certificate_has_its_reason_and_a_setting_accepts_it(job, web):
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    certificates = {
        "expired": AUTHORITY.issue_cert("expired.example", not_after=long_ago),
        "incomplete-chain": without_its_chain(
            AUTHORITY.create_child_ca().issue_cert("incomplete-chain.example")
        ),
        "wrong-host": AUTHORITY.issue_cert("other.example"),
    }
    web.certificates = {f"{name}.example": tls_context(c) for name, c in certificates.items()}
    reasons = {f"https://{name}.example/": f"tls_{name.replace('-', '_')}" for name in certificates}
    web.pages |= dict.fromkeys(reasons, page())
    assert job.crawl(reasons).results() == {url: ("failed", why) for url, why in reasons.items()}
    assert not web.log
    assert job.crawl(insecure_tls=True).results() == dict.fromkeys(reasons, ("ok", "html"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_0_has_its_reason_and_the_setting_accepts_it(job, web):
    web.tls = tls_context(AUTHORITY.issue_cert("a.example"))
    web.tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    web.tls.minimum_version = web.tls.maximum_version = ssl.TLSVersion.TLSv1
    web.pages[A] = page()
    assert job.crawl([A]).results() == {A: ("failed", "tls_too_old")}
    assert job.crawl(insecure_tls=True).results() == {A: ("ok", "html")}


def test_a_broken_http2_is_left_for_http1(job, web):
    web.tls = tls_context(AUTHORITY.issue_cert("a.example"))
    web.tls.set_alpn_protocols(["h2", "http/1.1"])
    web.pages[A] = page()
    job.crawl([A], retries=0)
    assert job.sql("SELECT outcome, attempts FROM pages") == [("ok", 1)]


def test_a_body_may_end_with_the_connection(job, web):
    web.pages[A] = raw(b"HTTP/1.0 200 OK\r\n\r\n<a href=/x>")
    assert job.crawl([A]).results() == {A: ("ok", "html")}


def test_certificates_that_cannot_be_read_are_our_error(job, web):
    web.pages[A] = page()
    job.write_list([A]).begin(accept_failures=True)
    authority = (job.folder / "ca.pem").rename(job.folder / "moved.pem")
    with pytest.raises(RecrawlError, match=r"crawl\.ca_file"):
        job.proceed()
    authority.rename(job.folder / "ca.pem")
    assert job.crawl().results() == {A: ("ok", "html")}


def test_an_edit_to_the_trusted_certificates_asks_again_for_what_they_refused(job, web):
    web.pages[A] = page()
    trustme.CA().cert_pem.write_to_path(job.folder / "ca.pem")
    assert job.build([A]).results() == {A: ("failed", "tls_incomplete_chain")}
    AUTHORITY.cert_pem.write_to_path(job.folder / "ca.pem", append=True)
    assert job.luigi().returncode == 0
    assert job.results() == {A: ("ok", "html")}
