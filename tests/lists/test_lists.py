import bz2
import gzip
import io
import json
import lzma
import zipfile

import duckdb
import openpyxl
import pytest
import zstandard

from recrawl import RecrawlError, terminal
from recrawl.lists import formats
from recrawl.lists.entries import IGNORED, Record, rejected
from recrawl.settings import ListSettings
from recrawl.storage import views

URLS = ["http://a.example/1,2", "http://a.example/it's;x", "https://b.example/?q=%C3%A9&r"]
CLEAN = "".join(f"{url}\n" for url in URLS)
HOSTS = ["https://a.example/", "https://www.b.example/x", "https://127.0.0.1:81/"]


@pytest.fixture
def read(tmp_path):
    """The URLs, and a line's number and reason where it is rejected."""

    def read(content, name="list.txt", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with views.borrowed(tmp_path, 2**28) as db:
            found = formats.entries(tmp_path / name, ListSettings(**settings), db, tmp_path)
            return [
                entry if isinstance(entry, str) else (entry.line, entry.reason)
                for entry in found
                if isinstance(entry, str) or entry.reason not in IGNORED
            ]

    return read


def rows(pattern, urls=URLS):
    return "".join(pattern.format(url=url, n=n) + "\n" for n, url in enumerate(urls))


def zipped(**files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def sitemap(urls):
    entries = "".join(
        f"<url>\n<loc> {url.replace('&', '&amp;')} </loc>"
        "<i:image><i:loc>http://a.example/i.png</i:loc></i:image></url>"
        for url in urls
    )
    return (
        f'\n<?xml version="1.0" encoding="UTF-8"?><urlset xmlns="s" xmlns:i="i">{entries}</urlset>'
    )


SAME_LIST = {
    "index.cdx": " CDX N b a m s k r M S V g\n"
    + rows("example,a)/{n} 20200101000000 {url} text/html 200 X - - 9 {n} a.warc.gz"),
    "wget.cdx": " CDX a b a m s k r M V g u\n" + rows("{url} 20200101000000 - text/html 200"),
    "wayback.txt": rows("example,a)/{n} 20200101000000 {url} warc/revisit - X 9"),
    "index.cdxj": '!meta 0 {"format": "cdxj"}\n'
    + rows('example,a)/{n} 20200101000000 {{"url": "{url}", "status": "200"}}'),
    "crlf.txt": CLEAN.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "cr.txt": CLEAN.replace("\n", "\r"),
    "wide.txt": CLEAN.replace("%C3%A9", "é").encode("utf-16"),
    "loose.txt": "# My list, by URL\n\n" + rows(" \xa0{url}#top \t"),
    "remarks.txt": rows("{url}  # seen in May"),
    "dump.txt": rows("{url}\nc:http://old.example/1\nc:/2"),
    "quoted.txt": rows('"{url}"'),
    "one column.csv": "URL\n" + CLEAN,
    "members.gz": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "frames.zst": zstandard.compress(CLEAN[:9].encode()) + zstandard.compress(CLEAN[9:].encode()),
    "list.bz2": bz2.compress(CLEAN.encode()),
    "list.xz": lzma.compress(CLEAN.encode()),
    "list.zip": zipped(list=CLEAN),
    "ranks.csv": rows("{n},{url}"),
    "errors.csv": rows('#N/A,"{url}"'),
    "hashes.csv": rows('#{n},"{url}"'),
    "titles.csv": "title,url\n" + rows('"c: the #{n} drive","{url}"'),
    "tags.tsv": "tag\turl\n" + rows("#tag{n}\t{url}"),
    "hosts.csv": "Domain,Landing page\n"
    + "".join(f'{url.split("/")[2]},"{url}"\n' for url in URLS),
    "counts.txt": rows("{url}\t{n}"),
    "spaced.txt": rows("   {n} {url}"),
    "frog.csv": '"Internal - All"\n"Address","Title","Canonical Link Element 1"\n'
    + rows('"{url}","Two\nlines, ""quoted""","http://c.example/{n}"'),
    "console.csv": "Top pages,Clicks,CTR\n" + rows('"{url}",{n},1.5%'),
    "excel.csv": "sep=;\nCrawl of a.example;;\n;;\nNr;Seite;Anteil\n"
    + rows('{n};"{url}";0,5')
    + ";;\n",
    "postal.csv": "Address,URL\n" + rows('"{n} High St.","{url}"'),
    "loose.tsv": "title\turl\n" + rows('"Best" of {n}\t{url}'),
    "joined.csv": rows('id,url\n{n},"{url}"'),
    "records.jsonl": "".join(json.dumps({"n": float("nan"), "url": url}) + "\n\n" for url in URLS),
    "strings.jsonl": "".join(json.dumps(url).replace("/", "\\/") + "\n" for url in URLS),
    "strings.json": json.dumps(URLS),
    "records.json": json.dumps([{"n": float("nan"), "url": url} for url in URLS], indent=2),
    "rows.json.gz": gzip.compress(json.dumps([*enumerate(URLS)]).encode("utf-16")),
    "wrapped.json": json.dumps({"tags": [*"abcd"], "next": HOSTS[0], "urls": URLS}),
    "results.json": json.dumps({"results": [{"link": url} for url in URLS]}, indent=1),
    "notes.md": "# Sources\n" + rows("{n}. [The paper #{n}]({url}), by me"),
    "bullets.txt": rows("- {url}"),
    "remarks.txt.gz": gzip.compress(rows('{n},"{url}",see http://c.example/').encode()),
    "links.tsv": "url\thome\n" + rows("[Paper]({url})\thttp://c.example/"),
    "one line.txt": ", ".join(URLS),
    "ampersands.xml": sitemap(URLS).replace("&amp;", "&"),
    "feed.rss": "<rss><channel><link>http://own.example/</link>"
    + rows("<item><link><![CDATA[{url}]]></link></item>")
    + "</channel></rss>",
    "one column.xlsx": workbook(Links=[[url] for url in URLS]),
    "console.xlsx": workbook(
        Queries=[["Top queries"], ["moon"]],
        Pages=[[], ["Clicks", "Top pages", "Note"], *([1.0, url, '"a\nb'] for url in URLS)],
    ),
    "sitemap.xml.gz": gzip.compress(sitemap(URLS).encode()),
}


@pytest.mark.parametrize("name", SAME_LIST)
def test_however_it_is_saved_it_is_the_same_list(read, name):
    assert read(SAME_LIST[name], name) == URLS


def test_parquet(read, tmp_path):
    query = "SELECT 1 AS n, 'a.example' AS host, unnest(?) AS URL"
    duckdb.connect().sql(query, params=[[*URLS, None]]).write_parquet(str(tmp_path / "made"))
    content = (tmp_path / "made").read_bytes()
    assert read(content, "a.parquet") == read(gzip.compress(content), "a.gz")
    assert read(content, "a.parquet") == [*URLS, (4, "no_url")]
    with pytest.raises(RecrawlError, match="cut short"):
        read(content[:-9], "a.parquet")


@pytest.mark.parametrize("pattern", ["{url}", "{n},{url}", "{url},{n}", "{n}\t{url}\t0.5"])
def test_a_missing_scheme_is_assumed(read, pattern):
    content = rows(pattern, ["a.example", "www.b.example/x", "127.0.0.1:81"])
    assert read(content, "top.csv") == HOSTS
    assert read(content, "top.csv", scheme="http") == [
        url.replace("https", "http") for url in HOSTS
    ]


@pytest.mark.parametrize(
    "line", ["3.14", "index.html", "me@a.example", "Total", "http://a.example,5", "/x"]
)
def test_what_is_no_url_is_not_made_one(read, line):
    assert read(f"{CLEAN}{line}\n") == [*URLS, (4, "invalid_url")]


def test_commas_in_every_line_are_part_of_the_urls_unless_it_is_a_table(read):
    content = "http://a.example/1,2\nhttp://a.example/3,4\n"
    assert read(content) == read(content, "a.csv", column="0") == content.split()
    assert (
        read(content, "a.csv")
        == read(content, column="1")
        == ["http://a.example/1", "http://a.example/3"]
    )


def test_a_comment_is_no_header(read):
    urls = ["http://a.example/1,2", "http://a.example/3,4"]
    assert read("# site, exported 2026\n" + rows("{url}", urls)) == urls
    assert read("# url,count\n" + rows("{url}", urls)) == [url[:-2] for url in urls]


def test_a_row_that_is_commented_out_is_not_dropped_unseen(read):
    assert read(f"n,url\n1,{HOSTS[0]}\n# 2,{HOSTS[1]}\n") == [HOSTS[0], (3, "commented_out")]


@pytest.mark.parametrize("between", [",", ";", "|", " ", ", ", "\n", " and "])
def test_several_urls_in_a_line_or_cell_are_all_read(read, between):
    both = between.join(HOSTS[:2])
    assert read(both) == read(f'"{both}"', "one column.csv") == HOSTS[:2]
    assert read(f"{CLEAN}{both}\n") == [*URLS, *HOSTS[:2]]
    assert read(json.dumps({"url": both})) == HOSTS[:2]
    found = read(f'Seite,priority\n"{both}",3\n', "a.csv")
    assert [(url, url.priority) for url in found] == [(HOSTS[0], 3), (HOSTS[1], 3)]


def test_a_whole_line_is_never_two_urls_joined(read):
    assert read(f"{CLEAN}{HOSTS[0]}\t{HOSTS[1]}\n", column="0") == [*URLS, (4, "several_columns")]


@pytest.mark.parametrize(
    "url",
    [
        "https://web.archive.org/web/2016/http://a.example/",
        "http://a.example/?u=http://b.example/,http://c.example/&x=1",
        "http://a.example/wiki/A_(b_(c))",
        "http://a.example/@1,2;3/x?a[]=1&b[c]=www.b.example",
    ],
)
@pytest.mark.parametrize(
    "pattern", ["{}", "- [Paper]({})", "* {} (weekly)", "See ({}).", "**<{}>**", "['{}']"]
)
def test_a_url_keeps_the_urls_commas_and_brackets_that_are_its_own(read, url, pattern):
    assert read(pattern.format(url)) == [url]


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("http://a.example/y (weekly)", ["http://a.example/y"]),
        ("http://a.example/y - from Amazon.com", ["http://a.example/y"]),
        ("http://a.example/ see notes.pdf", ["http://a.example/"]),
        ("http://a.example/y # was http://b.example/", ["http://a.example/y"]),
        ("http://a.example/My Report (2).pdf", ["http://a.example/My%20Report%20(2).pdf"]),
        ('- [http://a.example](http://a.example/x "Title")', ["http://a.example/x"]),
        ("[![CI](http://b.example/i.svg)](http://a.example/x)", ["http://a.example/x"]),
        ("## The [Head](http://a.example/x)", ["http://a.example/x"]),
        ('<a href="http://a.example/?x=1&amp;y=2">A</a>', ["http://a.example/?x=1&y=2"]),
        ("- [A](http://a.example/x\\_y), [B](setup.md)", ["http://a.example/x_y"]),
        ('"url": "http://a.example/K\\u00f6ln",', [(4, "invalid_url")]),
        ("- a.example (weekly)", HOSTS[:1]),
        ("a.example, www.b.example/x", HOSTS[:2]),
        ("Ask me@a.example about Amazon.com", [(4, "invalid_url")]),
    ],
)
def test_words_around_a_url_are_no_part_of_it(read, line, meant):
    assert read(f"{CLEAN}{line}\n") == [*URLS, *meant]


def test_notes_are_no_table(read):
    lines = ["My site list", "", f"- [Paper]({URLS[0]})", f"- {URLS[1]} (weekly)", f"* {URLS[2]} x"]
    assert read("\n".join(lines)) == [(1, "invalid_url"), *URLS]
    assert read("\n".join(["<!-- toc -->", *lines[1:]]), "a.md") == [(1, "invalid_url"), *URLS]


def test_words_after_a_url_continue_it_only_in_a_cell(read, capsys):
    terminal.show_messages()
    line, whole = "http://a.example/New York", ["http://a.example/New%20York"]
    assert read(line) == ["http://a.example/New"]
    assert "add --list-column 0" in capsys.readouterr().err
    assert read(line, column="0") == read(f"n,url\n1,{line}") == read(json.dumps([line])) == whole
    assert read("n,url\n1,http://a.example/y (weekly)") == ["http://a.example/y"]


@pytest.mark.parametrize(("tail", "name"), [("|5", "a.txt"), (",x", "a.csv")])
def test_text_that_may_not_belong_to_its_url_is_pointed_out(read, tail, name, capsys):
    terminal.show_messages()
    content = f"{HOSTS[0]}\n{HOSTS[1]}{tail}\n{HOSTS[2]}\n"
    assert read(content, name)[1] == HOSTS[1] + tail
    assert "line 2 is" in capsys.readouterr().err
    assert read(content, name, column="1") == HOSTS


