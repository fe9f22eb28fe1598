"""The server's own routes, its limits, and who may use it."""

import json
import logging
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import Held, served, serving, wait_until
from termnmt import Glossary, TermnmtError
from termnmt.config import TranslateOptions
from termnmt.errors import Cancelled
from termnmt.language.pairs import Langs
from termnmt.server import batching, limits
from termnmt.server.access import Access
from termnmt.server.app import OPERATIONS
from termnmt.server.batching import Batcher
from termnmt.server.models import choose_model
from termnmt.server.pair_files import files_by_pair


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    access = {"allow_host": ["mt.test"], "allow_origin": ["https://cat.test"]}
    with serving(tmp_path_factory.mktemp("store"), served(terms={"pump": "Pumpe"}), **access) as client:
        yield client


def texts(answer):
    return [line["text"] for line in answer.json()["translations"]]


def upload(http, text, name="a.txt"):
    answer = http.post("/v2/document", data={"target_lang": "DE"}, files={"file": (name, text.encode())})
    job = answer.raise_for_status().json()
    return f"/v2/document/{job['document_id']}", job


def test_our_route_gives_what_the_library_gives(http):
    lines, terms = ["The pump fills 2 tanks.", "", "😀 A tank"], {"tank": {"targets": ["Fass"]}}
    expected = http.service.models[0].translator.translate(lines, {"pump": "Pumpe"} | terms)
    for text in (lines, "\r\n".join(lines)):
        answer = http.post("/api/translate", json={"text": text, "terms": terms}).json()
        assert answer == {"langs": "en-de", "translations": [result.to_json() for result in expected]}
    assert [term.target for term in expected[0].terms] == ["Pumpe", "Fass"]


@pytest.mark.parametrize("name", ["model", "endpoint", "protect", "prompt"])
def test_a_request_cannot_choose_what_the_server_loads(http, name):
    answer = http.post("/api/translate", json={"text": "a", name: "x"})
    assert answer.status_code == 400 and name in answer.json()["message"]


def test_glossary_files_go_out_and_come_back(http, tmp_path):
    terms = {"tank": ["Fass", "Tank"], "=1+1": "zwei"}
    (path := tmp_path / "g.xlsx").write_bytes(
        http.post("/api/glossary/write", json={"terms": terms, "format": "xlsx"}).content
    )
    assert len(Glossary.load(path)) == 3
    answer = http.post("/api/glossary/read", files={"file": ("../g.xlsx", path.read_bytes())})
    assert answer.json()["terms"] == {"pump": "Pumpe"} | terms
    assert (
        http.post("/api/glossary/read", files={"file": ("b.tbx", b"<a")})
        .json()["message"]
        .startswith("b.tbx")
    )
    assert http.post("/api/translate", json={"text": "a", "terms": str(path)}).status_code == 400


def test_a_glossary_file_without_terms_is_refused(http):
    answer = http.post("/api/glossary/read", files={"file": ("empty.csv", b"en,de\n")})
    assert answer.json()["message"] == "empty.csv: holds no term with a translation"


def test_a_catalogue_keeps_its_translations_unless_told_otherwise(http):
    file = {"file": ("a.po", b'msgid "Stop"\nmsgstr "Halt"\n')}
    for retranslate, expected in (("false", "Halt"), ("true", "STOP")):
        job = http.post(f"/v2/document?target_lang=de&retranslate={retranslate}", files=file).json()
        path = f"/v2/document/{job['document_id']}"
        while http.post(path, json=job).json()["status"] in ("queued", "translating"):
            pass
        assert f'msgstr "{expected}"' in http.post(f"{path}/result", json=job).text


def test_the_description_lists_every_route(http):
    assert http.get("/health").json() == {"status": "ok"}
    description = http.get("/openapi.json").json()
    assert all(description["paths"][one.path][one.method.lower()]["description"] for one in OPERATIONS)
    body = description["paths"]["/v2/translate"]["post"]["requestBody"]["content"]["application/json"]
    assert set(body["schema"]["required"]) == {"text", "target_lang"}


