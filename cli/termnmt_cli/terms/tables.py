"""Output shared by the commands that make a table."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from termnmt.language.wording import counted
from termnmt_cli.console import printable, results_file, say

if TYPE_CHECKING:
    import pandas


def printable_cell(value: object) -> object:
    """For standard output, which may be a terminal, or a file that a spreadsheet opens."""
    from termnmt.text.tables import escape_formula

    return escape_formula(printable(value)) if isinstance(value, str) else value


def check_outputs(paths: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """As the library's. None stands for standard output, and a folder for its corpus and dictionaries."""
    from termnmt.text import outputs
    from termnmt.text.contest import ContestFolder

    files = list(inputs)
    for folder in [ContestFolder.open(path) for path in files if path and path.is_dir()]:
        files += [folder.pairs, *folder.sides.values(), *folder.dictionaries]
    outputs.check_outputs(map(results_file, paths), files)


def emit_table(table: "pandas.DataFrame", output: Path | None) -> None:
    """To a file in the format that its suffix names, or to standard output as TSV."""
    from termnmt.terms.formats import write_table

    if output is None or str(output) == "-":
        print(
            table.map(printable_cell).to_csv(sep="\t", index=False, lineterminator="\n"), end="", flush=True
        )
    else:
        write_table(table, output)
        say(f"Wrote {counted(len(table), 'row')} to {output}.")
