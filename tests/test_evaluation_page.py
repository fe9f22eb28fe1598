import json
import os
import shutil
import subprocess

import lxml.html
import pytest

from termnmt.text.outputs import write_lines

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
MARKUP = "</script><!--<script><img src=x onerror='document.title=1'>{{data}}"
# Uses the page as a reader would, and leaves what it saw in the document.
READER = """<script>
const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
const seen = {rows: texts("#lines tr").length - 1, first: texts("#lines tr:nth-child(2) td")};
seen.marks = texts("#lines tr:nth-child(2) mark.hit");
seen.terms = texts("#terms button");
seen.counts = [$("count").textContent];
for (const selector of ["#next", "#misses", "#terms tr:last-child button"]) {
  document.querySelector(selector).click();
  seen.counts.push($("count").textContent);
}
seen.missed = texts("#lines mark.miss");
document.body.dataset.seen = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_page_in_a_browser(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("src", [f"😷 mask {MARKUP}", "a virus", *["a mask"] * 248])
    write_lines("ref", ["戴口罩", "病毒", *["口罩"] * 248])
    write_lines("hyp", [f"😷口罩{MARKUP}", "细菌", *["口罩", "面具"] * 124])
    write_lines("terms.tsv", ["mask\t口罩", "virus\t病毒"])
    run("evaluate", "hyp", "--ref", "ref", "--src", "src", "--terms", "terms.tsv", "--html", "page.html")
    page = tmp_path / "page.html"
    page.write_bytes(page.read_bytes() + READER.encode())

    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    document = lxml.html.fromstring(subprocess.run(command, capture_output=True, timeout=120).stdout.decode())
    seen = json.loads(document.body.get("data-seen"))

    assert not document.findall(".//img")
    assert seen["first"][1:4] == [f"😷 mask {MARKUP}", f"😷口罩{MARKUP}", "戴口罩"]
    assert seen["marks"] == ["mask", "口罩", "口罩"]
    assert (seen["rows"], seen["terms"], seen["missed"]) == (100, ["mask", "virus"], ["virus"])
    assert seen["counts"] == ["1–100 of 250", "101–200 of 250", "1–100 of 125", "1–1 of 1"]
