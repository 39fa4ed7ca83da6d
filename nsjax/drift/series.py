"""A recorded series, from a column of a CSV file."""

import csv
import math
from os import PathLike
from pathlib import Path

import numpy as np

from nsjax.errors import check_choice, invalid

MAX_BYTES = 256 * 2**20
_SUMS = ("total", "totals", "grand total", "sum")


def read_series(path: str | PathLike[str], column: str) -> np.ndarray:
    """The numbers under the heading `column`, in a UTF-8 file.

    Commas, semicolons or tabs part the cells. With semicolons, a comma may be the decimal mark. Lines above
    the headings are passed over, and so are rows of totals.
    """
    if (size := Path(path).stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, and the most is {MAX_BYTES:,}")
    lines = Path(path).read_text("utf-8-sig", errors="replace").splitlines(keepends=True)
    if "\0" in "".join(lines[:2]):
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8")
    above, delimiter = _headings(lines, str(column))
    rows = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    try:
        table = [(above + rows.line_num, [cell.strip() for cell in row]) for row in rows]
    except csv.Error as error:
        raise ValueError(f"{path}, line {above + rows.line_num}: {error}") from None
    filled = [(number, row) for number, row in table if any(row) and row[0].casefold() not in _SUMS]
    if len(filled) < 2:
        raise ValueError(f"{path} needs a line of headings, and at least one of numbers")
    (top, header), *body = filled
    if len(header) == 1:
        # With one column, a blank line is a missing number.
        body = [(number, row) for number, row in table if top < number <= body[-1][0]]
    folded = [heading.casefold() for heading in header]
    if str(column).casefold() not in folded:
        check_choice(f"column of {path}", column, header)
    among, name = (header, column) if column in header else (folded, str(column).casefold())
    if among.count(name) > 1:
        raise ValueError(f"{path} has two columns named {column!r}")
    place = among.index(name)

    def number(line: int, row: list[str]) -> float:
        if any(row[len(header) :]):
            raise ValueError(f"{path}, line {line} has more cells than there are headings")
        cell = row[place] if place < len(row) else ""
        try:
            value = float(
                (cell.replace(",", ".") if delimiter == ";" else cell).replace("\N{MINUS SIGN}", "-")
            )
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise invalid(f"{path}, line {line}: {column}", cell, "a finite number")
        return value

    return np.array([number(*line) for line in body])


def _headings(lines: list[str], column: str) -> tuple[int, str]:
    """The first line that has `column`, or else the first with text, and the mark that parts its cells."""
    starts = [(number, line[:100_000]) for number, line in enumerate(lines[:100]) if line.strip()]
    found = []
    for number, line in starts:
        cells = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in ",;\t"}
        mark = max(cells, key=lambda mark: len(cells[mark]))
        found.append(
            (column.casefold() not in (cell.strip().casefold() for cell in cells[mark]), number, mark)
        )
    return min(found, default=(True, 0, ","))[1:]