@pytest.mark.parametrize(
    ("pairs", "source", "target", "text", "expected"),
    [
        ("en-zh en-zh_TW", "EN", "ZH-HANT", "", "en-zh_TW"),
        ("en-zh en-zh_TW", "en", "zt", "", "en-zh_TW"),
        ("en-zh en-zh_TW", "en-US", "ZH", "", "en-zh"),
        ("en-pt_PT en-pt_BR", "EN", "PT-BR", "", "en-pt_BR"),
        ("zh-en ja-en", "auto", "en", "こんにちは", "ja-en"),
        ("en-zh", "EN", "ZH-HANT", "", None),
        ("de-en fr-en", None, "en", "Bonjour", None),
    ],
)
def test_the_choice_of_a_model(pairs, source, target, text, expected):
    models = [served(langs=pair) for pair in pairs.split()]
    if expected:
        assert str(choose_model(models, source, target, [text]).langs) == expected
    else:
        with pytest.raises(TermnmtError, match="this server translates"):
            choose_model(models, source, target, [text])


def test_a_glossary_file_serves_only_its_own_languages(tmp_path):
    def chosen(content, pairs, prefix=""):
        def read(path, langs):
            return [(entry.source, entry.targets[0]) for entry in Glossary.load(path, langs=langs)]

        (path := tmp_path / "terms.tsv").write_text(content, encoding="utf-8")
        found = files_by_pair([f"{prefix}{path}"], list(map(Langs.parse, pairs.split())), read)
        return " ".join(str(langs) for langs, paths in found.items() if paths)

    assert chosen("pump\t泵\nvalve\t阀门\n", "en-zh en-de zh-en") == "en-zh zh-en"
    assert chosen("en\tde\tfr\npump\tPumpe\tpompe\n", "en-de en-fr en-es") == "en-de en-fr"
    assert chosen("pump\tPumpe\n", "en-de en-fr", "en-de=") == "en-de"
    with pytest.raises(TermnmtError, match="say which pair"):
        chosen("pump\tPumpe\n", "en-de en-fr")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "MT.test:9", "Origin": "http://mt.test:9"}, 200),
        ({"Origin": "https://cat.test", "Sec-Fetch-Site": "cross-site"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Host": "other.test@localhost"}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_pages_are_refused(http, headers, status):
    answer = http.post("/translate", data={"q": "a", "target": "de"}, headers=headers)
    assert answer.status_code == status
    is_named = headers.get("Origin") == "https://cat.test"
    assert answer.headers.get("access-control-allow-origin") == (headers["Origin"] if is_named else None)


def test_keys(tmp_path):
    for host in ("0.0.0.0", "::", "", "mt.test"):
        with pytest.raises(TermnmtError, match="needs a `key=`"):
            Access(host, " ")
    with serving(tmp_path, key="secret") as http:
        for one in OPERATIONS:
            for headers in ({}, {"Authorization": "DeepL-Auth-Key wrong"}):
                answer = http.request(one.method, one.path, headers=headers)
                assert answer.status_code == (200 if one.path == "/languages" else 403)
        assert http.get("/v2/usage", headers={"Authorization": "DeepL-Auth-Key secret"}).status_code == 200
        assert (
            http.post("/translate", json={"q": "a", "target": "de", "api_key": "secret"}).status_code == 200
        )


def test_sizes_past_the_limits(http):
    assert (
        http.post("/translate", json={"q": "a" * (limits.TEXT_CHARACTERS + 1), "target": "de"}).status_code
        == 413
    )
    assert http.post("/v2/translate", content=iter([b"a" * 2**20] * 3)).status_code == 413
    with socket.create_connection((http.base_url.host, http.base_url.port), 60) as connection:
        connection.sendall(
            b"POST /v2/document HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_bad_requests_get_a_reason(http):
    good = {
        "text": "A pump",
        "q": "A pump",
        "target": "de",
        "target_lang": "de",
        "source_lang": "en",
        "name": "n",
    }
    good |= {"entries": "a\tb", "document_key": "k", "tag_handling": "xml", "filename": "a.txt"}
    odd = [
        None,
        "",
        " ",
        -1,
        1e99,
        True,
        [],
        [[]],
        {},
        {"a": 1},
        {"": ""},
        "\0",
        "a\tb\tc",
        "&#x0;</a><a",
        "é" * 3000,
    ]
    odd += ["<a>" * 2000 + "x" + "</a>" * 2000, "zh-ü", "\ud800", "xx-yyyy", ["a", 1], "html"]
    bodies = [b"{", b"[1]", b"\xff", b"text=%ff", b'{"a":' * 5000, b"--x\r\n\r\n", b"a=1&" * 20000]
    bodies += [
        b'--x\r\nContent-Disposition: form-data; name="file"; filename="\xff.po"\r\n\r\n\xff\0\r\n--x--'
    ]
    rng, statuses = random.Random(1), set()
    for one in OPERATIONS:
        fields = one.parameters.__struct_fields__
        base = {name: good[name] for name in fields if name in good}
        sent = [json.dumps(base | {name: value}).encode() for name in fields for value in rng.sample(odd, 4)]
        for body in sent + (bodies if fields else []):
            kind = "multipart/form-data; boundary=x" if body.startswith(b"--") else "application/json"
            answer = http.request(one.method, one.path, content=body, headers={"Content-Type": kind})
            statuses.add(answer.status_code)
            assert answer.is_success or (answer.is_client_error and answer.json()["message"]), (
                one.path,
                body[:99],
            )
    assert statuses >= {200, 201, 400, 404}
    assert http.get("/nowhere").json()["message"] and http.get("/translate").status_code == 405


def test_failures_name_their_side_and_log_no_text(tmp_path, caplog):
    def write(attempt):
        text = attempt.segment.text
        raise TermnmtError("gave no answer", "the endpoint") if text == "away" else KeyError(text)

    confidential = "merger plans"
    with serving(tmp_path, served(write)) as http, caplog.at_level(logging.INFO, "uvicorn"):
        assert http.post("/api/translate", json={"text": "away"}).status_code == 502
        assert http.post("/api/translate", params={"text": confidential}).status_code == 500
        path, job = upload(http, confidential)
        wait_until(lambda: http.post(path, json=job).json()["status"] == "error")
    assert "KeyError" in caplog.text and "merger" not in caplog.text


def test_waiting_requests_share_a_batch_but_not_their_failures():
    batches, entered, release = [], threading.Event(), threading.Event()

    def translate(lines, options, cancel):
        batches.append(lines)
        entered.set()
        release.wait(60)
        if "bad" in lines:
            raise TermnmtError("bad line")
        return [f"{line} {options.beam}" for line in lines]

    batcher, gone = Batcher(translate), threading.Event()
    gone.set()
    with ThreadPoolExecutor(8) as pool:

        def ask(lines, cancel=None, **options):
            count = len(batcher._waiting) + entered.is_set()
            job = pool.submit(
                batcher.translate, lines, TranslateOptions(**options), cancel or threading.Event()
            )
            wait_until(lambda: entered.is_set() and len(batcher._waiting) == count)
            return job

        jobs = [ask(["a"]), ask(["b", "c"]), ask(["d"], beam=1), ask(["e"])]
        bad, abandoned = ask(["bad"], beam=1), ask(["gone"], gone)
        release.set()
    assert [job.result() for job in jobs] == [["a 4"], ["b 4", "c 4"], ["d 1"], ["e 4"]]
    assert str(bad.exception()) == "bad line" and isinstance(abandoned.exception(), Cancelled)
    assert batches == [["a"], ["b", "c", "e"], ["d", "bad"], ["d"], ["bad"]]


def test_a_long_batch_pauses_for_a_short_one(monkeypatch):
    monkeypatch.setattr(batching, "_PAUSE_SECONDS", 60)
    events, options, stepping, release = [], TranslateOptions(), threading.Event(), threading.Event()

    def short_batch(lines, options, cancel):
        release.wait(60)
        events.append("short")
        return lines

    def long_batch(lines, options, cancel):
        stepping.set()
        assert not cancel.is_set()
        events.append("long")
        return lines

    short = Batcher(short_batch)
    with ThreadPoolExecutor() as pool:
        pool.submit(short.translate, ["a"], options, threading.Event())
        wait_until(lambda: not short.idle.is_set())
        pool.submit(Batcher(long_batch, short).translate, ["b"], options, threading.Event())
        stepping.wait(60)
        release.set()
    assert events == ["short", "long"]


def test_each_of_many_clients_gets_its_own_answer(http):
    def ask(number):
        body = {"text": f"The tank holds {number} cats.", "terms": {"tank": f"Fass{number % 12}"}}
        return texts(http.post("/api/translate", json=body))

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(100))) == [[f"THE Fass{n % 12} HOLDS {n} CATS."] for n in range(100)]


def test_an_abandoned_request_is_not_translated_and_a_full_queue_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_REQUESTS", 2)
    model = served(held := Held())
    asked = model.translator._engine.asked
    with serving(tmp_path, model) as http, ThreadPoolExecutor() as pool:
        first = pool.submit(http.post, "/api/translate", json={"text": "slow"})
        held.entered.wait(60)
        with socket.create_connection((http.base_url.host, http.base_url.port), 60) as connection:
            connection.sendall(b"POST /api/translate?text=gone HTTP/1.1\r\nHost: localhost\r\n\r\n")
            wait_until(lambda: model._short._waiting)
            refused = http.post("/api/translate", json={"text": "more"})
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
            assert http.get("/health").status_code == 200
        wait_until(model._short._waiting[0].cancel.is_set)
        held.release.set()
        assert texts(first.result()) == ["SLOW"]
    assert {attempt.segment.text for attempt in asked} == {"slow"}


def test_a_document_holds_up_no_line_and_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNFINISHED_DOCUMENTS", 1)
    with serving(tmp_path, served(held := Held())) as http:
        path, job = upload(http, "".join(f"{'word ' * 30}{n}\n" for n in range(120)) + "slow\n")
        held.entered.wait(60)
        assert texts(http.post("/api/translate", json={"text": "quick"})) == ["QUICK"]
        status = http.post(path, json=job).json()
        assert status["status"] == "translating" and 0 < status["texts_done"] < status["texts_total"] == 121
        assert http.post(f"{path}/result", json=job).status_code == 503
        assert http.post("/v2/document?target_lang=de", files={"file": ("b.txt", b"b")}).status_code == 429
        held.release.set()
        wait_until(lambda: http.post(path, json=job).json()["status"] == "done")
        monkeypatch.setattr(limits, "DOCUMENT_SECONDS", 0)
        wait_until(lambda: http.post(path, json=job).status_code == 404)


def test_stopping_finishes_requests_and_documents(tmp_path):
    with serving(tmp_path, served(held := Held())) as http, ThreadPoolExecutor() as pool:
        line = pool.submit(http.post, "/api/translate", json={"text": "slow line"})
        held.entered.wait(60)
        path, job = upload(http, "slow page\n")
        http.server.should_exit = True
        wait_until(lambda: http.get("/v2/usage").status_code == 503)
        held.release.set()
        assert texts(line.result()) == ["SLOW LINE"]
        wait_until(lambda: http.post(path, json=job).json()["status"] == "done")
        assert http.post(f"{path}/result", json=job).text == "SLOW PAGE\n"
