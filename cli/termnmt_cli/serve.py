import logging
import signal
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termnmt.errors import TermnmtError
from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import say, warn
from termnmt_cli.options import PATH

if TYPE_CHECKING:
    from termnmt.language.pairs import Langs
    from termnmt.memory.store import Memory
    from termnmt.server.running import Server
    from termnmt.terms.glossary import Glossary


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="DIR|NAME",
    help="A model folder (./model by default), a Hugging Face name, or a model of --endpoint. "
    "Give one for each language pair.",
)
@click.option(
    "--langs",
    "pairs",
    multiple=True,
    metavar="en-zh",
    help="The pair of each model, or several pairs of one.",
)
@click.option(
    "--terms",
    "term_files",
    multiple=True,
    metavar="[en-zh=]G",
    help="A glossary for every request. Of several, the later wins.",
)
@click.option(
    "--memory",
    "memory_files",
    multiple=True,
    metavar="[en-zh=]TM",
    help="A translation memory for every request. Of several, the later wins.",
)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="An address that others can reach needs --key."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 takes a free port.")
@click.option("--key", envvar="TERMNMT_SERVER_KEY", show_envvar=True, help="The key that clients must send.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another host name that clients may use.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Another web page that may use the API.")
@click.option(
    "--store", type=PATH, metavar="DIR", help="Keep uploaded glossaries here, not in your settings folder."
)
@options.strategy
@options.guarantee_rules
@options.glossary_rules
@click.option("--beam", type=click.IntRange(1, 64), default=4, metavar="N", help="1 is greedy search.")
@options.endpoint_settings
@options.precision
@options.devices
@options.encoding
def serve(
    models: tuple[str, ...],
    pairs: tuple[str, ...],
    term_files: tuple[str, ...],
    memory_files: tuple[str, ...],
    host: str,
    port: int,
    key: str | None,
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
    store: Path | None,
    **settings: Any,
) -> None:
    """Serve a page to translate in, and the APIs of DeepL and LibreTranslate.

    Example: termnmt serve --model model --terms client.xlsx
    """
    if not all(map(find_spec, ("python_multipart", "starlette", "uvicorn"))):
        raise TermnmtError('the server needs Starlette and Uvicorn: pip install "termnmt[serve]"')
    from termnmt.config import TranslateOptions
    from termnmt.server.access import Access
    from termnmt.server.models import ServedModel
    from termnmt.server.running import Server, address_of, listen
    from termnmt.server.service import Service
    from termnmt.server.store import GlossaryStore
    from termnmt.translator import Translator

    loading = {name: settings.pop(name) for name in ("device", "precision", *options.ENDPOINT_SETTINGS)}
    rules = {name: settings.pop(name) for name in ("encoding", "columns", "ignore_case", "lemmas")}
    chosen, wanted = TranslateOptions().updated(**settings), _models_with_pairs(models, pairs)
    access = Access(host, key, allow_host, allow_origin)
    with listen(host, port) as listener:
        stored = GlossaryStore(store or click.get_app_dir("termnmt"))
        translators = [Translator.load(*names, langs=langs, **loading) for names, langs in wanted]
        served = [translator.langs for translator in translators]
        glossaries = _glossaries(term_files, served, **rules)
        memories = _memories(memory_files, served, rules["encoding"])
        service = Service(
            [ServedModel(one, glossaries[one.langs], chosen, memories.get(one.langs)) for one in translators],
            stored,
        )
        for model in service.models:
            model.warm_up()
        server = Server(service, access)
        _stop_on_signals(server)
        _log_no_text()
        click.echo(f"Translating {', '.join(map(str, served))} at {address_of(listener)}")
        say("Press Ctrl-C to stop.")
        server.serve_on(listener)


def _models_with_pairs(models: Sequence[str], pairs: Sequence[str]) -> list[tuple[list[str], str | None]]:
    if len(models) <= 1:
        return [(list(models), pair) for pair in pairs] or [(list(models), None)]
    if pairs and len(pairs) != len(models):
        raise click.UsageError("With several models, give --langs for each of them, in the same order.")
    return [([model], pairs[place] if pairs else None) for place, model in enumerate(models)]


def _glossaries(
    names: Sequence[str], pairs: Sequence["Langs"], encoding: str | None, **rules: Any
) -> dict["Langs", "Glossary"]:
    from termnmt.server.pair_files import files_by_pair
    from termnmt.terms.audit import looks_noisy
    from termnmt.terms.formats import read_glossary

    def rows(path: Path, langs: "Langs") -> list[tuple[str, str]]:
        entries = read_glossary(path, langs, rules["columns"], encoding).entries
        return [(entry.source, (*entry.targets, *entry.forbidden)[0]) for entry in entries]

    glossaries = {}
    for langs, paths in files_by_pair(names, pairs, rows).items():
        if names and pairs[1:]:
            say(f"For {langs}:" if paths else f"For {langs} there is no glossary.")
        glossaries[langs] = options.load_glossary(paths, langs, encoding, **rules)
        if reason := looks_noisy(glossaries[langs]):
            warn(f"this glossary looks noisy ({reason}). It is obeyed as written; see `termnmt terms clean`.")
    return glossaries


def _memories(
    names: Sequence[str], pairs: Sequence["Langs"], encoding: str | None
) -> dict["Langs", "Memory"]:
    from termnmt.memory.reading import read_memory_file
    from termnmt.memory.store import Memory
    from termnmt.server.pair_files import files_by_pair

    files = files_by_pair(names, pairs, lambda path, langs: read_memory_file(path, langs, encoding).pairs)
    memories = {
        langs: Memory.load(*paths, langs=langs, encoding=encoding) for langs, paths in files.items() if paths
    }
    for langs, memory in memories.items():
        say(f"Loaded {counted(len(memory), 'pair')} into the memory for {langs}.")
    return memories


def _stop_on_signals(server: "Server") -> None:
    """The first signal lets the work in hand finish. A second Ctrl-C does not wait."""

    def handle(number: int, frame: object) -> None:
        server.force_exit |= server.should_exit and number == signal.SIGINT
        server.should_exit = True

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


def _log_no_text() -> None:
    """Warnings about a request's input quote it, so from now on only the server's own messages are shown."""
    for handler in [*logging.getLogger("termnmt").handlers, *logging.root.handlers]:  # as OPENAI_LOG adds
        handler.addFilter(logging.Filter("termnmt.server"))
    for name in ("python_multipart", "uvicorn"):
        logging.getLogger(name).addHandler(logging.NullHandler())
