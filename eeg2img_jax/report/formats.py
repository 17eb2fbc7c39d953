"""A table of text, as Markdown and as LaTeX. Users' names stay text in both."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    title: str = ""
    note: str = ""


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*|<>\[\]&#!~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return "\n".join([f"## {escape(table.title)}", "", *lines, "", escape(table.note), ""])


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "×": r"$\times$", "–": "--", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, \\ would take either as its argument
)


def latex(table: Table) -> str:
    header, *rows = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (table.header, *table.rows)
    )
    caption = f"{table.title}. {table.note}".translate(_LATEX)
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )
