"""JSON Lines: one object on each line, with an id, a text and perhaps mentions. Also a JSON array of such objects."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from graphner_spark.errors import InputError
from graphner_spark.formats import columns, files, json_stream, lines
from graphner_spark.formats.base import Candidate, Format, Item, Source
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings

_OBJECT = re.compile(r'\{[ \t]*"')
_ARRAY_OR_INDENTED = re.compile(r'\[\s*\{\s*"|\{[ \t]*\n\s*"')


def _split(source: Source, settings: InputSettings) -> Iterator[Source]:
    """Byte ranges. A line belongs to the range in which it starts."""
    with files.open_raw(source.path) as raw:
        seekable = settings.encoding == "utf-8" and not files.is_gzipped(raw)
    if not seekable:
        yield source
        return
    step = settings.split_mb << 20
    for part, start in enumerate(range(0, source.size, step)):
        stop = min(start + step, source.size)
        yield replace(source, size=stop - start, part=part, start=start, stop=stop)


def _blocks(source: Source, settings: InputSettings) -> Iterator[bytes]:
    with files.open_bytes(source.path, settings.encoding) as stream:
        # Starting a byte early makes the first line, which is skipped, the end of the previous range's last.
        at = max(source.start - 1, 0)
        if at:
            stream.seek(at)
        for block in lines.blocks(stream.read, lambda data: data.rfind(b"\n") + 1, source.path, settings):
            first = (block.find(b"\n") + 1 or len(block)) if at < source.start else 0
            end = len(block)
            if source.stop is not None and at + end > source.stop:
                end = block.find(b"\n", source.stop - 1 - at) + 1 or end
            if first < end:
                yield block[first:end].removeprefix(codecs.BOM_UTF8)
            at += len(block)
            if source.stop is not None and at >= source.stop:
                return


def _read(source: Source, settings: InputSettings) -> Iterator[Item]:
    tail = f" after byte {source.start:,}" if source.start else ""
    number, seen_columns = 1, False
    for block in _blocks(source, settings):
        ends = np.r_[np.flatnonzero(np.frombuffer(block, np.uint8) == 10), len(block)]
        filled = np.flatnonzero(np.diff(ends, prepend=-1) > 2)
        table = _with_arrow(block, settings)
        if table is not None and len(table) == len(filled):
            seen_columns = True
            ids, texts, mentions = (column.combine_chunks() for column in table.columns)
            where = columns.places("line", filled + number, tail)
            yield from columns.from_columns(ids.cast(pa.string()), texts, mentions, where, settings)
        else:
            try:
                rows = [
                    (at, _parse(line)) for at, line in enumerate(block.decode().split("\n"), number) if line.strip()
                ]
            except UnicodeDecodeError as error:
                raise files.wrong_encoding(source.path, settings.encoding) from error
            last = block[block.rfind(b"\n") + 1 :].strip()
            if last.startswith(b"{") and last.count(b"{") > last.count(b"}") and isinstance(rows[-1][1], str):
                raise InputError(f"{source.path}, line {rows[-1][0]}{tail}: the file is truncated within a record")
            keys = list(dict.fromkeys(key for _, row in rows if isinstance(row, dict) for key in row))
            if keys and not seen_columns and not source.start:
                seen_columns = bool(columns.choose_columns(keys, source.path, settings))
            yield from (_record(row, f"line {at}{tail}", settings) for at, row in rows)
        number += len(ends) - 1


def _read_array(source: Source, settings: InputSettings) -> Iterator[Record]:
    for number, (row, place) in enumerate(json_stream.documents(source.path, (), settings)):
        if not number:
            columns.choose_columns(list(row), source.path, settings)
        yield _record(row, place, settings)


def _starts_like(pattern: re.Pattern[str], file: Candidate) -> bool:
    return bool(pattern.match(file.head)) and f'"{file.settings.text_column}"'.casefold() in file.folded


def _parse(line: str | bytes) -> dict[str, Any] | str:
    """The object on a line, or what is wrong with it."""
    try:
        value = json.loads(line)
    except RecursionError:
        return "the JSON is nested too deeply"
    except ValueError as error:
        return f"not JSON: {getattr(error, 'msg', 'unreadable value')}"
    return value if isinstance(value, dict) else "expected a JSON object on each line"


def _names(row: dict[str, Any], settings: InputSettings) -> list[str | None]:
    return [columns.find_column(list(row), name) for name in (settings.id_column, settings.text_column, "mentions")]


def _record(row: dict[str, Any] | str, place: str, settings: InputSettings) -> Record:
    if isinstance(row, str):
        return Record.rejected(place, row)
    id, text, mentions = (None if name is None else row[name] for name in _names(row, settings))
    return columns.from_values(id, text, mentions, place)


def _with_arrow(block: bytes, settings: InputSettings) -> pa.Table | None:
    """The id, text and mentions columns, if every line is like the first."""
    first = _parse(block[: block.find(b"\n") + 1 or len(block)])
    if isinstance(first, str):
        return None
    id, text, mentions = _names(first, settings)
    if id is None or text is None or len({id, text, mentions or "mentions"}) < 3:
        return None
    id_type = pa.int64() if isinstance(first[id], int) else pa.string()
    schema = pa.schema({id: id_type, text: pa.string(), mentions or "mentions": columns.STATED_MENTIONS})
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    # A null may be a key that is spelt in another case on that line.
    return None if table[text].null_count else table


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with files.create(f"{stem}.jsonl") as out:
        for document in documents_of(batches):
            text = document.text
            mentions = [
                {"start": start, "end": end, "text": text[start:end], "type": type, "score": score and round(score, 6)}
                for start, end, type, score in document.mentions or ()
            ]
            out.write(f"{encode({'id': document.id, 'text': text, 'mentions': mentions})}\n".encode())


JSONL = Format(
    "jsonl",
    _read,
    partial(_starts_like, _OBJECT),
    suffixes=(".jsonl", ".ndjson"),
    split=_split,
    write=_write,
)
JSON = Format("json", _read_array, partial(_starts_like, _ARRAY_OR_INDENTED))
