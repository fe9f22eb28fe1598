"""Reports as tables that a spreadsheet opens safely."""

from pathlib import Path
from typing import TYPE_CHECKING

from termnmt.errors import StrPath, TermnmtError
from termnmt.terms.formats import delimited
from termnmt.text import outputs

if TYPE_CHECKING:
    import pandas


def write_table(frame: "pandas.DataFrame", path: StrPath) -> None:
    """Write TSV, CSV or XLSX, by the suffix. No cell can run as a formula."""
    suffix = Path(path).suffix.lower()
    if suffix not in ("", ".tsv", ".txt", ".csv", ".xlsx"):
        raise TermnmtError("a table is written as .tsv, .csv or .xlsx", path)
    rows = [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]
    rows = [[" | ".join(map(str, v)) if isinstance(v, list | tuple) else v for v in row] for row in rows]
    with outputs.replacing(path) as temporary:
        if suffix == ".xlsx":
            from termnmt.terms.formats import workbook

            workbook.write_rows(rows, temporary)
        else:
            safe = ([_without_returns(value) for value in row] for row in rows)
            delimited.write_rows(safe, temporary, "," if suffix == ".csv" else "\t")


def _without_returns(value: object) -> object:
    """The csv module leaves a lone CR unquoted in a TSV."""
    return value.replace("\r", "\n") if isinstance(value, str) else value
