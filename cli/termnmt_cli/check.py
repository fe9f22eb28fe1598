import json
from collections import Counter
from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import emit, results_file, say
from termnmt_cli.options import PATH


@click.command()
@click.argument("translation", type=PATH)
@click.option("--src", type=PATH, metavar="F", help="The source, line by line.")
@options.terms
@options.glossary_rules
@options.guarantee_rules
@options.as_json
@options.langs
@options.encoding
def check(
    translation: Path,
    src: Path | None,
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
    too short or long. The exit status is 1 if it finds anything.

    Example: termnmt check manual.zh --src manual.txt --terms dict.tsv
    """
    from termnmt.pipeline import qa
    from termnmt.results import summary_of_issues
    from termnmt.text.files import read_parallel
    from termnmt.text.outputs import check_outputs

    if not src:
        raise click.UsageError("Give the source lines with --src.")
    check_outputs([results_file(None)], [translation, src, *term_files])
    sources, texts = read_parallel(src, translation, encoding=encoding)
    langs = langs or (qa.infer_langs(sources, texts, (src, translation)) if texts else None)
    glossary = options.load_glossary(term_files, langs, encoding, **rules)
    results = qa.check(
        texts, sources, glossary, langs=langs, inflect=inflect, protect=protect, unprotect=unprotect, name=src
    )
    if as_json:
        emit((json.dumps(result.to_json(), ensure_ascii=False) for result in results), None)
    else:
        found = ((number, issue) for number, result in enumerate(results, 1) for issue in result.issues)
        emit((f"{translation}:{number}: {issue}" for number, issue in found), None)
    kinds = Counter(issue.kind for result in results for issue in result.issues)
    summary = summary_of_issues(kinds, sum(bool(result.issues) for result in results))
    say(f"Checked {counted(len(results), 'line')}. {summary}.")
    if kinds:
        raise click.exceptions.Exit(1)