@pytest.mark.parametrize("line", ["mailto:ann@a.example", "See MAILTO:ann@a.example"])
def test_a_mail_address_is_no_password(line):
    assert rejected(1, line, "not_http").text == line


@pytest.mark.parametrize("password", ["secret", "se/cret", "se@cret", "se#cret"])
def test_a_rejected_line_keeps_no_password(password):
    assert rejected(1, f"ftp://me:{password}@a.example/", "not_http").text == "ftp://a.example/"


def test_two_columns_that_could_be_meant_are_named(read):
    content = "From,To\nhttp://a.example/,http://b.example/\n"
    with pytest.raises(RecrawlError, match=r"column 'From' or column 'To'.*--list-column"):
        read(content)
    assert read(content, column="to") == read(content, column="2") == ["http://b.example/"]
    with pytest.raises(RecrawlError, match="no column 'url'"):
        read(content, column="url")


def test_a_row_that_does_not_fit_is_rejected_by_its_line(read):
    content = f'url,note\n{HOSTS[0]},"a\nb"\n,c\nhttp://a.example/1,2,d\n{HOSTS[1]}\n'
    assert read(content) == [HOSTS[0], (4, "no_url"), (5, "too_many_columns"), HOSTS[1]]


def test_a_url_above_the_header_is_not_dropped_unseen(read):
    assert read(f"Site,{HOSTS[0]}\nrank,url\n1,{HOSTS[1]}\n") == [(1, "above_header"), HOSTS[1]]


