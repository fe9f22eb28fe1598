import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import emit, results_file, say
from termnmt_cli.documents import format_option
from termnmt_cli.options import PATH


@click.command()
@click.argument("translation", type=PATH)
@click.option("--src", type=PATH, metavar="F", help="The source. A PO or XLIFF file holds its own.")
@format_option
@options.terms
@options.glossary_rules
@options.guarantee_rules
@options.as_json
@options.langs
@options.encoding
def check(
    translation: Path,
    src: Path | None,
    file_format: str | None,
    term_files: tuple[Path, ...],
    inflect: bool,
    protect: tuple[str, ...],
    unprotect: tuple[str, ...],
    as_json: bool,
    langs: Any,
    encoding: str | None,
    **rules: Any,
) -> None:
    """Find what is wrong with anyone's TRANSLATION, with no reference and no model.

    It looks at terms, numbers, tags and code, and for doubled words and lines that are untranslated or far
    too short or long. TRANSLATION holds plain lines or is a document. The exit status is 1 if it finds
    anything.

    Example: termnmt check manual.zh --src manual.txt --terms dict.tsv
    """
    from termnmt.documents.comparison import Comparison, compare
    from termnmt.pipeline import qa
    from termnmt.results import Issue, summary_of_issues
    from termnmt.text.files import read_parallel
    from termnmt.text.outputs import check_outputs
    from termnmt.text.structured import named_format

    check_outputs([results_file(None)], [translation, src, *term_files])
    if is_document := (file_format or named_format(translation) or "text") != "text":
        compared = compare(translation, src, langs, file_format, encoding)
    elif src:
        sources, texts = read_parallel(src, translation, encoding=encoding)
        compared = Comparison([*range(1, len(sources) + 1)], sources, [*texts], langs)
    else:
        raise click.UsageError("Give the source lines with --src.")
    sources, texts = compared.sources, [text or "" for text in compared.targets]
    langs = compared.langs or (qa.infer_langs(sources, texts, (src, translation)) if texts else None)
    glossary = options.load_glossary(term_files, langs, encoding, **rules)
    results = qa.check(
        texts, sources, glossary, langs=langs, inflect=inflect, protect=protect, unprotect=unprotect, name=src
    )
    results = [
        replace(result, issues=[Issue("untranslated", result.source)]) if target is None else result
        for result, target in zip(results, compared.targets)
    ]
    numbered = zip(compared.lines, results)
    if as_json:
        records = (({"line": number} if is_document else {}) | one.to_json() for number, one in numbered)
        emit((json.dumps(record, ensure_ascii=False) for record in records), None)
    else:
        found = ((number, issue) for number, result in numbered for issue in result.issues)
        emit((f"{translation}:{number}: {issue}" for number, issue in found), None)
    kinds = Counter(issue.kind for result in results for issue in result.issues)
    summary = summary_of_issues(kinds, sum(bool(result.issues) for result in results))
    say(f"Checked {counted(len(results), 'text' if is_document else 'line')}. {summary}.")
    if kinds:
        raise click.exceptions.Exit(1)
