"""Which links stand in a page's main content. Those whose targets begin with /in do."""

import pytest

from recrawl.web import native
from recrawl.web.pages import read_page
from recrawl.web.responses import Response, judge_page

URL = "http://a.example/"
TEXT = "The committee met on Tuesday to discuss the budget, and agreed on little. "
MENU = '<a href="/home">Home</a> <a href="/about">About</a> <a href="/contact">Contact</a>'
ONE, TWO = '<a href="/in1">this post</a>', '<a href="/in2">a reply to it</a>'
STORY = f"<h1>Budget</h1><p>{TEXT}{ONE} {TEXT}</p><p>{TEXT}{TWO}.</p>"
BLOGROLL = "".join(f'<li><a href="/blog{n}">Blog {n}</a>' for n in range(20))
PAGES = {
    "bare": f"{ONE} {TWO}",
    "one line": f"<nav>{MENU}</nav><main><p>I read {ONE}.</p></main><footer>{MENU}</footer>",
    "html5": f"<header>{MENU}</header><article>{STORY}</article><aside><ul>{BLOGROLL}</ul></aside>",
    "unnamed": f"<div>{MENU}</div><div>{STORY}</div><div><a href=/legal>Imprint</a></div>",
    "classes": f"<div class=mainMenu>{MENU}</div><div class='post has-sidebar'>{STORY}</div>"
    f"<div id=sidebar><h2>Friends</h2><ul>{BLOGROLL}</ul></div>",
    "sources": f"<nav>{MENU}</nav><article><h1>T</h1><p>{TEXT * 3}<ul><li>{ONE}<li>{TWO}</article>",
    "list": f"<nav>{MENU}</nav><main><h1>Links</h1><ul><li>{ONE}<li>{TWO}</ul></main>",
    "buttons": f"<article>{STORY}<p><a href='/sharer.php?u=1'>Share</a> "
    "<a href='/intent/?u=1'>Tweet</a>",
    "comments": f"<article>{STORY}</article><div id=comments><div class=comment>"
    f"<a href=/ann>Ann</a><p>{TEXT * 6}<a href=/spam>my blog</a></div></div>",
    "no words": f"<article>{STORY}<p>{TEXT}<a href=/banner><img src=b.png></a></article>",
    "also in the menu": f"<nav>{TWO} {MENU}</nav><article>{STORY}</article>",
    "chinese": f"<div>{MENU}</div><div><h1>标题</h1><p>"
    "委员会周二开会讨论来年的预算 但几乎没有达成一致。"
    "据<a href=/in/预算>报道</a> 会议将继续进行。</p></div>",
    "custom elements": f"<nav>{MENU}</nav><template-list>{STORY}</template-list>",
    "declined": f"<nav><svg><title><b>Icon</b></title></svg>{MENU}</nav><article>{STORY}</article>",
}


def read(body):
    response = Response(200, {"content-type": "text/html"}, body)
    return read_page(URL, judge_page(URL, response), response, now=0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", PAGES)
def test_the_links_of_the_main_content_are_told_from_the_others(name, encoding):
    page = read(PAGES[name].encode(encoding))
    wanted = [link for link in page.links if link.startswith(f"{URL}in") and "?" not in link]
    assert wanted
    assert page.content_links == wanted


def test_without_the_compiled_part_positions_are_unknown(monkeypatch):
    monkeypatch.setattr(native, "compiled", None)
    assert read(PAGES["html5"].encode()).content_links is None


def test_a_model_of_another_shape_is_refused(monkeypatch):
    monkeypatch.setattr(native, "model", native.model[:-4])
    with pytest.raises(ValueError, match="The model must have"):
        read(PAGES["html5"].encode())
