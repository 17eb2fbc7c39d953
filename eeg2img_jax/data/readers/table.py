"""Tables, however they are separated and whatever stands above their header."""

import csv
import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_high, mode

import charset_normalizer
import numpy as np
import pandas as pd

from eeg2img_jax.data.readers.signals import NoSamplesError
from eeg2img_jax.runtime.errors import UserError

_HEAD_LINES, _MOST_LINE = 400, 100_000
_SEPARATORS = ("\t", ";", "|", ",", " ")  # A comma comes late, as it may be the decimal mark.
_STARTS_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d")
_IS_NUMBER = re.compile(r"[\W_]*\d")
_FRACTION = re.compile(r"[-+−]?(?:\d{1,3}(?:[.,'’\s]\d{3})+|\d*)([.,])\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:[.,]\d{3})+")
# The older OpenBCI GUI separates with a comma and a space, and writes the computer's decimal mark.
_COMMAS_FOR_BOTH = re.compile(rb"(?m)^\d+(?:, -?\d+,\d+){4}")
_MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]


class NoRowsError(NoSamplesError):
    """A table that is at most a header."""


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

    def text_of_row(self, row: int) -> list[str]:
        return ["" if pd.isna(cell) else str(cell).strip() for cell in self.rows.iloc[row]]

    def numbers_or_none(self, column: int) -> np.ndarray | None:
        try:
            return self.numbers(column, "")
        except UserError:
            return None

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
    content = as_utf8(path)
    if _COMMAS_FOR_BOTH.search(content[:2000]):
        content = content.replace(b", ", b";")
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    try:
        layout = _find_layout(
            list(islice(iter(lambda: file.readline(_MOST_LINE), ""), _HEAD_LINES)), is_known
        )
        if not layout.width:
            raise NoSamplesError("is text, but no table. Move it out of the folder.")
        file.seek(0)
        for _ in range(layout.first_line):
            file.readline()
        with warnings.catch_warnings(action="ignore"):
            rows = pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=mode(layout.decimals),
                names=range(layout.width + 1),  # muselsl adds a column at its first marker.
                dtype=str if as_text else None,
                na_values=[""] if as_text else _MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # keeps line numbers true
            )
    except (pd.errors.ParserError, csv.Error) as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + layout.first_line), str(error).strip())
        raise UserError(f"has uneven rows ({cause.rpartition('error: ')[2]}). Mend that line.") from None
    rows.index += layout.first_line + 1
    rows = rows.dropna(how="all")
    if rows.empty:
        raise NoRowsError("has no rows below its header. Move it, or save it again with its rows.")
    if rows[layout.width].isna().all():
        rows = rows.drop(columns=layout.width)
    layout = replace(layout, decimals=[*layout.decimals, mode(layout.decimals)])
    return Table(replace(layout, header=_whole_header(layout.header, rows)), rows)


def as_utf8(path: Path) -> bytes:
    if path.suffix.lower() == ".xlsx":
        return _largest_sheet(path).to_csv(sep="\t", header=False, index=False).encode()
    # Left to choose from all code pages, it takes a few Western letters for Baltic or Chinese ones.
    fitting = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    text = min(fitting, key=lambda match: match.encoding == "cp1252", default=None)  # which fits most bytes
    if text is None:
        raise UserError("is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return text.output()


def _largest_sheet(path: Path) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = pd.read_excel(
                path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
            )
    except Exception as error:  # Its reader raises all kinds on a damaged file.
        raise UserError(
            f"is no readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from None
    largest = max(sheets.values(), key=lambda sheet: sheet.size)
    alike = [
        str(name) for name, sheet in sheets.items() if sheet.size and sheet.head(1).equals(largest.head(1))
    ]
    if len(alike) > 1:
        raise UserError(f"has like tables on the sheets {', '.join(alike)}. Save each in a file of its own.")
    return largest


def _whole_header(header: list[str], rows: pd.DataFrame) -> list[str]:
    """Names the one column that R and muselsl leave unnamed."""
    surplus = rows.iloc[:, len(header) :].dropna(axis=1, how="all")
    if not header or surplus.empty:
        return header
    line = surplus.dropna(how="all").index[0]
    if list(surplus.columns) == [len(header)]:
        counts, last = (
            pd.to_numeric(rows[0], errors="coerce").diff().iloc[1:],
            surplus[len(header)].loc[line:],
        )
        is_counter = re.search("index|sample|count|^n$", header[0], re.IGNORECASE)
        if line == rows.index[0] and counts.min() >= 1 and counts.median() == 1 and not is_counter:
            return ["", *header]
        if len(last) > 1 and last.notna().all() and (pd.to_numeric(last, errors="coerce") == 0).mean() > 0.8:
            return [*header, "Marker"]
    raise UserError(
        f"has more cells on line {line} than its header has names. Name every column; if numbers have "
        "decimal commas, separate cells with semicolons."
    )


def _find_layout(lines: list[str], is_known: Callable[[str], bool]) -> Layout:
    """The separator, decimal mark and header of a table, from its first lines."""
    if max(map(len, lines), default=0) >= _MOST_LINE:
        raise UserError(f"has a line of over {_MOST_LINE:,} characters. Save one sample a row.")
    filled = [line.strip() for line in lines if line.strip() and line[0] not in "%#"]
    if not filled:
        raise NoRowsError("has no rows. Move it, or save it again with its rows.")
    separator = next((s for s in _SEPARATORS if 2 * sum(s in line for line in filled) > len(filled)), ",")

    def cells_of(line: str) -> list[str]:
        line = line.lstrip("%#").strip(" \r\n")
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]

    rows = [cells_of(line) for line in lines]
    sizes = [sum(map(bool, row)) for row in rows]
    usual_size = median_high(
        [n for n, line in zip(sizes, lines, strict=True) if n and line[0] not in "%#"] or [1]
    )
    wide = [index for index, size in enumerate(sizes) if size and 2 * size > usual_size]
    numeric = [
        2 * sum(bool(_STARTS_AS_NUMBER.match(cell)) for cell in row) > size
        for row, size in zip(rows, sizes, strict=True)
    ]
    known = [sum(not _IS_NUMBER.match(cell) and is_known(cell) for cell in row if cell) for row in rows]
    # A row of data may hold a word that could head a column, such as p01, but a header holds no fractions.
    is_data = (
        i
        for i in wide
        if numeric[i] and (not known[i] or sum(map(bool, map(_FRACTION.fullmatch, rows[i]))) > 1)
    )
    first_numbers = next((index for index in is_data if lines[index][0] not in "%#"), len(rows))
    candidates = [index for index in wide if index < first_numbers and (known[index] or not numeric[index])]
    candidates = [index for index in candidates if not lines[index].startswith("title:")]  # Emotiv's
    if candidates:
        # A comment may describe the columns too, as DSI-Streamer's does.
        plain = [index for index in candidates if known[index] and lines[index].lstrip('"')[0] not in "%#"]
        top = max(plain or candidates, key=lambda index: (known[index], sizes[index]))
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
