"""CoNLL: a token on each line with its tag in the last column, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.formats import lines
from graphner_spark.formats.base import Candidate, Format, Source
from graphner_spark.formats.conll_writer import write
from graphner_spark.formats.records import Mention, Record
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import DEFAULT_TYPE

_TAG = r"(?:O|[BIESLU](?:[-_]\S+)?)"
_TOKEN_LINE = re.compile(rf"\s*(?:\S+[ \t]+){{1,12}}{_TAG}\s*")
_MARKERS = r"^(?:-DOCSTART-|###MEDLINE:|# ?newdoc\b)"
_MARKER_ID = re.compile(r"(?:###MEDLINE:|\bid ?= ?)(\S+)")


class _Sentence(NamedTuple):
    line: int
    text: str  # or the whole line of a document marker
    mentions: list[tuple[int, int, str]]
    is_marker: bool
    broken_line: int  # the first line with no tag, or 0


def _recognise(file: Candidate) -> bool:
    if file.head.startswith(("-DOCSTART-", "###MEDLINE:")):
        return True
    # Prose can end in "vitamin B" or "blood group O" too, but not on most lines, nor on two of the same length.
    rows = [line for line in file.lines if _TOKEN_LINE.fullmatch(line)]
    in_columns = len({len(row.split()) for row in rows}) < len(rows)
    return file.mostly(_TOKEN_LINE) and in_columns and any(row.split()[-1] == "O" or "\t" in row for row in rows)


def _mask(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def _sentences(first_line: int, block: str) -> Iterator[_Sentence]:
    """The work for each token is done on arrays; Python sees only sentences and mentions."""
    rows = pc.utf8_trim_whitespace(pc.split_pattern(pa.array([block]), "\n").flatten())
    cells = pc.ascii_split_whitespace(rows)
    bounds = cells.offsets.to_numpy()
    tags = cells.values.take(bounds[1:] - 1).dictionary_encode()
    names = [name if re.fullmatch(_TAG, name) else "" for name in tags.dictionary.to_pylist()]
    codes = tags.indices.to_numpy()
    tagged = np.array(list(map(bool, names)))[codes] & (np.diff(bounds) > 1)
    marker = _mask(pc.match_substring_regex(rows, _MARKERS, ignore_case=True))
    blank = _mask(pc.equal(rows, ""))
    comment = _mask(pc.starts_with(rows, "#")) & ~tagged & ~marker
    kept = np.flatnonzero(~blank & ~comment)
    if not len(kept):
        return

    # A marker is a sentence of its own, with its whole line for a token.
    marker, tagged, codes = marker[kept], tagged[kept], codes[kept]
    tokens = pc.if_else(marker, rows.take(kept), cells.values.take(bounds[kept]))
    opens = np.r_[True, (np.diff(np.cumsum(blank)[kept]) > 0) | marker[1:] | marker[:-1]]
    firsts, sentence_of = np.flatnonzero(opens), np.cumsum(opens) - 1
    texts = pc.binary_join(pa.ListArray.from_arrays(np.r_[firsts, len(kept)].astype(np.int32), tokens), " ")
    lengths = pc.utf8_length(tokens).to_numpy()
    starts = np.cumsum(lengths + 1) - lengths - 1
    starts -= starts[firsts][sentence_of]

    types, type_codes = np.unique(np.array([name[2:] or DEFAULT_TYPE for name in names], object), return_inverse=True)
    prefixes = np.array([name[:1] for name in names])[codes]
    begins, ends = _chunks(np.where(tagged & ~marker, prefixes, "O"), type_codes[codes], opens)
    columns = starts[begins], starts[ends] + lengths[ends], types[type_codes[codes[begins]]]
    mentions = list(zip(*(column.tolist() for column in columns), strict=True))
    edges = [*np.searchsorted(begins, firsts).tolist(), len(begins)]

    numbers = kept + first_line
    broken = np.zeros(len(firsts), np.int64)
    untagged = np.flatnonzero(~tagged & ~marker)[::-1]
    broken[sentence_of[untagged]] = numbers[untagged]
    own = (mentions[edges[index] : edges[index + 1]] for index in range(len(firsts)))
    yield from map(
        _Sentence, numbers[firsts].tolist(), texts.to_pylist(), own, marker[firsts].tolist(), broken.tolist()
    )


def _chunks(prefixes: np.ndarray, types: np.ndarray, opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last token of each mention, by conlleval's rule, which covers IOB1, IOB2, IOBES and BILOU."""
    inside = prefixes != "O"
    continues = np.isin(prefixes, ["I", "E", "L"]) & ~opens
    continues[1:] &= np.isin(prefixes[:-1], ["B", "I"]) & (types[1:] == types[:-1])
    return np.flatnonzero(inside & ~continues), np.flatnonzero(inside & ~np.r_[continues[1:], False])


def _document(id: str, sentences: list[_Sentence], line: int) -> Record:
    mentions, shift = [], 0
    for sentence in sentences:
        if sentence.broken_line:
            return Record.rejected(f"line {sentence.broken_line}", "expected a token and a tag such as B-Gene or O", id)
        mentions += [Mention(start + shift, end + shift, type) for start, end, type in sentence.mentions]
        shift += len(sentence.text) + 1
    return Record(id, "\n".join([sentence.text for sentence in sentences]), f"line {line}", mentions=mentions)


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    count = size = line = 0
    id: str | None = None  # of the open document; before any marker, each sentence is a document
    held: list[_Sentence] = []
    for first_line, block in lines.text_blocks(source.path, settings, r"\n[ \t]*\n"):
        for sentence in _sentences(first_line, block):
            if sentence.is_marker:
                if id is not None:
                    yield _document(id, held, line)
                count += 1
                stated = _MARKER_ID.search(sentence.text)
                id = unquote(stated[1]) if stated else f"{source.name}:{count}"
                held, size, line = [], 0, sentence.line
            elif id is None:
                count += not sentence.broken_line  # so that a title above the data changes no id
                yield _document(f"{source.name}:{count}", [sentence], sentence.line)
            else:
                held.append(sentence)
                size += len(sentence.text)
        settings.check_size(size, source.path, f"line {line}")
    if id is not None:
        yield _document(id, held, line)


CONLL = Format("conll", _read, _recognise, suffixes=(".conll", ".iob", ".iob2", ".bio", ".iobes"), write=write)
