"""A URL counts as dead only if the web has said so."""

from recrawl.cli.summary import summary
from tests.explorer.conftest import explore  # noqa: F401
from tests.simulated.server import AUTHORITY, Reply, hang_up, page, redirect, stall, tls_context

A = "http://a.example"
DEAD = {f"{A}/404": Reply(status=404), f"{A}/410": Reply(status=410), f"{A}/old": redirect("/404")}
UNKNOWN = {
    **{f"{A}/{status}": Reply(status=status) for status in (403, 429, 500)},
    f"{A}/to-403": redirect("/403"),
    f"{A}/to-500": redirect("/500"),
    f"{A}/loop": redirect("/loop"),
    f"{A}/slow": stall,
    f"{A}/rude": hang_up,
    "https://wrong.example/": page(),
}


def test_a_refusal_or_a_silence_is_unknown(job, web, explore):  # noqa: F811
    web.pages |= DEAD | UNKNOWN | {f"{A}/": page(*DEAD, *UNKNOWN)}
    web.certificates["wrong.example"] = tls_context(AUTHORITY.issue_cert("other.example"))
    job.build(list(web.pages), retries=0, timeout=1, accept_failures="true")
    assert (
        "   1  alive\n"
        "   3  dead: 3 not_found\n"
        "   9  unknown: 2 http_error, 2 server_error, 1 connection_lost, 1 rate_limited, "
        "1 redirect_loop, 1 timeout, 1 tls_wrong_host\n"
    ) in summary(job.run)

    get = explore(job.workdir)
    assert sorted(get("/site", name="a.example").all("#broken td a")) == sorted(DEAD)
    assert get("/page", url=f"{A}/403").all("#from h2") == ["1 page with a link to it"]
