from contextlib import closing

import pytest

from recrawl.analysis import stage
from recrawl.search import indexing
from tests.driving import Job
from tests.simulated.server import Reply, Web, redirect

A, B = "http://www.a.example", "http://b.example"
HOSTILE = "<script>document.title='hacked'</script><img src=x>\x1b[31m{{7*7}}"
GERMAN = "Das ist eine deutsche Seite, und wir schreiben sie für unsere Leser. "
ENGLISH = "This is an English page, and we have written it for our readers. "


def html(title, text, head="", **headers):
    body = f"<meta charset=utf-8><title>{title}</title>{head}<p>{text}"
    return Reply(body, headers={name.replace("_", "-"): value for name, value in headers.items()})


def english(title, text="", **options):
    return html(title, ENGLISH + text, **options)


def links(*paths):
    return "".join(f'<a href="{path}"></a>' for path in paths)


ESCAPED = HOSTILE.replace("<", "&lt;")
PAGES = {
    f"{A}/house": html("Am See", GERMAN + "Das alte Haus steht im Garten, neben dem Netzwerk."),
    f"{A}/car": html("Verkehr", GERMAN + "Der Wagen fa\u0308hrt. Die Netze sind gro\xdf."),
    f"{A}/run": english("Sport", "She runs by the sea, where old stars die."),
    f"{A}/french": html("Paris", "Les maisons de cette ville sont très belles, et nous y vivons."),
    f"{A}/plain": Reply(ENGLISH + "Plain walrus.", headers={"Content-Type": "text/plain"}),
    f"{A}/xml": Reply(f"<a>{ENGLISH}<b>narwhal</b></a>", headers={"Content-Type": "text/xml"}),
    f"{A}/hidden": english(
        "Secret", "walrus <a href=/s.mp3>x</a>", head="<meta name=robots content=noindex>"
    ),
    f"{A}/header": english("Secret", "walrus", X_Robots_Tag="noindex"),
    f"{A}/moon1": english(
        "The Moon", "A full moon over a crater.", Last_Modified="Tue, 01 Jan 2019 10:00:00 GMT"
    ),
    f"{A}/moon2": english("About the Moon Landing", "The moon is not very full of craters."),
    f"{B}/moon3": english(
        "Night", "Crater " + "word " * 30 + "moon.", Last_Modified="Thu, 01 Jan 2026 10:00:00 GMT"
    ),
    f"{A}/copy": english("Twin", "An ibis."),
    f"{B}/copy": english("Twin", "An ibis."),
    f"{A}/old": redirect("/run"),
    f"{A}/tern1": english("Birds", "A tern. " + links("/1")),
    f"{A}/tern2": english("Birds", "A tern. " + links("/2")),
    f"{B}/music": english(
        "Concert Hall",
        f'<a href="/files/Blue_Danube.MP3?x=1">waltzes</a> <a href="{A}/old">marathon</a> '
        f'<a href="/stream">radio</a> <a href="/lost.mp3">waltz</a> <a href="/page.ogg">waltz</a>'
        + links(f"{A}/tern2"),
    ),
    f"{B}/film": english(
        "Cinema", '<video src="/files/v1"></video><audio src="/files/Blue_Danube.MP3?x=1">'
    ),
    f"{B}/stream": Reply("x", headers={"Content-Type": "audio/mpeg"}),
    f"{B}/lost.mp3": Reply(status=404),
    f"{B}/page.ogg": english("Formats"),
    f"{B}/evil": english(ESCAPED, f"villain {ESCAPED} " + links("/music")),
    f"{B}/expert": english("Expert"),
    f"{B}/guide": english("Guide", links(*(f"/comet{n}" for n in range(12)), "/expert")),
    **{f"{B}/comet{n}": english(f"Comet {n}", links("/expert")) for n in range(12)},
}


def index(workdir):
    stage.measure(workdir, "pagerank")
    indexing.build(workdir)
    return workdir


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    with closing(Web()) as web:
        web.pages |= PAGES
        job = Job(tmp_path_factory.mktemp("indexed"), web).build(PAGES, store_text="true")
        assert not [url for url in web.requested() if "files" in url]
    return index(job.workdir)
