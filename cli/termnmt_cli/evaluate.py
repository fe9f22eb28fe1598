import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termnmt_cli import options
from termnmt_cli.console import results_file
from termnmt_cli.options import PATH

if TYPE_CHECKING:
    from termnmt.evaluation.scores import Scores


def _check_share(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    number = click.FLOAT(value.removesuffix("%"), param, ctx)
    share = round(number / 100, 12) if value.endswith("%") or number > 1 else number
    if not 0 <= share <= 1:
        raise click.BadParameter("give a share such as 0.95, or 95%")
    return share


@click.command()
@click.argument("hyps", type=PATH, nargs=-1, required=True, metavar="HYP...")
@click.option(
    "--ref",
    "refs",
    type=PATH,
    multiple=True,
    required=True,
    metavar="F",
    help="A reference. Repeat for several.",
)
@click.option("--src", type=PATH, metavar="F", help="The source, which a glossary is matched against.")
@options.terms
@options.glossary_rules
@options.terms_key
@click.option(
    "--inflect/--exact", default=None, help="Count inflected targets in every term figure, or in none."
)
@click.option(
    "-m",
    "--metric",
    "extra",
    type=click.Choice(["chrf++", "ter", "wmt21"], case_sensitive=False),
    multiple=True,
    help="Add a slower metric; wmt21 is exact match, window overlap and 1-TERm. Repeat for several.",
)
@click.option("--confidence", is_flag=True, help="Add 95% intervals, as several systems always get.")
@click.option("--by-length", is_flag=True, help="Add BLEU by source length.")
@click.option("--term-table", type=PATH, metavar="F", help="Write a row for each term: .csv, .tsv or .xlsx.")
@click.option("--sentences", type=PATH, metavar="F", help="Write each line's scores: .csv, .tsv or .xlsx.")
@click.option("--html", type=PATH, metavar="F", help="Write a page with the scores and every line.")
@click.option(
    "--fail-under",
    callback=_check_share,
    metavar="0.95",
    help="Exit with 1 if term accuracy, in any form, is lower.",
)
@options.as_json
@options.langs
@options.encoding
def evaluate(
    hyps: tuple[Path, ...],
    refs: tuple[Path, ...],
    src: Path | None,
    term_files: tuple[Path, ...],
    terms_key: str | None,
    inflect: bool | None,
    extra: tuple[str, ...],
    confidence: bool,
    by_length: bool,
    term_table: Path | None,
    sentences: Path | None,
    html: Path | None,
    fail_under: float | None,
    as_json: bool,
    langs: Any,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Score the translation HYP, or compare several with the first.

    Files are plain lines, WMT21 SGML or WMT25 JSON Lines; a reference in the last two brings its terms.

    Example: termnmt evaluate dev.hyp --ref dev_zh.txt --src dev_en.txt --terms en-zh.dic
    """
    from termnmt.evaluation import loading, metrics, report, tables
    from termnmt.terms.formats import write_table
    from termnmt.text.outputs import check_outputs

    check_outputs([results_file(None), term_table, sentences, html], [*hyps, *refs, src, *term_files])
    outputs, against = loading.load(hyps, refs, src, langs=langs, encoding=encoding, terms_key=terms_key)
    if against.sources is None and (term_files or by_length):
        raise click.UsageError(f"{'--terms' if term_files else '--by-length'} needs --src.")
    known_langs = against.stated_langs if all(against.stated_langs or [""]) else None
    glossary = options.load_glossary(term_files, known_langs, encoding, **rules) if term_files else None
    against = replace(against, terms=glossary, inflect=inflect)
    if against.requirements is None and (term_table or fail_under is not None or "wmt21" in extra):
        raise click.UsageError("--fail-under, --term-table and -m wmt21 need --src and --terms.")

    names = [str(hyp) if hyp not in hyps[:i] else f"{hyp} ({i + 1})" for i, hyp in enumerate(hyps)]
    evaluations = [metrics.Evaluation(lines, against, extra) for lines in outputs]
    found = metrics.compare(evaluations) if confidence or len(hyps) > 1 else [evaluations[0].scores]
    if by_length:
        found = [replace(s, bleu_by_length=system.bleu_by_length()) for s, system in zip(found, evaluations)]
    systems, scores = dict(zip(names, evaluations)), dict(zip(names, found))

    if term_table:
        write_table(tables.term_table(systems), term_table)
    if sentences:
        write_table(tables.sentence_table(systems), sentences)
    if html:
        report.write_report(html, systems, scores)
    click.echo(_as_json(scores) if as_json else _as_text(scores))
    if fail_under is not None:
        _gate(scores, fail_under)


def _as_json(systems: Mapping[str, "Scores"]) -> str:
    objects = [{"system": name} | scores.as_dict() for name, scores in systems.items()]
    return json.dumps(objects[0] if len(objects) == 1 else {"systems": objects}, ensure_ascii=False)


def _as_text(systems: Mapping[str, "Scores"]) -> str:
    first = next(iter(systems.values()))
    if len(systems) == 1:
        return str(first)
    from termnmt.evaluation.tables import side_by_side

    rows = [["", *systems], *([row.label, *row.values] for row in side_by_side(list(systems.values())))]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    resamples = first.confidence["bleu"].resamples
    lines.append(
        f"± spans 95% of {resamples:,} resamples; p is the paired bootstrap against the first system."
    )
    return "\n".join(lines + [f"Signature, {label}: {text}" for label, text in first.signatures().items()])


def _gate(systems: Mapping[str, "Scores"], least: float) -> None:
    for name, scores in systems.items():
        if (accuracy := scores.term_accuracy_any_form or scores.term_accuracy) is None:
            raise click.ClickException("no term was matched, so there is no term accuracy for --fail-under")
        if accuracy < least:
            raise click.ClickException(f"{name}: term accuracy {accuracy:.2%} is under {least:.2%}")