@pytest.mark.parametrize("header", ["url,priority", "Seite,priority"])
def test_a_bad_first_row_is_not_taken_for_the_header(read, header):
    bad, *good = read(f"{header}\n.a.example,1\n" + rows("{url},{n}", HOSTS))
    assert (bad, good) == ((2, "invalid_url"), HOSTS)
    assert [url.priority for url in good] == [0, 1, 2]


def test_a_spreadsheet_s_rows_keep_their_numbers(read, capsys):
    terminal.show_messages()
    cells = [[], [None, "url", "priority"], [None, HOSTS[0], 0.5], [None, "no URL", 1]]
    good, bad = read(workbook(First=cells, Second=[[HOSTS[1]]]), "a.xlsx")
    assert (good, good.priority, bad) == (HOSTS[0], 0.5, (4, "invalid_url"))
    assert capsys.readouterr().err.count("only the sheet 'First' is read, and not 'Second'") == 1


@pytest.mark.parametrize("cover", ["Notes", "https://source.example/"])
def test_the_sheet_with_the_most_urls_is_read(read, cover):
    book = workbook(Cover=[[cover]], List=[["a.example"], ["b.example/x"]])
    assert read(book, "a.xlsx") == ["https://a.example/", "https://b.example/x"]
    with pytest.raises(RecrawlError, match="cut short"):
        read(book[:-100], "cut.xlsx")


def test_sheets_with_the_same_header_are_one_list(read, capsys):
    terminal.show_messages()
    book = workbook(
        May=[["URL", "Note"], [URLS[0], "x"]],
        Sources=[["Source"], [HOSTS[0]]],
        June=[["Collected in June"], ["url", "Note"], [URLS[1], "x"], [URLS[2], "x"]],
        Empty=[],
    )
    assert read(book, "a.xlsx") == URLS
    assert "and not 'Sources'. " in capsys.readouterr().err
    assert read(workbook(A=[*zip(URLS)], B=[*zip(HOSTS)]), "b.xlsx") == [*URLS, *HOSTS]


def test_what_a_library_prints_is_no_warning_of_ours(read, capsys, monkeypatch):
    terminal.show_messages()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert read(SAME_LIST["one column.xlsx"], "a.xlsx") == URLS
    assert "a.xlsx" not in capsys.readouterr().err


LINKED = [f"http://a.example/p{n}" for n in range(5)]


def test_a_cell_that_is_a_link_gives_its_target(read):
    book = openpyxl.Workbook()
    for row, text in enumerate(["Page", "a.example", "website", " ".join(LINKED[2:4])], start=2):
        book.active.cell(row, 2, text).hyperlink = LINKED[row - 3] if row > 2 else None
    book.active["B3"].offset(column=1).hyperlink = "mailto:me@a.example"
    book.active["B6"] = f'=HYPERLINK("{LINKED[4]}", "website")'
    book.active["B7"], book.active["C7"] = '=HYPERLINK("http://a.example/p" & C7)', 5
    book.save(file := io.BytesIO())
    assert read(file.getvalue(), "a.xlsx") == [*LINKED, "http://a.example/p5"]


def test_a_formula_that_was_filled_down_links_each_row(read):
    with zipfile.ZipFile(io.BytesIO(workbook(A=[[url, "=X"] for url in LINKED]))) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    first = '<f t="shared" si="0" ref="B1:B5">HYPERLINK(A1,"open")</f>'
    sheet = parts[name := "xl/worksheets/sheet1.xml"].replace("<f>X</f>", first, 1)
    parts[name] = sheet.replace("<f>X</f>", '<f t="shared" si="0"/>')
    assert read(zipped(**parts), "a.xlsx", column="2") == LINKED
    assert read(zipped(**parts), "a.xlsx") == LINKED


