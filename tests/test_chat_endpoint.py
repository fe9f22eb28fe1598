"""Requests to a chat endpoint: their order, their faults, and where text and keys go."""

import asyncio
import logging
import socket
import subprocess
import sys
import threading

import pytest

from chat_server import Raw, chat_server
from serving import serving
from termnmt import TermnmtError, Translator
from termnmt.errors import Cancelled
from termnmt.server.models import ServedModel

AT_ONCE = {"Retry-After": "0.001"}


def translate(server, lines=("Good morning.",), cancel=None, **settings):
    translator = Translator.load("m", langs="en-de", endpoint=server.url, **settings)
    return [result.text for result in translator.translate(lines, cancel=cancel)]


def test_requests_run_side_by_side_and_results_keep_their_order():
    together, running, counts = threading.Barrier(4, timeout=30), set(), []

    def reply(request):
        running.add(request.source)
        together.wait()
        counts.append(len(running))
        running.remove(request.source)
        return request.source.replace("Room", "Raum")

    with chat_server(reply) as server:
        assert translate(server, [f"Room {n}" for n in range(12)]) == [f"Raum {n}" for n in range(12)]
    assert max(counts) == 4


def test_a_busy_server_is_asked_again():
    with chat_server(Raw(429, "", AT_ONCE), Raw(503, "", AT_ONCE), "Guten Morgen.") as server:
        assert translate(server) == ["Guten Morgen."]


def test_a_parameter_that_the_model_refuses_is_left_out():
    with chat_server(Raw(400, '{"error": {"param": "max_tokens"}}'), "Guten Morgen.") as server:
        assert translate(server) == ["Guten Morgen."]
    assert ["max_tokens" in request.body for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(500, '{"error": {"message": "out of memory"}}', AT_ONCE), "500 .out of memory"),
        (Raw(404, "not found"), "has the model 'm'"),
        (Raw(401), "TERMNMT_API_KEY"),
        (Raw(200, "<html>Welcome</html>"), "did not answer as a chat endpoint"),
    ],
)
def test_a_fault_that_lasts_is_explained(reply, message):
    with chat_server(reply) as server, pytest.raises(TermnmtError, match=message):
        translate(server)


def test_a_stalled_request_times_out_or_is_cancelled():
    over, cancel = threading.Event(), threading.Event()
    with chat_server(lambda _: cancel.set() or str(over.wait(60))) as server:
        with pytest.raises(Cancelled):
            translate(server, cancel=cancel)
        with pytest.raises(TermnmtError, match=r"no answer within 0\.05 s"):
            translate(server, timeout=0.05)
        over.set()


def test_only_our_own_key_is_sent_and_it_is_never_shown(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nX-Key: foreign")
    monkeypatch.delenv("TERMNMT_API_KEY", raising=False)
    with chat_server("Guten Morgen.", Raw(401, "wrong key s3cret")) as server:
        translate(server)
        monkeypatch.setenv("TERMNMT_API_KEY", "s3cret\n")
        with pytest.raises(TermnmtError, match="wrong key") as caught:
            translate(server)
    assert [request.headers.get("Authorization") for request in server.requests] == [None, "Bearer s3cret"]
    assert "foreign" not in str(server.requests) and "s3cret" not in str(caught.value) + caplog.text


def test_a_server_logs_none_of_the_text_that_it_sends_on(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with chat_server(*["The merger is a secret."] * 3, Raw(400, "cannot read: merger")) as server:
        model = ServedModel(Translator.load("m", langs="en-de", endpoint=server.url))
        with serving(tmp_path, model) as http:
            asked = {"q": "The merger is a secret.", "source": "en", "target": "de"}
            assert [http.post("/translate", json=asked).status_code for _ in range(2)] == [200, 502]
    assert "no translation" in caplog.text and "merger" not in caplog.text


def test_text_follows_no_redirect_and_no_proxy(monkeypatch):
    with chat_server("") as other, chat_server(Raw(307, "", {"Location": other.url})) as server:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(TermnmtError, match="redirects are not followed"):
            translate(server)
    assert (len(server.requests), other.requests) == (1, [])


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:1", "http://me:s3cret@127.0.0.1", "http://127.0.0.1?key=s3cret"]
)
def test_a_faulty_address_is_refused_without_being_shown(url):
    with pytest.raises(TermnmtError, match="endpoint=") as caught:
        Translator.load("m", langs="en-de", endpoint=url)
    assert "s3cret" not in str(caught.value)


def test_a_dead_endpoint_leaves_the_output_untouched(run, tmp_path):
    (output := tmp_path / "out.txt").write_text("earlier\n")
    with socket.socket() as closed:  # bound but not listening, so that connections are refused
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = run(
            "translate", "--endpoint", url, "--model", "m", "--langs", "en-de", "-o", output, input="Hi."
        )
    assert (done.exit_code, output.read_text()) == (1, "earlier\n")
    assert f"{url}: cannot be reached" in done.stderr


def test_a_document_is_translated_with_the_commands_options(run, tmp_path):
    (page := tmp_path / "a.html").write_text("<p>Wear a <b>clean</b> mask.</p>")
    (terms := tmp_path / "terms.tsv").write_text("mask\tMaske\n")
    (prompt := tmp_path / "prompt.txt").write_text("{term}={target}\n{source}")
    with chat_server("Trag eine <t1>saubere</t1> Maske.") as server:
        model = "--endpoint", server.url, "--model", "m", "--langs", "en-de", "--concurrency", 2
        run("translate", page, *model, "--terms", terms, "--prompt", prompt, "-o", tmp_path / "b.html")
    assert [request.prompt for request in server.requests] == ["mask=Maske\nWear a <t1>clean</t1> mask."]
    assert (tmp_path / "b.html").read_text() == "<p>Trag eine <b>saubere</b> Maske.</p>"


def test_it_works_inside_a_running_event_loop():
    async def in_a_notebook():
        return translate(server)

    with chat_server("Guten Morgen.") as server:
        assert asyncio.run(in_a_notebook()) == ["Guten Morgen."]


def test_the_command_needs_no_torch_and_keeps_the_models_name():
    script = "import sys; sys.modules['torch'] = None; from termnmt_cli.main import main; main()"
    with chat_server("Guten Morgen.") as server:
        options = ["translate", "--endpoint", server.url + "/", "--model", "./a//b:7b", "--langs", "en-de"]
        output = subprocess.check_output([sys.executable, "-c", script, *options], input=b"Good morning.\n")
    [request] = server.requests
    assert (output.strip(), request.body["model"]) == (b"Guten Morgen.", "./a//b:7b")
    assert request.path == "/v1/chat/completions"
