"""A server on loopback, in a thread, over an engine that writes its source in capitals."""

import threading
import time
from contextlib import contextmanager

import httpx2

from fake_engine import FakeEngine
from termnmt import Glossary, Translator
from termnmt.server.access import Access
from termnmt.server.models import ServedModel
from termnmt.server.running import Server, address_of, listen
from termnmt.server.service import Service
from termnmt.server.store import GlossaryStore


def in_capitals(attempt):
    """With the target of each requirement in its place."""
    text, parts, position = attempt.segment.text, [], 0
    for required in attempt.segment.requirements:
        if required.span and required.targets:
            parts += [text[position : required.start].upper(), required.targets[0]]
            position = required.end
    return "".join(parts) + text[position:].upper()


def served(write=in_capitals, langs="en-de", terms=None):
    return ServedModel(Translator(FakeEngine(write, langs)), Glossary(terms or {}))


class Held:
    """A `write` that keeps a text with the word "slow" waiting until `release` is set."""

    def __init__(self):
        self.entered, self.release = threading.Event(), threading.Event()

    def __call__(self, attempt):
        if "slow" in attempt.segment.text:
            self.entered.set()
            assert self.release.wait(60)
        return in_capitals(attempt)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def serving(store, *models, **access):
    """An HTTP client, with the attributes `url`, `server` and `service` added."""
    service = Service(models or [served()], GlossaryStore(store))
    server = Server(service, Access(**access))
    with listen("127.0.0.1", 0) as listener:
        url = address_of(listener)
        thread = threading.Thread(target=server.serve_on, args=[listener])
        thread.start()
        try:
            with httpx2.Client(base_url=url, trust_env=False, timeout=60, verify=False) as client:
                client.url, client.server, client.service = url, server, service
                yield client
        finally:
            service.documents.remove_older(0)
            server.should_exit = True
            thread.join()
