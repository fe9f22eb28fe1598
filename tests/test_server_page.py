"""The page, in headless Chromium where there is one."""

import re
import shutil
from importlib.resources import files

import pytest
from playwright.sync_api import expect, sync_playwright

from serving import in_capitals, served, serving
from termnmt import Glossary

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the page of a server whose model loses the number 7."""
    model = served(lambda attempt: in_capitals(attempt).replace("7", ""), terms={"pump": "Pumpe"})
    problems = []
    with serving(tmp_path / "store", model, key="secret") as http, browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: http.url in sent.url or problems.append(sent.url))
        page.goto(http.url)
        unlock(page)
        yield page
    assert not problems


def unlock(page):
    expect(page.locator("#key")).to_be_focused(timeout=30_000)
    page.keyboard.type("secret\n")
    expect(page.locator("#key")).to_be_hidden(timeout=30_000)


def test_text_and_terms_by_keyboard(opened):
    page, markup = opened, "<img src=x onerror=alert(1)>"
    page.fill("#source", f"😀 The pump fills a tank.\nTake 7 cups.\n{markup}")
    expect(page.locator("#backdrop mark")).to_have_text(["pump"], timeout=30_000)
    expect(page.locator("#target mark")).to_have_text(["Pumpe"])
    expect(page.locator("#target > :nth-child(3)")).to_have_text(re.compile("inserted.*: 7"))
    with page.expect_request("**/api/translate") as sent:
        page.keyboard.type("\nStop.")
    assert not any("pump" in line for line in sent.value.post_data_json["text"])
    expect(page.locator("#target .line").last).to_have_text("STOP.")
    page.focus("#term")
    for target in ("Fass", "<i>Tank"):
        page.keyboard.type("tank")
        page.keyboard.press("Tab")
        page.keyboard.type(f"{target}\n")
        expect(page.locator("#target mark")).to_have_text(["Pumpe", target])
    expect(page.locator("#target")).to_contain_text(markup, ignore_case=True)
    assert page.locator("img, i").count() == 0
    page.click("#language")
    page.reload()
    unlock(page)
    expect(page.locator("#terms li")).to_have_text(["tank → <i>Tank×"])
    expect(page.get_by_label("原文")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 320


def test_glossary_files_and_a_dropped_document(opened, tmp_path):
    page = opened
    (path := tmp_path / "terms.csv").write_text("en,de\ntank,Fass\n")
    page.set_input_files("#glossary-file", path)
    expect(page.locator("#terms li")).to_contain_text(["tank → Fass"], timeout=30_000)
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert {entry.source: entry.targets for entry in Glossary.load(path)} == {
        "pump": ("Pumpe",),
        "tank": ("Fass",),
    }
    dropped = page.evaluate_handle(
        """() => { const data = new DataTransfer();
                   data.items.add(new File(["# A tank\\n\\nTake 7 cups.\\n"], "guide.md"));
                   data.items.add(new File(["%PDF"], "<b>.pdf"));
                   return data; }"""
    )
    with page.expect_download() as download:
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    assert download.value.suggested_filename == "guide.de.md"
    assert download.value.path().read_text().startswith("# A Fass\n\nTAKE")
    expect(page.locator("#documents .issue")).to_contain_text(["<b>.pdf: this type of file", "Line 3: "])


def test_both_languages_have_every_message():
    page = files("termnmt.server") / "page"
    english, chinese = (page / "messages.js").read_text("utf-8").split("\n  zh: {")
    names = set(re.findall(r"(?m)^ {4,}(\w+):", english))
    assert names == set(re.findall(r"(?m)^ {4,}(\w+):", chinese))
    assert names >= set(re.findall(r'data-\w+="(\w+)"', (page / "index.html").read_text("utf-8")))
    assert names >= set(re.findall(r"say\(\)\.(\w+)", (page / "page.js").read_text("utf-8")))
