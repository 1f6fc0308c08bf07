import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from foldwise.report import page

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server"
)


@pytest.fixture(scope="module")
def html(everything):
    return page.render(*everything)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words.append(data.strip())


def test_the_verdict_comes_first_and_the_methods_last(html):
    sections = [attributes["id"] for tag, attributes in Parsed(html).tags if tag == "section"]
    assert sections == ["verdict", "findings", "choice", "model", "design", "methods"]


def test_users_text_stays_text(html, everything):
    parsed = Parsed(html)
    assert not {"img", "script"} & {tag for tag, _ in parsed.tags}
    assert "\x1b" not in html
    boundary = html.partition('id="plot-boundary"')[2].partition("</figure>")[0]
    assert everything[0]["features"][0] in Parsed(boundary).words


def test_every_link_is_inside_the_page(html):
    tags = Parsed(html).tags
    ids = [attributes["id"] for _, attributes in tags if "id" in attributes]
    links = [value for _, each in tags for name, value in each.items() if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", html)
    assert len(ids) == len(set(ids))
    assert {link for link in links if not link.startswith("data:")} <= {f"#{each}" for each in ids}


def test_the_same_result_gives_the_same_page(html, everything):
    assert page.render(*json.loads(json.dumps(everything))) == html


@pytest.fixture
def browse(tmp_path):
    """Open a page, and return what it became, its console messages and the addresses that it asked for."""
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")

    def run(html):
        file, log = tmp_path / "report.html", tmp_path / "net.json"
        file.write_text(html, encoding="utf-8")
        command = [
            browser,
            *QUIET.split(),
            *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={tmp_path / 'profile'}",
            f"--log-net-log={log}",
            "--enable-logging=stderr",
            "--dump-dom",
            file.as_uri(),
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True)
        # The browser's own housekeeping has no initiator, and a file's origin is "null".
        events = [
            json.loads(line.rstrip("],")) for line in log.read_text().splitlines() if '"initiator"' in line
        ]
        asked = {
            each["params"]["url"] for each in events if each["params"]["initiator"] in ("null", "file://")
        }
        return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line], asked

    return run


@pytest.mark.slow
def test_a_browser_shows_it_with_no_error_or_request(browse, html):
    shown, messages, asked = browse(html)
    assert shown.count("<svg") == html.count("<svg") > 10
    assert (messages, asked) == ([], set())


@pytest.mark.slow
def test_the_browser_would_notice_both(browse):
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/picture.png"
        try:
            _, messages, asked = browse(f'<img src="{address}"><svg><path d="M 1 nan"/></svg>')
        finally:
            server.shutdown()
    assert any("attribute d" in message for message in messages)
    assert asked == {address}
