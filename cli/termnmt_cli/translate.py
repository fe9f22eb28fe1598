import json
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import emit, input_chunks, progress_bar, report_matches, results_file, say, warn
from termnmt_cli.document_job import DocumentJob
from termnmt_cli.documents import format_option
from termnmt_cli.options import PATH

if TYPE_CHECKING:
    from termnmt.config import TranslateOptions
    from termnmt.language.pairs import Langs
    from termnmt.pipeline.annotate import Line
    from termnmt.results import Tally, Translation
    from termnmt.terms.glossary import Glossary


@click.command()
@click.argument("file", type=PATH, required=False)
@options.model_names
@options.terms
@click.option(
    "--memory",
    "memory_files",
    type=PATH,
    multiple=True,
    metavar="TM",
    help="Past translations: TMX, PO, XLIFF or pairs. Of several, the later wins.",
)
@options.output
@options.as_json
@click.option("--jsonl", is_flag=True, help="Read JSON Lines with terms for each line, as from FILE.jsonl.")
@options.terms_key
@format_option
@click.option("--retranslate", is_flag=True, help="Replace the translations that a PO or XLIFF file has.")
@options.strategy
@click.option("--soft", is_flag=True, help="Let the model decline a term.")
@options.guarantee_rules
@click.option("--consistent", is_flag=True, help="Hold a term with several targets to one of them.")
@click.option("--review", type=PATH, metavar="F", help="List issues and improbable terms in this table.")
@options.glossary_rules
@click.option("--beam", type=click.IntRange(1, 64), default=4, metavar="N", help="1 is greedy search.")
@click.option(
    "--nbest", type=click.IntRange(1, 64), default=1, metavar="N", help="Distinct translations a line."
)
@click.option(
    "--length-reward", type=float, metavar="X", help="More gives longer output. Training calibrates it."
)
@click.option(
    "--clause-pieces",
    type=click.IntRange(1),
    metavar="N",
    help="Translate longer sentences by clause. Training calibrates it.",
)
@click.option(
    "--batch-size", type=click.IntRange(1), metavar="N", help="Sentences at once; up to 160 on a CPU."
)
@options.langs
@options.endpoint_settings
@options.precision
@options.devices
@options.encoding
def translate(
    file: Path | None,
    models: tuple[str, ...],
    term_files: tuple[Path, ...],
    memory_files: tuple[Path, ...],
    output: Path | None,
    as_json: bool,
    jsonl: bool,
    terms_key: str | None,
    file_format: str | None,
    retranslate: bool,
    review: Path | None,
    langs: Any,
    precision: Any,
    device: str,
    encoding: str | None,
    **settings: Any,
) -> None:
    """Translate FILE, which holds plain lines or is a document or a folder; or else standard input.

    Documents are PO, XLIFF, HTML, Markdown, SRT, VTT, DOCX, JSON and Android strings.

    Example: termnmt translate manual.docx --terms dict.tsv -o manual.zh.docx
    """
    from termnmt.config import TranslateOptions
    from termnmt.memory.store import Memory
    from termnmt.results import Tally
    from termnmt.terms.audit import looks_noisy
    from termnmt.text.outputs import check_outputs
    from termnmt.text.structured import format_of, format_suffix

    jsonl = jsonl or bool(terms_key)
    if jsonl and file_format:
        raise click.UsageError(f"--format {file_format} does not go with --jsonl or --terms-key.")
    chat = {name: settings.pop(name) for name in options.ENDPOINT_SETTINGS}
    rules = {name: settings.pop(name) for name in ("columns", "ignore_case", "lemmas")}
    chosen = TranslateOptions().updated(**settings)
    model_files = (path for model in models or ["model"] for path in Path(model).glob("*"))
    inputs = [file, chat["prompt"], *term_files, *memory_files, *model_files]
    job = None
    if not jsonl and ((file and file.is_dir()) or (file_format or format_of(file or "")) != "text"):
        if chosen.nbest > 1 and not as_json:
            raise click.UsageError("A document holds one translation, so --nbest needs --json.")
        job = DocumentJob(file, output, file_format, encoding, retranslate, as_json)
        job.check_outputs(review, inputs)
        langs = langs or job.langs_for(models, chat["endpoint"])
    else:
        jsonl = jsonl or (not file_format and format_suffix(file or "") in ("jsonl", "ndjson"))
        check_outputs([results_file(output), review], inputs)
        chunks = input_chunks(file, encoding)
        if device == "auto" and not chat["endpoint"] and file and file.is_file():
            from termnmt.engines.loading import devices_for

            device = devices_for(models or ["model"], file.stat().st_size)
    from termnmt.translator import Translator, WithMemory

    translator = Translator.load(*models, langs=langs, device=device, precision=precision, **chat)
    glossary = options.load_glossary(term_files, translator.langs, encoding, **rules)
    if reason := looks_noisy(glossary):
        warn(f"this glossary looks noisy ({reason}). It is obeyed as written; see `termnmt terms clean`.")
    memory = Memory.load(*memory_files, langs=translator.langs, encoding=encoding) if memory_files else None

    tally, started = Tally(keeps_doubtful=bool(review)), time.monotonic()
    if job:
        for result in job.translate(WithMemory(translator, memory), glossary, chosen):
            tally.add(result)
    else:
        matched = _matched(
            chunks, file or "standard input", translator.langs, glossary, chosen, jsonl, terms_key
        )
        results = _counted(translator.stream(matched, chosen, memory=memory), tally, bool(output))
        emit(_formatted(results, as_json, chosen.nbest > 1), output)
    amount = job.amount() if job else counted(tally.lines, "line")
    say(f"Translated {amount} in {time.monotonic() - started:.1f} s.")
    if tally.statuses or (term_files and (tally.lines or not job)):
        report_matches(str(tally) if tally.statuses else None, tally.near_misses)
    if memory_files:
        say(f"{tally.summary_of_memory()}.")
    _report_issues(tally, review, as_json, job)
    if job:
        job.finish()


