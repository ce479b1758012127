"""The pages of bot filters, cut down to the markup by which each vendor's is known."""

import pytest

from tests.web.test_pages import read

CHALLENGES = {
    "Cloudflare": '<form id="challenge-form" action="/?__cf_chl_f_tk=x" method="POST"></form>',
    "Cloudflare, managed": "<script>window._cf_chl_opt={cType: 'managed'}</script>",
    "Akamai": '<div id="sec-if-cpt-container"></div><script src="/x.js"></script>',
    "Akamai, proof of work": '<iframe src="/_sec/cp_challenge/ak-challenge-4-3.htm"></iframe>',
    "Fastly": "<script>loadScript('/_fs-ch-1T1wmsGaOgGaSxcX/errors.js')</script>",
    "AWS WAF": '<script>window.gokuProps = {"key": "x"}</script>',
    "DataDome": '<script src="https://ct.captcha-delivery.com/c.js"></script>',
    "HUMAN": '<div id="px-captcha"></div><script src="/x/captcha.js"></script>',
    "Imperva": '<iframe src="/_Incapsula_Resource?CWUDNSAI=9&xinfo=1"></iframe>',
    "SiteGround": '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">',
    "Sucuri": "<script>var s={},sucuri_cloudproxy_js='',S='x'</script>",
    "Anubis": '<script id="anubis_challenge" type="application/json">{}</script><a href=/about>',
}
REAL = {
    "an article on them": "<script></script><p>Look for <code>window._cf_chl_opt</code> there.",
    "a beacon": '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
    "Akamai's overlay": '<link rel="stylesheet" href="/_sec/cp_challenge/sec-4-1.css">'
    '<script src="/_sec/cp_challenge/sec-cpt-4-1.js"></script>',
    "Fastly's sensor": '<script src="/_fs-ch-1T1wmsGaOgGaSxcX/assets/script.js"></script>',
    "DataDome's host": '<link rel=preconnect href="//ct.captcha-delivery.com"><script></script>',
    "a pasted link": '<script></script><a href="http://b.example/?__cf_chl_tk=abc">see</a>',
    "a like name": '<form><button class="btn bm-verify-email"></form>',
    "a quiz": '<form id="challenge-form"></form>',
    "a contact form": '<form><div class="g-recaptcha"></div></form>',
    "a full page": CHALLENGES["HUMAN"] + "".join(f"<a href=/{n}>" for n in range(20)),
}


@pytest.mark.parametrize("status", [200, 202, 403, 405, 429, 503])
def test_a_challenge_is_known_whatever_its_status(status):
    pages = {vendor: read(body, status) for vendor, body in CHALLENGES.items()}
    assert {vendor: (page.detail, page.links) for vendor, page in pages.items()} == dict.fromkeys(
        CHALLENGES, ("bot_challenge", [])
    )


@pytest.mark.parametrize("body", REAL.values(), ids=REAL)
def test_a_real_page_that_comes_close_is_none(body):
    assert read(body).detail == "html"


def test_a_missing_page_with_a_vendor_s_usual_script_is_still_missing():
    assert read(REAL["Akamai's overlay"], 404).detail == "not_found"
