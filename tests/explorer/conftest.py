import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing

import pytest
from selectolax.lexbor import LexborHTMLParser
from selenium import webdriver
from selenium.common import JavascriptException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from recrawl.explorer.explorer import Explorer
from recrawl.explorer.server import application
from tests.driving import BIN
from tests.search.conftest import indexed  # noqa: F401

_OFFLINE = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class View:
    def __init__(self, response):
        self.status, self.html = response.status_code, LexborHTMLParser(response.text)
        self.text = " ".join(self.html.body.text(separator=" ").split())

    def all(self, selector):
        return [" ".join(node.text().split()) for node in self.html.css(selector)]


@pytest.fixture
def explore():
    """Gives a function that gets a workdir's views, without a browser."""
    with ExitStack() as stack:

        def opened(workdir, cache=None, token=None):
            explorer = Explorer(workdir, None, cache)
            stack.enter_context(closing(explorer.keeper))
            client = application(explorer, token).test_client()

            def get(path, **query):
                return View(client.get(path, query_string=query or None, follow_redirects=True))

            get.client = client
            return get

        yield opened


@pytest.fixture
def serve(tmp_path, browser):
    """Starts the command, lets the browser in, and gives the address. It must clean up."""
    (temporary := tmp_path / "temporary").mkdir()
    with ExitStack() as stack:

        def start(workdir):
            command = [BIN / "recrawl", "serve", "--workdir", workdir.root, "--port", "0"]
            variables = os.environ | {"TMPDIR": str(temporary)}
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)
            stack.enter_context(process)
            stack.callback(process.terminate)
            site, _, token = process.stdout.readline().split()[2].partition("?")
            assert token  # Others may not read pytest's folders.
            browser.get(f"{site}static/explorer.css?{token}")
            return site

        yield start
    assert not [*temporary.iterdir()]


class Browser(webdriver.Chrome):
    def all(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return [" ".join(text.split()) for text in self.execute_script(script, selector)]

    def one(self, selector):
        return self.find_element("css selector", selector)

    def until(self, condition):
        wait = WebDriverWait(self, 60, 0.05, ignored_exceptions=[JavascriptException])
        return wait.until(lambda _: condition())

    def follow(self, selector):
        before = self.current_url
        ActionChains(self).click(self.one(selector)).perform()  # A circle may lie under its name.
        is_loaded = "return location.href != arguments[0] && document.readyState == 'complete'"
        self.until(lambda: self.execute_script(is_loaded, before))
        self._wait_for_the_cache()

    def get(self, url):
        super().get(url)
        self._wait_for_the_cache()

    def search(self, query):
        self.one("[name=q]").clear()
        self.one("[name=q]").send_keys(query)
        self.follow("header button")

    def set_width(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def fits(self):
        boxes = "[...document.querySelectorAll('html, .figures > *')]"
        return self.execute_script(f"return {boxes}.every(it => it.scrollWidth <= it.clientWidth)")

    def _wait_for_the_cache(self):
        is_ready = "return document.readyState == 'complete' && !/^Preparing/.test(document.title)"
        self.until(lambda: self.execute_script(is_ready))


@pytest.fixture
def browser(tmp_path, monkeypatch):
    """A script's error fails the test, and so does anything that the page's policy has to block."""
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
    profile = tmp_path / "profile"
    for flag in (*flags.split(), f"user-data-dir={profile}", f"host-resolver-rules={_OFFLINE}"):
        options.add_argument(f"--{flag}")
    options.binary_location = shutil.which("chromium") or ""
    with Browser(options, webdriver.ChromeService(driver)) as chromium:
        chromium.set_width(1200)
        yield chromium
        assert [line for line in chromium.get_log("browser") if line["source"] != "network"] == []
