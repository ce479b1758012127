import os
import shutil
import socket
import subprocess

import pytest
from selenium import webdriver
from selenium.common import JavascriptException
from selenium.webdriver.support.wait import WebDriverWait

from recrawl.search.server import application
from tests.analysis.test_stage import analysed
from tests.driving import BIN
from tests.search.conftest import HOSTILE, B

_OFFLINE = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def site(indexed):
    command = [BIN / "recrawl", "serve", "--workdir", indexed.root, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[2]
        finally:
            process.kill()


@pytest.fixture
def browser(tmp_path, monkeypatch):
    if not (driver := shutil.which("chromedriver")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "This needs Chromium: apt install chromium-driver"
        )
    guarded = socket.getaddrinfo  # Selenium calls its driver's address "localhost".
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *rest: guarded("127.0.0.1" if host == "localhost" else host, *rest),
    )
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-background-networking no-proxy-server"
    flags += " no-sandbox" * (os.geteuid() == 0)  # Chromium has no sandbox for root.
    for flag in (*flags.split(), f"user-data-dir={tmp_path}", f"host-resolver-rules={_OFFLINE}"):
        options.add_argument(f"--{flag}")
    options.binary_location = shutil.which("chromium") or ""
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def test_in_a_browser(indexed, site, browser):
    def texts(selector):
        return [found.text for found in browser.find_elements("css selector", selector)]

    def follow(selector):
        before = browser.current_url
        browser.find_element("css selector", selector).click()
        is_loaded = "return location.href != arguments[0] && document.readyState == 'complete'"
        wait = WebDriverWait(browser, 60, 0.05, ignored_exceptions=[JavascriptException])
        wait.until(lambda _: browser.execute_script(is_loaded, before))

    def search(query):
        box = browser.find_element("name", "q")
        box.clear()
        box.send_keys(query)
        follow("button")

    analysed(indexed)
    browser.get(site)
    search("title:comet")
    titles = texts("li h2")
    follow("[rel=next]")
    assert sorted(titles + texts("li h2")) == sorted(f"Comet {n}" for n in range(12))
    assert not texts("[rel=next]")

    search('"><script>x')
    assert "never closed" in texts("[role=alert]")[0]
    search("villains")
    assert texts("mark") == ["villain"]
    assert texts("li h2")[0].startswith(HOSTILE.partition("\x1b")[0])
    assert not browser.find_elements("css selector", "script, img")
    follow("li a[href^='/page/']")
    assert (texts("#in .url"), texts("#out .url")) == ([], [f"{B}/music"])
    follow("#out a")
    assert texts("#in .url") == [f"{B}/evil"]
    assert "Part of the bow-tie" in texts("main")[0]
    assert not browser.find_elements("css selector", "script, img")

    follow("[href='/report.html']")
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride",
        {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False},
    )
    assert "The bow-tie" in texts("h2")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_it_only_reads_and_only_for_this_machine(indexed):
    client = application(indexed).test_client()
    assert client.get("/?q=moon&page=x").status_code == 200
    assert client.post("/").status_code == 405
    assert client.get("/page/99999999999999999999999").status_code == 404
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
