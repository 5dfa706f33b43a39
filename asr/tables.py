"""Reading two columns from a table as people save it: TSV, CSV or JSON lines, with or without a header."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import charset_normalizer

from asr.errors import AuricleError

# The names that a column may go by, the usual one first.
Column: TypeAlias = Sequence[str]
_Line: TypeAlias = tuple[int, list[str]]

SOURCE: Column = ("source", "src", "input", "word")
TARGET: Column = ("target", "tgt", "output", "pronunciation", "phonemes")
PATH: Column = ("path", "audio", "file", "filename", "filepath", "audiofilepath", "audiopath", "wav", "wavfilename")
TEXT: Column = ("text", "sentence", "transcript", "transcription", "reference")

_MAX_BYTES = 500_000_000
_SEPARATORS = "\t;,|"
_LINES_TO_JUDGE_BY = 50


class Row(NamedTuple):
    line: int
    key: str
    value: str


def read_pairs(path: Path) -> list[tuple[str, str]]:
    rows = read_table(path, SOURCE, TARGET)
    for row in rows:
        if not row.value:
            raise AuricleError(f"{path}, line {row.line}: {row.key!r} has no target")
    return [(row.key, row.value) for row in rows]


def read_table(path: Path, key: Column, value: Column) -> list[Row]:
    """The named columns of each row. A table with no header must have exactly those two."""
    if path.stat().st_size > _MAX_BYTES:
        raise AuricleError(f"{path}: over the limit of {_MAX_BYTES // 10**6} MB for a table")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise AuricleError(f"{path}: not text; give a table of {key[0]} and {value[0]}, saved as UTF-8")
    try:
        is_json = path.suffix.lower() in (".json", ".jsonl") or str(text).lstrip().startswith("{")
        reader = _json_rows if is_json else _separated_rows
        # Keys may be file names, so only values lose their line breaks and non-breaking spaces.
        rows = [row._replace(value=" ".join(row.value.split())) for row in reader(str(text), key, value)]
        for row in rows:
            if not row.key:
                raise AuricleError(f"line {row.line}: its {key[0]} is empty")
    except AuricleError as error:
        raise AuricleError(f"{path}, {error}") from error
    if not rows:
        raise AuricleError(f"{path}: it has no rows of {key[0]} and {value[0]}")
    return rows


def _find(names: Sequence[str], column: Column) -> int | None:
    plain = [re.sub(r"[\W_]+", "", name.casefold()) for name in names]
    return next((plain.index(name) for name in column if name in plain), None)


def _json_rows(text: str, key: Column, value: Column) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                record = dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise AuricleError(f"line {number}: not a JSON object; each line must hold a whole one") from error
            cells = [_json_cell(cell) for cell in record.values()]
            at_key, at_value = _find(list(record), key), _find(list(record), value)
            if at_key is None or at_value is None:
                raise AuricleError(f'line {number}: it needs the fields "{key[0]}" and "{value[0]}"')
            yield Row(number, cells[at_key], cells[at_value])


def _json_cell(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value).strip()


def _separated_rows(text: str, key: Column, value: Column) -> Iterator[Row]:
    head = "".join(io.StringIO(text, newline=None).readlines()[:_LINES_TO_JUDGE_BY])
    starts = {separator: list(_lines(head, separator, strict=False)) for separator in _SEPARATORS}
    for separator, start in starts.items():
        for number, names in start:
            at_key, at_value = _find(names, key), _find(names, value)
            # A title may hold a comma, but a line of tabs as wide as this one is data, and so is this.
            follows_data = separator == "\t" and any(at < number and len(cells) == len(names) for at, cells in start)
            if at_key is not None and at_value is not None and not follows_data:
                body = (line for line in _lines(text, separator) if line[0] > number and line[1] != names)
                return _pick(body, at_key, at_value, len(names))
    separator = max(starts, key=lambda each: sum(len(cells) == 2 for _, cells in starts[each]))
    if "\t" in head:  # Text holds commas by chance, but not tabs.
        separator = "\t"
    number, first = next((line for line in starts[separator] if len(line[1]) == 2), (1, []))
    if starts[separator] and (not first or _is_another_header(first, key, value)):
        raise AuricleError(f'line {number}: no header names the columns "{key[0]}" and "{value[0]}"; add one')
    return _pick(dropwhile(lambda line: len(line[1]) == 1, _lines(text, separator)), 0, 1, 2)


def _is_another_header(cells: Sequence[str], key: Column, value: Column) -> bool:
    """Whether a first row names one of the wanted columns, or two of another kind of table."""
    known = [_find([cell], (*SOURCE, *TARGET, *PATH, *TEXT)) is not None for cell in cells]
    return all(known) or _find(cells[:1], key) is not None or _find(cells[1:], value) is not None


def _pick(lines: Iterator[_Line], at_key: int, at_value: int, width: int) -> Iterator[Row]:
    for number, cells in lines:
        if len(cells) > width:
            advice = "take tabs out of the text, and quote text that holds any other separator"
            raise AuricleError(f"line {number}: {len(cells)} cells, not {width}; {advice}")
        cells += [""] * (width - len(cells))
        yield Row(number, cells[at_key], cells[at_value])


def _lines(text: str, separator: str, *, strict: bool = True) -> Iterator[_Line]:
    """Each line that is not blank, its cells stripped, without empty cells at its end."""
    # Corpora's TSV files hold stray quotation marks, so there only a whole quoted cell counts as quoted.
    quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    if separator == "\t":
        text = re.sub(r'(?m)(?<![^\t\n])"(?:[^"\t]|"")*"(?=\t|\r?$)', lambda cell: " ".join(cell[0].split()), text)
    file = io.StringIO(text, newline=None)
    reader = csv.reader(file, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if separator == "\t":
                cells = [c[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', c) else c for c in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise AuricleError(f"line {reader.line_num}: {error}") from error
