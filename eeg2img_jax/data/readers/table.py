"""Text tables, however they are separated and whatever stands above their header."""

import csv
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_high, mode

import numpy as np
import pandas as pd

from eeg2img_jax.runtime.errors import UserError

_HEAD_LINES, _MOST_LINE = 400, 100_000
_SEPARATORS = ("\t", ";", "|", ",", " ")  # A comma comes late, as it may be the decimal mark.
_STARTS_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d")
_FRACTION = re.compile(r"[-+−]?(?:\d{1,3}(?:[.,'’\s]\d{3})+|\d*)([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:[.,]\d{3})+")
_MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimals: list[str]  # by column, as recorders and spreadsheets can each write some of a table
    title: str  # all text above the header
    header: list[str]  # empty if there is none
    first_line: int  # of the data, counted from 0
    width: int  # of the widest of the first rows


@dataclass(frozen=True)
class Table:
    layout: Layout
    rows: pd.DataFrame  # columns by place; the index is the line number

    def text(self, column: int) -> pd.Series:
        return self.rows[column].astype("string").fillna("").str.replace("\0", "").str.strip()

    def numbers(self, column: int, name: str) -> np.ndarray:
        """NaN where a cell is empty. Any other cell that is no number is refused."""
        if self.rows[column].dtype.kind in "fiu":
            return self.rows[column].to_numpy(float)
        cells, decimal = self.text(column), self.layout.decimals[column]
        text = cells.str.replace("−", "-").str.replace("(?<=\\d)[ \u00a0\u202f'’](?=\\d{3})", "", regex=True)
        other = "," if decimal == "." else "."
        grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+(?:[{decimal}]\d+)?")
        # Only a cell with both marks proves that the other one groups thousands.
        if (grouped & text.str.contains(decimal, regex=False)).any():
            text = text.where(~grouped, text.str.replace(other, ""))
        text = text.str.replace(other, "?").str.replace(decimal, ".")
        values = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(bad := cells[np.isnan(values) & ~cells.isin(_MISSING)]):
            raise UserError(
                f"has {bad.iloc[0][:40]!r} for {name} on line {bad.index[0]}, which is no number like "
                f"4215{decimal}38. Mend or remove that line."
            )
        return values


def read_table(path: Path, is_known: Callable[[str], bool], as_text: bool = False) -> Table:
    """`is_known` tells the names that a header is likely to hold."""
    try:
        layout = find_layout(path, is_known)
        if not layout.width:
            raise UserError("is not a table with a header. Move it, or export it again.")
        with warnings.catch_warnings(action="ignore"), path.open(encoding="utf-8-sig") as file:
            for _ in range(layout.first_line):
                file.readline()
            rows = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=mode(layout.decimals),
                names=range(layout.width),
                dtype=str if as_text else None,
                na_values=[""] if as_text else _MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # keeps line numbers true
            )
    except UnicodeDecodeError:
        raise UserError("is not text in UTF-8. Save it as CSV UTF-8.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + layout.first_line), str(error).strip())
        raise UserError(f"has uneven rows ({cause.rpartition('error: ')[2]}). Mend that line.") from None
    rows.index += layout.first_line + 1
    rows = rows.dropna(how="all")
    if rows.empty:
        raise UserError("has no rows below its header. Export it again.")
    if layout.header and len(surplus := rows.iloc[:, len(layout.header) :].dropna(how="all")):
        raise UserError(
            f"has more cells on line {surplus.index[0]} than its header has names. Name every column; if "
            "numbers have decimal commas, separate cells with semicolons."
        )
    return Table(layout, rows)


def find_layout(path: Path, is_known: Callable[[str], bool]) -> Layout:
    """The separator, decimal mark and header of a table, from its first lines."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(iter(lambda: file.readline(_MOST_LINE), ""), _HEAD_LINES))
    if max(map(len, lines), default=0) >= _MOST_LINE:
        raise UserError(f"has a line of over {_MOST_LINE:,} characters. Save one sample a row.")
    filled = [line.strip() for line in lines if line.strip() and line[0] not in "%#"]
    if not filled:
        raise UserError("has no rows. Export it again.")
    separator = next((s for s in _SEPARATORS if 2 * sum(s in line for line in filled) > len(filled)), ",")

    def cells_of(line: str) -> list[str]:
        line = line.lstrip("%#").strip(" \r\n")
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]

    rows = [cells_of(line) for line in lines]
    sizes = [sum(map(bool, row)) for row in rows]
    usual_size = median_high([size for size in sizes if size] or [1])
    wide = [index for index, size in enumerate(sizes) if size and 2 * size > usual_size]
    numeric = [
        2 * sum(bool(_STARTS_AS_NUMBER.match(cell)) for cell in row) > size
        for row, size in zip(rows, sizes, strict=True)
    ]
    known = [
        sum(not _STARTS_AS_NUMBER.match(cell) and is_known(cell) for cell in row if cell) for row in rows
    ]
    first_numbers = next(
        (i for i in wide if numeric[i] and not known[i] and lines[i][0] not in "%#"), len(rows)
    )
    candidates = [index for index in wide if index < first_numbers and (known[index] or not numeric[index])]
    candidates = [index for index in candidates if not lines[index].startswith("title:")]  # Emotiv's
    if candidates:
        top = max(candidates, key=lambda index: (known[index], sizes[index]))
        header, first_line = rows[top], top + 1
    else:
        top = first_line = first_numbers
        header = []

    columns = list(zip_longest([""] * len(header), *rows[first_line:], fillvalue=""))
    marks = [[match for cell in column if (match := _FRACTION.fullmatch(cell))] for column in columns]
    # 4,215 may be a whole number, so its mark counts only if other cells prove it, or prove nothing.
    sure = [[match[1] for match in found if not _MAYBE_THOUSANDS.fullmatch(match[0])] for found in marks]
    proven = [mode(found) for found in sure if found] or [found[0][1] for found in marks if found] or ["."]
    decimals = [
        mode(own or [match[1] for match in found if match[1] in proven] or proven)
        for own, found in zip(sure, marks, strict=True)
    ]
    return Layout(separator, decimals, "".join(lines[:top]), header, first_line, len(columns))
