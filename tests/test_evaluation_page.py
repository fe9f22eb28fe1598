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
seen.header = texts("#lines th");
seen.marks = [1, 2, 3].map(row => [...$("lines").rows[row].cells].slice(1)
  .map(cell => [...cell.querySelectorAll("mark")].map(m => `${m.textContent} ${m.className}`).join()));
seen.notes = texts("#lines small:not(:last-child)").slice(0, 2);
seen.scores = texts("#scores tr:nth-child(4) td");
seen.misses = texts("#terms tr:nth-child(2) td");
seen.terms = texts("#terms button");
seen.counts = [$("count").textContent];
const clicks = ["#next", "#differences", "#differences", "#misses", "#systems label:last-child"];
for (const selector of [...clicks, "#terms tr:last-child button"]) {
  document.querySelector(selector).click();
  seen.counts.push($("count").textContent);
}
seen.lastHeader = texts("#lines th");
seen.missed = texts("#lines mark.miss");
document.body.dataset.seen = JSON.stringify(seen);
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_page_in_a_browser(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("src", [f"😷 mask {MARKUP}", "a virus", "live", *["a mask"] * 247])
    write_lines("ref", ["戴口罩", "病毒", "直播", *["口罩"] * 247])
    write_lines("hyp", [f"😷口罩{MARKUP}", "细菌", "居住", *["口罩", "面具"] * 123, "口罩"])
    write_lines("new", ["戴口罩", "病毒", "现场", *["口罩"] * 247])
    write_lines("terms.tsv", ["mask\t口罩", "virus\t病毒", "live\t居住"])
    run("evaluate", "hyp", "new", "--ref=ref", "--src=src", "--terms=terms.tsv", "--html=page.html")
    page = tmp_path / "page.html"
    page.write_bytes(page.read_bytes() + READER.encode())

    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    document = lxml.html.fromstring(subprocess.run(command, capture_output=True, timeout=120).stdout.decode())
    seen = json.loads(document.body.get("data-seen"))

    assert not document.findall(".//img")
    assert seen["header"] == ["Line", "Source", "Reference", "hyp", "new"] == [*seen["lastHeader"], "new"]
    assert seen["first"][1:] == [f"😷 mask {MARKUP}", "戴口罩", f"😷口罩{MARKUP}BLEU 2.4", "戴口罩BLEU 100.0"]
    assert seen["marks"] == [
        ["mask hit", "口罩 hit", "口罩 hit", "口罩 hit"],
        ["virus miss", "病毒 hit", "", "病毒 hit"],
        ["live unconfirmed", "", "居住 unconfirmed", ""],
    ]
    assert seen["notes"] == ["missed: virus → 病毒", "missed, as in the reference: live → 居住"]
    label, first, second, meaning = seen["scores"]
    assert (label, first[:5], second[:5]) == ("Term accuracy", "50.4%", "99.6%") and "share of" in meaning
    assert seen["misses"] == ["mask", "口罩", "248", "248", "123", "0"]
    assert (seen["rows"], seen["terms"], seen["missed"]) == (100, ["mask", "live", "virus"], ["virus"])
    assert [count.split()[-1] for count in seen["counts"]] == ["250", "250", "126", "250", "125", "124", "1"]
    assert seen["counts"][:2] == ["1–100 of 250", "101–200 of 250"]
