from contextlib import closing

import pytest

from recrawl.search import indexing
from tests.driving import Job, carry_out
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
    f"{A}/ship": html(
        "Fluss", GERMAN + "Die Donau&shy;dampf&shy;schiff&shy;fahrt an der Hauptstraße."
    ),
    f"{A}/cafe": english("Menu", "A \ufb01eld caf\xe9 with Acme\u2122 tea."),
    f"{A}/dignity": html("Recht", GERMAN + "Die Würde der Menschen " + "gilt " * 20),
    f"{A}/people": html("Volk", GERMAN + "Menschen, Menschen."),
    f"{A}/island": html("Insel", GERMAN + "Zanzibar."),
    f"{B}/island": english("Island", "Zanzibar."),
    f"{A}/short": html("", "Hotel restaurant"),
    f"{A}/gap10": english("Ten", "gull " + "word " * 10 + "petrel"),
    f"{A}/gap11": english("Eleven", "gull " + "word " * 11 + "petrel"),
    f"{A}/endings": english("Endings", " ".join(f"zork{n}" for n in range(40))),
    f"{B}/endings": english("More endings", " ".join(f"zork{n}" for n in range(40))),
    f"{A}/rare": english("Rare", "zorkmid"),
    f"{A}/long": english("Long", "It is filled with words. " * 1500 + "The last is quokka."),
    # By the part that holds "otter". All three have the same PageRank.
    f"{A}/in-title": english("An otter swims"),
    f"{A}/in-anchor": english("Water"),
    f"{A}/in-text": english("Bank", "It is an otter."),
    f"{A}/river": english(
        "River",
        '<a href="/in-anchor">small otter</a> <a href="/in-anchor">second name</a> '
        + "flows " * 200
        + links("/in-title", "/in-text", "/copy", "/hidden"),
    ),
    f"{A}/named": english("Red Kite"),
    f"{A}/renamed": english("Kite, red", "red kite " * 3),
    f"{B}/radio": english(
        "Radio",
        '<a href="/listen">episode</a> <a href="/moved.mp3">rerun</a> <audio src="/play"></audio>'
        + links("/retired.mp3", "/private.mp3", "/wiki/File:Song.ogg"),
    ),
    **{f"{B}/{path}": redirect("/show") for path in ("listen", "moved.mp3", "play")},
    f"{B}/show": Reply("y", headers={"Content-Type": "audio/mpeg"}),
    f"{B}/retired.mp3": redirect("/radio"),
    f"{B}/private.mp3": Reply(
        "z", headers={"Content-Type": "audio/mpeg", "X-Robots-Tag": "noindex"}
    ),
    f"{B}/expert": english("Expert"),
    f"{B}/guide": english("Guide", links(*(f"/comet{n}" for n in range(12)), "/expert")),
    **{f"{B}/comet{n}": english(f"Comet {n}", links("/expert")) for n in range(12)},
}


def index(workdir):
    return carry_out(indexing.STAGES, workdir)


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    with closing(Web()) as web:
        web.pages |= PAGES
        job = Job(tmp_path_factory.mktemp("indexed"), web).build(PAGES, store_text="true")
        assert not [url for url in web.requested() if "files" in url]
    return index(job.workdir)
