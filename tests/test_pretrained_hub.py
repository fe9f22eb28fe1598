"""Downloads, against a Hub on this machine."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from termnmt import TermnmtError

constants = pytest.importorskip("huggingface_hub.constants")
from termnmt.models.pretrained import hub  # noqa: E402

FILES = ("config.json", "source.spm", "model.safetensors", "pytorch_model.bin", "own.py", "onnx/config.json")


@pytest.fixture
def server(monkeypatch, tmp_path):
    """It has a/b at the revision v1. The listing of a/stalled never comes, and all else is private."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = {"id": "a/b", "siblings": [{"rfilename": name} for name in FILES]}
            body = json.dumps(listing if "/api/" in self.path else self.path).encode()
            if "/api/models/a/stalled" in self.path:
                over.wait(60)
            is_known = "/a/stalled/" in self.path or ("/a/b/" in self.path and "/v1" in self.path)
            with suppress(ConnectionError):
                self.send_response(200 if is_known else 401)
                for header in (
                    ("Content-Length", len(body)),
                    ("ETag", hash(body)),
                    ("X-Repo-Commit", "1" * 40),
                ):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{own.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield
        over.set()
        own.shutdown()


def test_a_revision_is_fetched_without_code_and_then_found_in_the_cache(server):
    download = hub.Download("a/b@v1")
    folder = download.settings()
    download.weights()
    assert sorted(path.name for path in folder.iterdir()) == [
        "config.json",
        "model.safetensors",
        "source.spm",
    ]
    assert (hub.cached("a/b@v1"), hub.cached("a/b")) == (folder, None)
    assert hub.cached("a/b@" + "1" * 40) == folder


def test_a_stalled_listing_ends_after_the_hubs_own_timeout(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    with pytest.raises(TermnmtError, match=r"timed out.*HF_HUB_ETAG_TIMEOUT"):
        hub.Download("a/stalled")


def test_a_refusal_hints_at_logging_in(server):
    with pytest.raises(TermnmtError, match="hf auth login"):
        hub.Download("a/private")
