"""Reading and writing files of lines, in bounded memory."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import AnyStr
from urllib.parse import quote

from graphner_spark.formats import files
from graphner_spark.formats.settings import InputSettings

CHUNK = 1 << 20
NUMBER = "[0-9]{1,9}"  # an offset; no longer one can lie in a document

ESCAPED_ID = "id written with %-escapes"
FLATTENED = "document with line breaks or tabs written as spaces"
BLANK_MENTION = "mention of white space alone not written"
TYPE_LOST = "mention written without its type"
TYPE_CHANGED = "mention with white space in its type written with underscores"

_BREAKS = re.compile("[\t\n\r]")
_UNSAFE_IN_ID = re.compile(r'[\s|"\x00-\x1f\ufeff]|%(?=[0-9a-fA-F]{2})')


def blocks(
    read: Callable[[int], AnyStr], cut: Callable[[AnyStr], int], path: str, settings: InputSettings
) -> Iterator[AnyStr]:
    """A stream in blocks of whole records. `cut` says where the last whole record of a block ends."""
    data = read(CHUNK)
    done = 0
    # Reading as much again as is held keeps the time linear however long a record is.
    while True:
        end = cut(data)
        if end:
            yield data[:end]
        done += end
        data = data[end:]
        settings.check_size(len(data), path, f"near byte {done:,}")
        more = read(max(CHUNK, min(len(data), (settings.max_record_mb << 20) + 1 - len(data))))
        if not more:
            break
        data += more
    if data:
        yield data


def text_blocks(path: str, settings: InputSettings, boundary: str) -> Iterator[tuple[int, str]]:
    """Blocks of text that end with a match of `boundary`, each with the number of its first line."""
    last = re.compile(f"(?s:.*){boundary}")

    def cut(text: str) -> int:
        found = last.match(text)
        return found.end() if found else 0

    number = 1
    with files.open_text(path, settings.encoding) as stream:
        for block in blocks(stream.read, cut, path, settings):
            yield number, block
            number += block.count("\n")


def numbered_lines(path: str, settings: InputSettings) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, without their line ends."""
    for first, block in text_blocks(path, settings, "\n"):
        for number, line in enumerate(block.split("\n"), first):
            if line and not line.isspace():
                yield number, line


def whole_text(path: str, settings: InputSettings) -> str:
    """A file that is one record, line ends and all."""
    with files.open_text(path, settings.encoding, newline="") as stream:
        return "".join(blocks(stream.read, lambda _: 0, path, settings))


def flatten(text: str) -> str:
    """The text as one cell of one line, with every offset unchanged."""
    return _BREAKS.sub(" ", text)


def title_and_rest(text: str, counts: Counter[str]) -> tuple[str, str]:
    """The first line and the others, for formats that hold a title and an abstract."""
    title, _, rest = text.partition("\n")
    if _BREAKS.search(title) or _BREAKS.search(rest):
        counts[FLATTENED] += 1
        return flatten(title), flatten(rest)
    return title, rest


def escape_id(id: str | None, counts: Counter[str]) -> str:
    """An id that breaks no column. Readers undo this with `unquote`."""
    escaped = _UNSAFE_IN_ID.sub(lambda found: quote(found[0]), id or "")
    if escaped != id:
        counts[ESCAPED_ID] += 1
    return escaped


def one_word(type: str, counts: Counter[str]) -> str:
    word = "_".join(type.split())
    if word != type:
        counts[TYPE_CHANGED] += 1
    return word
