from pathlib import Path
from typing import Any

import click

from termnmt.errors import TermnmtError
from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import report_matches, say, warn
from termnmt_cli.options import PATH

_PROBLEMS_SHOWN = 20


@click.command()
@click.argument("data", type=PATH, required=False)
@options.models
@click.option(
    "-o",
    "--output",
    type=PATH,
    default="submit.txt",
    metavar="OUT",
    help="A .txt, .zip, .sgm or .jsonl file.",
)
@options.terms
@options.terms_key
@click.option("--keep-dictionary", is_flag=True, help="Use the dictionary as given, whatever dev says.")
@click.option(
    "--beam", type=click.IntRange(1, 64), metavar="N", help="The beam size. By default it is tuned."
)
@options.strategy
@click.option("--repeat", type=PATH, metavar="RECORD", help="Take the settings from an earlier OUT.json.")
@click.option("--check", type=PATH, metavar="FILE", help="Only validate FILE against the test source.")
@options.langs
@options.device
@options.encoding
def submit(
    data: Path | None,
    models: tuple[Path, ...],
    term_files: tuple[Path, ...],
    keep_dictionary: bool,
    check: Path | None,
    langs: Any,
    **settings: Any,
) -> None:
    """Tune on dev, then translate the test file with the dictionary.

    DATA is a contest folder, by default the one that `train` finds, or just a test file.

    Example: termnmt submit contest/ -o submit.txt
    """
    from termnmt.text.contest import default_folder

    data = data or default_folder()
    if check:
        return _check(check, data, langs, settings["encoding"], settings["terms_key"])
    import termnmt

    result = termnmt.submit(
        data, models, terms=term_files, clean=not keep_dictionary, langs=langs, **settings
    )
    if result.tally:
        report_matches(str(result.tally) if result.tally.statuses else None, 0)
    for problem in result.problems[:_PROBLEMS_SHOWN]:
        warn(f"{result.path}: {problem}")
    verdict = "" if result.problems else ", which is valid"
    say(f"Wrote {result.path}{verdict}; {result.path}.json says how it was made.")
    if result.term_accuracy is not None:
        click.echo(
            f"Term accuracy of {result.path}: {_both(result.term_accuracy, result.cleaned_term_accuracy)}"
        )
    if result.dev:
        click.echo(f"On {counted(result.dev_lines, 'dev line')} not used for tuning:\n{result.dev}")
    if (cleaned := result.dev_by_cleaned_dictionary) and result.dev and result.dev.term_accuracy is not None:
        click.echo(f"Term accuracy on dev: {_both(result.dev.term_accuracy, cleaned.term_accuracy)}")
    if result.dev_without_terms:
        click.echo(f"Without the dictionary: BLEU {result.dev_without_terms.bleu:.2f}")


def _both(given: float, cleaned: float | None) -> str:
    return f"{given:.1%} by the dictionary as given" + (
        "" if cleaned is None else f", {cleaned:.1%} by the cleaned one"
    )


def _check(file: Path, data: Path, langs: Any, encoding: str | None, terms_key: str | None) -> None:
    from termnmt.contest.files import check_submission, read_source
    from termnmt.text.contest import ContestFolder

    folder = ContestFolder.of_test(data)
    if not (langs := langs or ContestFolder.open(folder.path).langs):
        raise click.UsageError("Give --langs, since the file names do not tell the languages.")
    test = folder.test_file(langs.source)
    problems = check_submission(file, read_source(test, langs, encoding, terms_key), langs)
    for problem in problems[:_PROBLEMS_SHOWN]:
        click.echo(problem)
    if problems:
        raise TermnmtError(f"is not a valid translation of {test} (problems: {len(problems):,})", file)
    click.echo(f"{file} is a valid translation of {test}.")
