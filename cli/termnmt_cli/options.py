"""Options that several commands share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termnmt.language.wording import counted
from termnmt_cli.console import say, warn

if TYPE_CHECKING:
    from termnmt.language.pairs import Langs
    from termnmt.terms.entry import Entry
    from termnmt.terms.glossary import Glossary

# The library checks paths, so that a missing file is bad data (status 1) and not wrong usage.
PATH = click.Path(path_type=Path, readable=False)
ENDPOINT_SETTINGS = ("endpoint", "prompt", "concurrency", "timeout")


def _check_langs(ctx: click.Context, param: click.Parameter, value: str | None) -> "Langs | None":
    if value is None:
        return None
    from termnmt.errors import TermnmtError
    from termnmt.language.pairs import Langs

    try:
        return Langs.parse(value)
    except TermnmtError as error:
        raise click.BadParameter(str(error)) from None


def _check_columns(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[str, ...] | None:
    if value is not None and value.count(",") != 1:
        raise click.BadParameter("give two names or numbers, as in 4,5")
    return tuple(value.split(",")) if value else None


model = click.option("--model", type=PATH, default="model", metavar="DIR", help="The model folder.")
models = click.option(
    "--model",
    "models",
    type=PATH,
    multiple=True,
    default=["model"],
    metavar="DIR|NAME",
    help="A model folder or a Hugging Face name; several are an ensemble.",
)
# As text, because an endpoint's name for a model must reach it as it was typed.
model_names = click.option(
    "--model",
    "models",
    multiple=True,
    metavar="DIR|NAME",
    help="A model folder (./model by default), a Hugging Face name, or a model of --endpoint. "
    "Several are an ensemble.",
)
output = click.option("-o", "--output", type=PATH, metavar="OUT", help="Write here, not to standard output.")
langs = click.option("--langs", callback=_check_langs, metavar="en-zh", help="Source and target language.")
device = click.option("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:1 or mps.")
devices = click.option(
    "--device", default="auto", metavar="D", help="auto, cpu, cuda or mps; or several, as in cuda:0,cuda:1."
)
precision = click.option(
    "--precision",
    type=click.Choice(["fast", "full"]),
    default="fast",
    help="fast uses 8 or 16 bits and prunes the search.",
)
encoding = click.option(
    "--encoding", metavar="NAME", help="The input files' encoding. By default it is detected."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
columns = click.option(
    "--columns", callback=_check_columns, metavar="S,T", help="The glossary's source and target columns."
)
terms = click.option(
    "--terms",
    "term_files",
    type=PATH,
    multiple=True,
    metavar="G",
    help="A glossary. Of several, the later wins.",
)
terms_key = click.option(
    "--terms-key", metavar="KEY", help="The key under which JSON Lines have their terms."
)
strategy = click.option(
    "--strategy",
    type=click.Choice(["auto", "placeholder", "tag", "constrained"]),
    default="auto",
    help="How terms are shown to the model.",
)


def glossary_rules(command: Callable[..., None]) -> Callable[..., None]:
    """`columns`, `ignore_case` and `lemmas`, which `load_glossary` takes."""
    for option in (
        click.option("--lemmas/--no-lemmas", default=True, help="Match inflected forms in the source."),
        click.option("--ignore-case", is_flag=True, help="Let names and acronyms match lower-case text."),
        columns,
    ):
        command = option(command)
    return command


def guarantee_rules(command: Callable[..., None]) -> Callable[..., None]:
    """`inflect`, `protect` and `unprotect`, which say what a translation must hold."""
    kinds = (
        "code, address, tag, field, escape, path, option, mention, identifier, number, date, symbol or name"
    )
    for option in (
        click.option("--unprotect", multiple=True, metavar="KIND", help=f"Treat as ordinary text: {kinds}."),
        click.option(
            "--protect", multiple=True, metavar="REGEX", help="Carry what this matches over unchanged."
        ),
        click.option(
            "--inflect/--exact", default=True, help="Let a term take the form that its sentence needs."
        ),
    ):
        command = option(command)
    return command


def endpoint_settings(command: Callable[..., None]) -> Callable[..., None]:
    """The options of `ENDPOINT_SETTINGS`, which `Translator.load` takes."""
    for option in (
        click.option(
            "--timeout",
            type=click.FloatRange(0, min_open=True),
            metavar="S",
            help="Seconds to wait for each answer of the endpoint; 120 by default.",
        ),
        click.option(
            "--concurrency", type=click.IntRange(1), metavar="N", help="Requests at once; 4 by default."
        ),
        click.option("--prompt", type=PATH, metavar="F", help="A template in place of the default prompt."),
        click.option(
            "--endpoint", metavar="URL", help="Translate with the language model --model on this chat server."
        ),
    ):
        command = option(command)
    return command


def load_glossary(
    paths: Sequence[Path], langs: "Langs | None", encoding: str | None, **rules: Any
) -> "Glossary":
    from termnmt.terms.glossary import Glossary

    glossary = Glossary.load(*paths, langs=langs, encoding=encoding, **rules)
    if paths:
        skipped = (
            f"; skipped {glossary.untranslated:,} without a translation" if glossary.untranslated else ""
        )
        (say if glossary else warn)(
            f"Loaded {counted(len(glossary), 'entry', 'entries')} from {', '.join(map(str, paths))}{skipped}."
        )
        show_entry(glossary)
    return glossary


def show_entry(entries: Iterable["Entry"]) -> None:
    """The first entry, so that a wrong column or encoding is seen at once. repr escapes control codes."""

    def listed(texts: Sequence[str]) -> str:
        return " | ".join(repr(text[:60]) for text in texts[:5]) + " | …" * (len(texts) > 5)

    if entry := next(iter(entries), None):
        forbidden = f", never {listed(entry.forbidden)}" if entry.forbidden else ""
        say(f"First entry: {listed([entry.source])} → {listed(entry.targets) or 'anything'}{forbidden}.")
