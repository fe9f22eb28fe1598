"""The store of uploaded glossaries, and the command as a process."""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import pytest

from chat_server import chat_server
from serving import serving
from termnmt import TermnmtError
from termnmt.server import limits
from termnmt.server.store import FILE_NAME, GlossaryStore

# Every release must open this store. Never make it again; add one beside it for a new format.
FROZEN = Path(__file__).parent / "format_1" / "server_store"
PUMPS, CLIENT = "2b42a776-dd6c-4315-8e57-59a259f116fc", "4170086d-e9eb-4b26-8199-8c3cf4fef164"
PAIR = {"source_lang": "en", "target_lang": "de"}


def test_a_store_of_format_1_opens_whole(tmp_path):
    with serving(shutil.copytree(FROZEN, tmp_path / "store")) as http:
        assert http.get("/v3/glossaries").json()["glossaries"] == [
            {
                "glossary_id": PUMPS,
                "name": "Pumps",
                "creation_time": "2027-01-02T19:35:42.856Z",
                "dictionaries": [PAIR | {"entry_count": 2}],
            },
            {
                "glossary_id": CLIENT,
                "name": "客户 A",
                "creation_time": "2027-01-02T19:35:42.866Z",
                "dictionaries": [
                    PAIR | {"entry_count": 1},
                    {"source_lang": "zh", "target_lang": "en", "entry_count": 2},
                ],
            },
        ]
        assert http.get(f"/v2/glossaries/{PUMPS}/entries").text == 'pump\tPumpe\n"big" tank\tGroßtank'
        answer = http.get(f"/v3/glossaries/{CLIENT}/entries?source_lang=zh&target_lang=en").json()
        assert answer["dictionaries"][0]["entries"] == "泵\tpump\n阀门\tvalve"
        answer = http.post("/v2/translate", json=PAIR | {"text": ["A valve"], "glossary_id": CLIENT}).json()
        assert answer["translations"][0]["text"] == "A Ventil"
        assert http.delete(f"/v3/glossaries/{PUMPS}").status_code == 204
    assert b"Pumpe" not in (tmp_path / "store" / FILE_NAME).read_bytes()


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    path = shutil.copytree(FROZEN, tmp_path / "store") / FILE_NAME
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, reason in ((path.read_bytes(), "has format 99"), (b"a note\n" * 99, "not a database")):
        path.write_bytes(content)
        with pytest.raises(TermnmtError, match=f"{FILE_NAME}.*{reason}"):
            GlossaryStore(path.parent)
        assert path.read_bytes() == content


def test_a_refused_change_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLOSSARIES", 2)
    monkeypatch.setattr(limits, "GLOSSARY_BYTES", 30)
    with serving(shutil.copytree(FROZEN, tmp_path / "store")) as http:
        before = http.get("/v3/glossaries").json()
        for entries, status in (("a\tb\na\tc", 400), ("a", 400), ("\n", 400), ("too\tmuch", 413)):
            change = {"name": "new", "dictionaries": [PAIR | {"entries": entries}]}
            assert http.patch(f"/v3/glossaries/{PUMPS}", json=change).status_code == status
        assert http.post("/v2/glossaries", data=PAIR | {"name": "n", "entries": "a\tb"}).status_code == 456
        assert http.get("/v3/glossaries").json() == before


@contextmanager
def command(*options):
    script = "import sys; sys.modules['torch'] = None; from termnmt_cli.main import main; main()"
    arguments = [sys.executable, "-c", script, "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        try:
            url = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield process, http
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_the_command_keeps_glossaries_when_killed_and_ends_its_work_on_sigterm(tmp_path):
    def reply(request):
        if "Stop" in request.source:
            process.send_signal(signal.SIGTERM)
            return "Die Pumpe und das Ventil anhalten."
        return ""

    (terms := tmp_path / "terms.tsv").write_text("pump\tPumpe\n")
    (memory := tmp_path / "old.po").write_text('msgid "Wait 5 days."\nmsgstr "Bitte 5 Tage warten."\n')
    with chat_server(reply) as chat:
        options = [
            "--endpoint",
            chat.url,
            "--model",
            "m",
            "--langs",
            "en-de",
            "--store",
            tmp_path,
            "--terms",
            terms,
        ]
        with command(*options, "--memory", memory) as (process, http):
            reused = http.post("/translate", data={"q": "Wait 9 days.", "target": "de"}).json()
            assert reused["translatedText"] == "Bitte 9 Tage warten."
            made = http.post("/v2/glossaries", json=PAIR | {"name": "n", "entries": "valve\tVentil"}).json()
        with command(*options) as (process, http):
            http.post("/translate?q=merger plans&target=de")  # the engine warns that it got no translation
            body = {"text": "Stop the pump and the valve.", "glossary_id": made["glossary_id"]}
            [line] = http.post("/api/translate", json=body).json()["translations"]
            assert [(term["target"], term["status"]) for term in line["terms"]] == [
                ("Pumpe", "placed"),
                ("Ventil", "placed"),
            ]
            assert (process.stdout.read(), process.wait()) == ("Press Ctrl-C to stop.\n", 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--host 0.0.0.0", "needs a --key"),
        ("--allow-origin *", "--allow-origin takes"),
        ("--model a --model b --langs en-de", "--langs for each"),
    ],
)
def test_the_command_refuses_before_it_listens(run, monkeypatch, options, message):
    monkeypatch.delenv("TERMNMT_SERVER_KEY", raising=False)
    result = run("serve", *options.split())
    assert result.exit_code and message in result.stderr