def test_the_links_of_an_open_document(read):
    def row(content, formula=""):
        return (
            '<table:table-row><table:table-cell table:number-columns-repeated="2"/>'
            f'<table:table-cell {formula} office:value-type="string"><text:p>{content}</text:p>'
            "</table:table-cell></table:table-row>"
        )

    link = '<text:a xlink:href="{}">a.example</text:a>'.format
    names = " ".join(f'xmlns:{name}="{name}"' for name in ("office", "table", "text", "xlink"))
    content = (
        f'<office:document-content {names}><table:table table:name="A">'
        '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
        + row(link(LINKED[0]) + link(LINKED[1]))
        + row("website", f'table:formula=\'of:=HYPERLINK("{LINKED[2]}";"website")\'')
        + "</table:table></office:document-content>"
    )
    parts = {"META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    book = zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet", **parts)
    assert read(book, "a.ods") == LINKED[:3]


def test_a_tiny_spreadsheet_cannot_ask_for_all_memory(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CA1000000"] = HOSTS[0]
    book.save(file := io.BytesIO())
    with pytest.raises(RecrawlError, match=r"a\.xlsx .* needs more than 900 MB"):
        read(file.getvalue(), "a.xlsx")


def test_another_encoding_must_be_named(read):
    content = "url,note\nhttp://a.example/,Köln\nhttp://a.example/ö,x\n".encode("cp1252")
    assert read(content) == ["http://a.example/", (3, "not_unicode")]
    assert read(content, encoding="windows-1252")[1] == "http://a.example/%C3%B6"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode())[:-5], "cut short"),
        (zstandard.compress(CLEAN.encode())[:-5], "cut short"),
        (zipped(a=CLEAN)[:-30], "not text|cut short"),
        (zipped(a=CLEAN, b=CLEAN), r"2 files \(a, b\)"),
        (zipped(mimetype="sheet"), "as a spreadsheet.*Save it as CSV"),
        ("<urlset>" + "<a>" * 101, "list.txt.* nested more than 100 deep"),
        (f'<urlset a="{"x" * 2**21}"/>', "list.txt.* a tag or comment of more than"),
        ('<!DOCTYPE urlset [<!ENTITY a "b">]><urlset/>', "definitions of its own"),
        (sitemap(URLS)[:-20], "not well-formed"),
        ("<sitemapindex></sitemapindex>", "other sitemaps"),
        ("<!doctype html><html>", "XML"),
        (json.dumps(URLS)[:-9], "list.txt.* JSON is broken"),
        (f'url,note\n{HOSTS[0]},"open\n{HOSTS[1]},x\n', "quotes from line 2"),
        (CLEAN.encode("utf-16-le"), "--list-encoding"),
    ],
    ids=range(14),  # Zip and gzip files hold the time, and all test workers need the same IDs.
)
def test_a_file_that_cannot_be_read_whole_is_an_error(read, content, message):
    with pytest.raises(RecrawlError, match=message):
        read(content)


def test_lines_may_straddle_chunks(read):
    urls = [f"http://a.example/{n}" for n in range(20_000)]
    assert read("\r\n".join(urls).encode("utf-16")) == read(sitemap(urls)) == urls


def test_a_workdir_keeps_the_urls_that_another_release_read(job, web, monkeypatch):
    line, misread = "http://a.example/y (weekly)", "http://a.example/y%20(weekly)"
    with monkeypatch.context() as earlier:
        earlier.setattr(formats, "records", lambda *_: iter([Record(1, [misread], line)]))
        job.write_list([line]).begin()
    assert job.build().sql("SELECT url FROM pages") == [(misread,)]


def test_every_line_is_kept_or_counted(job, capsys):
    lines = [URLS[0], "", "ftp://me:secret@a.example/", "c:x", "x" * 200_000, URLS[0], "b.example"]
    job.write_list([*lines, "me:secret@a.example"]).begin()
    assert job.sql("SELECT line, text[:20], reason FROM rejected") == [
        (3, "ftp://a.example/", "not_http"),
        (5, "x" * 20, "too_long"),
        (8, "a.example", "not_http"),
    ]
    counts = dict(job.sql("SELECT reason, count FROM funnel"))
    assert (sum(counts.values()), counts["old_link"], counts["duplicate"], counts["kept"]) == (
        8,
        1,
        1,
        2,
    )
    assert "https:// is assumed for 1 URL" in capsys.readouterr().err
    with pytest.raises(RecrawlError, match=r"adds 1 URL \(such as http://b.example/\)"):
        job.begin(list_scheme="http")
