"""CSV and its kin, as spreadsheets and scripts write them."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphner_spark.errors import InputError
from graphner_spark.formats import columns, files, lines
from graphner_spark.formats.base import Candidate, Format, Item, Source
from graphner_spark.formats.records import Record
from graphner_spark.formats.settings import InputSettings

_SEPARATORS = "\t,;|"
_HEADER_WITHIN = 50  # lines
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n|\Z)")


class Rows(NamedTuple):
    table: pa.Table  # of strings, with the file's own column names
    numbers: np.ndarray  # as a spreadsheet counts


def _headings(line: str, wanted: Sequence[str]) -> tuple[str, list[str]] | None:
    """The separator and the names, if this line is a header with the wanted columns."""
    if len(line) < 1 << 16 and all(name.casefold() in line.casefold() for name in wanted):
        for separator in _SEPARATORS:
            names = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True))
            if all(columns.find_column(names, name) is not None for name in wanted):
                return separator, names
    return None


def has_columns(file: Candidate, wanted: Sequence[str]) -> bool:
    return all(name.casefold() in file.folded for name in wanted) and any(
        _headings(line, wanted) for line in file.lines
    )


class _Quoting:
    """Finds the rows that keep to RFC 4180. Left to itself, Arrow lets a stray quote swallow the rows after it."""

    def __init__(self, separator: str) -> None:
        mark = re.escape(separator)
        quoted, bare = '"[^"]*+(?:""[^"]*+)*+', rf'(?!")[^{mark}\r\n]*+'
        cells = f'(?:(?:{quoted}"|{bare}){mark})*+'
        self._rows = re.compile(rf'(?:{cells}(?:{quoted}"|{bare})(?:\r?\n|\r(?!\Z)))*+'.encode())
        self._unfinished = re.compile(rf'{cells}(?:{quoted}"?|{bare})\r?\Z'.encode())

    def runs(self, data: bytes) -> Iterator[tuple[int, int, bool]]:
        """(start, end, whether quotes are CSV's) for the whole rows of `data`."""
        at = 0
        while at < len(data):
            quote = data.find(b'"', at)
            plain = max(data.rfind(b"\n", at, len(data) if quote < 0 else quote) + 1, at)
            end = _end(self._rows, data, plain)
            if end > at:
                yield at, end, True
            at = _end(_LINE, data, end)
            if self._unfinished.match(data, end) or (at == len(data) and not data.endswith(b"\n")):
                return
            yield end, at, False

    def cut(self, data: bytes) -> int:
        return max((end for _, end, _ in self.runs(data)), default=0)


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    found = pattern.match(data, at)
    return found.end() if found else at


def read_rows(path: str, wanted: Sequence[str], settings: InputSettings) -> Iterator[Rows | Record]:
    """The rows below the header that names the wanted columns. Rows above it are taken for a title."""
    with files.open_bytes(path, settings.encoding) as stream:
        head = stream.read(lines.CHUNK).removeprefix(codecs.BOM_UTF8)
        if not head.strip():
            return
        separator, names, number, at = _find_header(head, wanted, path, settings)
        quoting, pending = _Quoting(separator), [head[at:]]

        def read(size: int) -> bytes:
            return pending.pop() if pending else stream.read(size)

        for block in lines.blocks(read, quoting.cut, path, settings):
            block.decode()  # so that another encoding is reported as that
            block += b"" if block.endswith(b"\n") else b"\n"
            end = 0
            for start, end, quoted in quoting.runs(block):
                table, odd = _parse(block[start:end], separator, names, quoted)
                numbers = np.delete(np.arange(len(table) + len(odd)) + number + 1, [row.number - 1 for row in odd])
                yield _filled(table, numbers)
                for row in odd:
                    if row.text.strip(f'{separator} \t"'):
                        reason = f"expected {row.expected_columns} cells, found {row.actual_columns}"
                        yield Record.rejected(f"row {number + row.number}", reason)
                number += len(table) + len(odd)
            if end < len(block):
                raise InputError(f"{path}, row {number + 1}: a quote is never closed; the file may be truncated")


def _find_header(
    head: bytes, wanted: Sequence[str], path: str, settings: InputSettings
) -> tuple[str, list[str], int, int]:
    """The separator, the column names, the header's row number and the offset after it."""
    first = ""
    for number, line in enumerate(islice(_LINE.finditer(head), _HEADER_WITHIN), 1):
        text = line[0].decode(errors="replace")
        if headings := _headings(text, wanted):
            return *headings, number, line.end()
        first = first or text.strip()
    if "\0" in first:
        raise files.wrong_encoding(path, settings.encoding)
    raise InputError(
        f"{path}: no row at the top names the columns {' and '.join(map(repr, wanted))} (the first is {first[:80]!r}); "
        "add a header, or name the columns with --id-column and --text-column"
    )


def _parse(data: bytes, separator: str, names: list[str], quoted: bool) -> tuple[pa.Table, list]:
    """The rows with a cell for each column, and the others."""
    odd = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 8, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if quoted else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return table, odd


def _filled(table: pa.Table, numbers: np.ndarray) -> Rows:
    """Without the empty rows that spreadsheets leave."""
    blank = np.ones(len(table), bool)
    for cells in table.columns:
        blank &= pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).to_numpy()
        if not blank.any():
            return Rows(table, numbers)
    return Rows(table.filter(~blank), numbers[~blank])


def column(table: pa.Table, wanted: str) -> pa.Array | None:
    name = columns.find_column(table.column_names, wanted)
    return None if name is None else table.column(table.column_names.index(name)).combine_chunks()


def read(source: Source, settings: InputSettings) -> Iterator[Item]:
    for rows in read_rows(source.path, (settings.id_column, settings.text_column), settings):
        if isinstance(rows, Record):
            yield rows
        elif len(rows.table):
            ids = pc.utf8_trim_whitespace(column(rows.table, settings.id_column))
            texts = column(rows.table, settings.text_column)
            yield from columns.from_columns(ids, texts, None, columns.places("row", rows.numbers), settings)


CSV = Format(
    "csv",
    read,
    lambda file: has_columns(file, (file.settings.id_column, file.settings.text_column)),
    suffixes=(".csv",),
)
