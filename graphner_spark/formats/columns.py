"""Documents from the columns of a table: what JSON Lines, Parquet and CSV share.

Clean rows never leave Arrow. A batch that needs a rule applied goes through Python a row at a time.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.errors import InputError
from graphner_spark.formats.base import Item
from graphner_spark.formats.offsets import end_to_end, slices
from graphner_spark.formats.records import DOCUMENT, EMPTY_TEXT, MENTION, RECORDS, Record
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import DEFAULT_TYPE, Span, place

OTHER_MENTIONS = "mentions column that is not a list of {start, end, type} ignored"
# A mention as a table states it: with its text, which is held against the offsets.
STATED_MENTIONS = pa.list_(pa.struct([*MENTION, pa.field("text", pa.string())]))


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column of that name, or else of that name in another letter case or with spaces around it."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.strip().casefold() == wanted.strip().casefold()), None)


def choose_columns(names: Sequence[str], path: str, settings: InputSettings) -> tuple[str, str]:
    """The names of the id and text columns as this file spells them."""
    chosen = []
    for wanted, option in (settings.id_column, "--id-column"), (settings.text_column, "--text-column"):
        if (name := find_column(names, wanted)) is None:
            found = ", ".join(repr(name[:40]) for name in names[:20]) or "none"
            raise InputError(f"{path}: there is no column {wanted!r} (found: {found}); name one with {option}")
        chosen.append(name)
    return chosen[0], chosen[1]


def places(unit: str, numbers: np.ndarray, tail: str = "") -> pa.Array:
    return pc.binary_join_element_wise(f"{unit} ", pa.array(numbers).cast(pa.string()), tail, "")


def from_columns(
    ids: pa.Array, texts: pa.Array, mentions: pa.Array | None, places: pa.Array, settings: InputSettings
) -> Iterator[Item]:
    """`ids` and `texts` are strings; `mentions` is whatever the file holds."""
    texts = texts.fill_null("")
    clean = pc.all(pc.not_equal(pc.utf8_trim_whitespace(ids), ""), skip_nulls=False).as_py()
    checked = pa.nulls(len(ids), pa.list_(MENTION))
    if clean and mentions is not None and mentions.null_count < len(mentions):
        checked = None if settings.types or settings.rename_types else _clean_mentions(texts, mentions)
    if not clean or checked is None:
        stated = [None] * len(ids) if mentions is None else mentions.to_pylist()
        yield from map(from_values, ids.to_pylist(), texts.to_pylist(), stated, places.to_pylist())
        return
    empty = pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts)).to_numpy(zero_copy_only=False)
    notes = pa.ListArray.from_arrays(np.r_[0, np.cumsum(empty)].astype(np.int32), pa.repeat(EMPTY_TEXT, empty.sum()))
    kinds = pa.repeat(DOCUMENT, len(ids))
    known = {"kind": kinds, "id": ids, "text": texts, "mentions": checked, "place": places, "notes": notes}
    yield pa.record_batch(
        [known.get(name, pa.nulls(len(ids), RECORDS.field(name).type)) for name in RECORDS.names], RECORDS
    )


def from_values(id: Any, text: Any, mentions: Any, where: str) -> Record:
    """One row, of any types that JSON can hold."""
    if isinstance(id, int | float) and not isinstance(id, bool) and id % 1 == 0:
        id = str(int(id))
    if not isinstance(id, str) or not id.strip():
        return Record.rejected(where, "the id is missing, or is neither text nor a whole number")
    if not is_text(id):
        return Record.rejected(where, "the id is not valid Unicode")
    if text is not None and not is_text(text):
        return Record.rejected(where, "the text is not a string of valid Unicode", id)
    record = Record(id, text or "", where)
    if mentions and not (isinstance(mentions, list) and isinstance(mentions[0], dict) and "start" in mentions[0]):
        record.notes.append(OTHER_MENTIONS)
    elif isinstance(mentions, list):
        try:
            record.mentions = place(record.text, [_span(mention) for mention in mentions], record.notes)
        except (TypeError, ValueError, KeyError, AttributeError, OverflowError):
            return Record.rejected(where, "expected mentions to be a list of {start, end, type}", id)
    return record


def is_text(value: Any) -> bool:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot hold."""
    try:
        str.encode(value)
    except (TypeError, UnicodeEncodeError):
        return False
    return True


def _span(mention: dict[str, Any]) -> Span:
    start, end, score = mention["start"], mention["end"], mention.get("score")
    type, surface = mention.get("type") or DEFAULT_TYPE, mention.get("text") or ""
    if float(start) % 1 or float(end) % 1 or not is_text(type) or not is_text(surface):
        raise ValueError
    return Span(int(start), int(end), type, surface, None if score is None else float(score))


def _clean_mentions(texts: pa.Array, stated: pa.Array) -> pa.Array | None:
    """The column as RECORDS holds it, if every mention is typed, in order and true to its text."""
    try:
        stated = stated.cast(STATED_MENTIONS)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return None
    starts, ends, types, _, surfaces = stated.flatten().flatten()
    if starts.null_count or ends.null_count or types.null_count or pc.any(pc.equal(types, "")).as_py():
        return None
    rows = np.repeat(np.arange(len(stated)), stated.value_lengths().fill_null(0).to_numpy())
    bounds = end_to_end(texts)
    shift = bounds[rows]
    starts, ends = starts.to_numpy() + shift, ends.to_numpy() + shift
    if not ((shift <= starts) & (starts < ends) & (ends <= bounds[rows + 1])).all():
        return None
    if (np.diff(starts << 32 | ends) <= 0).any():
        return None
    if surfaces.null_count < len(surfaces) and not pc.all(pc.equal(slices(texts, starts, ends), surfaces)).as_py():
        return None
    return stated.cast(pa.list_(MENTION))