def _matched(
    chunks: Iterable[list[str]],
    name: Path | str,
    langs: "Langs",
    glossary: "Glossary",
    chosen: "TranslateOptions",
    jsonl: bool,
    terms_key: str | None,
) -> Iterable[Iterable["Line"]]:
    from termnmt.terms.glossary import numbered
    from termnmt.terms.json_lines import match_json_lines

    match = partial(glossary.matcher(langs).match, protection=chosen.protection)
    if jsonl:
        return match_json_lines(chunks, name, langs, match, terms_key, chosen.protection)
    match_next = numbered(match, name)
    return (((line, match_next(line)) for line in chunk) for chunk in chunks)


def _report_issues(tally: "Tally", review: Path | None, as_json: bool, job: DocumentJob | None) -> None:
    from termnmt.results import review_table, summary_of_issues
    from termnmt.terms.formats import write_table

    if tally.issues:
        hint = "" if review or as_json else " --review or --json lists them."
        say(f"{summary_of_issues(tally.issues, tally.lines_with_issues)}.{hint}")
    if review:
        table = review_table(tally.doubtful)
        write_table(job.with_places(table) if job else table, review)
        say(f"Listed {counted(len(tally.doubtful), 'row')} to review in {review}.")


def _counted(results: Iterable["Translation"], tally: "Tally", with_bar: bool) -> Iterator["Translation"]:
    for result in progress_bar(results, shown=with_bar, unit=" lines", delay=1):
        tally.add(result)
        yield result


def _formatted(results: Iterable["Translation"], as_json: bool, as_nbest: bool) -> Iterator[str]:
    for number, result in enumerate(results, 1):
        if as_json:
            yield json.dumps(result.to_json(), ensure_ascii=False)
        elif as_nbest:
            yield from (
                f"{number}\t{one.score:.4f}\t{_flat(one.text)}" for one in [result, *result.alternatives]
            )
        else:
            yield _flat(result.text)


def _flat(text: str) -> str:
    """A JSON record may hold line breaks, but its translation is one line of output."""
    return text.replace("\r", "").replace("\n", " ")
