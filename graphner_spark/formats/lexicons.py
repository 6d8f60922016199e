"""Lists of names: one to a line, or the tables that HGNC, ChEBI and MeSH are distributed as."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.errors import InputError
from graphner_spark.formats import delimited, files
from graphner_spark.formats.base import Candidate
from graphner_spark.formats.listing import list_paths
from graphner_spark.formats.records import Record
from graphner_spark.formats.settings import InputSettings

# Columns of names, and what separates several in a cell. HGNC's custom downloads use commas; names may hold those.
_COLUMNS = {
    **dict.fromkeys(["approved symbol", "approved name", "symbol", "name"]),
    **dict.fromkeys(["alias symbols", "previous symbols"], r",\s*"),
    **dict.fromkeys(["alias names", "previous names"], r'"\s*,\s*"'),
    **dict.fromkeys(["alias_symbol", "alias_name", "prev_symbol", "prev_name", "synonyms"], r"\|"),
}
_WITHDRAWN = "withdrawn|obsolete|deleted"


def read_lexicons(paths: Sequence[str], encoding: str) -> tuple[list[pa.Array], Counter[str]]:
    """A list of names for each file, or for each `kind` in a table; and what was left out."""
    lists, counts, settings = [], Counter[str](), InputSettings(encoding=encoding)
    for file in list_paths(paths):
        head = Candidate(file.path, {}, settings)
        if "\0" in head.head:
            raise files.wrong_encoding(file.path, encoding)
        column = next((name for name in _COLUMNS if delimited.has_columns(head, [name])), None)
        is_table = column and any(re.search("[\t,;|]", line) and column in line.lower() for line in head.lines)
        found = _table(file.path, column, settings, counts) if column and is_table else [_plain(file.path, encoding)]
        found = [names for names in map(_tidy, found) if len(names)]
        if not found:
            raise InputError(f"{file.path}: there is no name in it")
        lists += found
    return lists, +counts


def _tidy(names: pa.Array) -> pa.Array:
    names = pc.utf8_trim(names, ' \t"')
    return names.filter(pc.match_substring_regex(names, r"[\pL\pN]"))


def _plain(path: str, encoding: str) -> pa.Array:
    with files.open_text(path, encoding) as stream:
        names = pc.utf8_trim_whitespace(pa.array(stream.read().split("\n")))
    if (line := pc.index(pc.match_substring(names, "\t"), True).as_py()) >= 0:
        raise InputError(
            f"{path}, line {line + 1}: it has several columns, and no header that calls one name or symbol"
        )
    return names


def _table(path: str, column: str, settings: InputSettings, counts: Counter[str]) -> list[pa.Array]:
    parts = []
    for rows in delimited.read_rows(path, [column], settings):
        if isinstance(rows, Record):
            counts["row left out: its cells do not match the header"] += 1
        else:
            parts.append(rows.table)
    if not parts:
        return []
    table = pa.concat_tables(parts)
    if (status := delimited.column(table, "status")) is not None:
        table = table.filter(pc.invert(pc.match_substring_regex(status, _WITHDRAWN, ignore_case=True)))
        counts["row left out: withdrawn"] += len(status) - len(table)
    if (kinds := delimited.column(table, "kind")) is not None:
        kinds = pc.utf8_lower(pc.utf8_trim_whitespace(kinds))
    groups = (
        [table]
        if kinds is None
        else [table.filter(pc.equal(kinds, kind)) for kind in sorted(kinds.unique().to_pylist())]
    )
    return [_names(group) for group in groups]


def _names(table: pa.Table) -> pa.Array:
    cells = [(delimited.column(table, name), separator) for name, separator in _COLUMNS.items()]
    return pa.concat_arrays(
        [
            pc.split_pattern_regex(names, separator).flatten() if separator else names
            for names, separator in cells
            if names is not None
        ]
    )
