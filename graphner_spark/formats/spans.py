"""The rules that turn the spans which a file states into mentions of its text."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from graphner_spark.formats.records import Mention
from graphner_spark.formats.settings import InputSettings

DEFAULT_TYPE = "Entity"
REACH = 50  # how far from its stated offsets a mention's text is looked for

MOVED = "mention with wrong offsets moved to its text"
MISPLACED = "mention with wrong offsets dropped"
DISAGREES = "mention kept at its offsets although its text differs"
EMPTY = "empty mention dropped"
IN_PIECES = "mention in pieces read as one span"
NOT_A_MENTION = "relation or other annotation not read"
REPEATED = "repeated mention dropped"
UNSELECTED = "mention of a type that was not selected"


class Span(NamedTuple):
    """A mention as a file states it, right or wrong."""

    start: int
    end: int
    type: str
    surface: str | None = None  # its text, where the file repeats it
    score: float | None = None
    passage: str | None = None  # which passage the offsets count from, where that is not the whole text
    firm: bool = False  # the offsets stand even if the text there is another


def squeeze(text: str) -> str:
    return "".join(text.split())


def place(text: str, spans: Iterable[Span], notes: list[str]) -> list[Mention]:
    """The spans that fit the text, in order. Each one that is moved or dropped leaves a note."""
    mentions: dict[tuple[int, int, str], Mention] = {}
    for start, end, type, surface, score, _, firm in spans:
        if start == end and not surface:
            notes.append(EMPTY)
            continue
        right = fits(text, start, end, surface)
        if not right and firm and fits(text, start, end, None):
            notes.append(DISAGREES)
        elif not right:
            nearest = _nearest(text, start, surface.strip()) if surface else None
            notes.append(MOVED if nearest else MISPLACED)
            if not nearest:
                continue
            start, end = nearest
        if (start, end, type) in mentions:
            notes.append(REPEATED)
        else:
            mentions[start, end, type] = Mention(start, end, type, score)
    return [mentions[key] for key in sorted(mentions)]


def fits(text: str, start: int, end: int, surface: str | None) -> bool:
    """Files that hold a mention on one line change its white space, so only the rest must agree."""
    if not 0 <= start < end <= len(text):
        return False
    if not surface:
        return True
    found = text[start:end]
    return found == surface or (
        squeeze(found) == squeeze(surface)
        and all(surface[edge].isspace() or not found[edge].isspace() for edge in (0, -1))
    )


def _nearest(text: str, start: int, surface: str) -> tuple[int, int] | None:
    first = max(0, start - REACH)
    window = text[first : max(0, start + len(surface) + REACH)]
    starts = [first + found.start() for found in re.finditer(re.escape(surface), window)]
    if not starts or not surface:
        return None
    best = min(starts, key=lambda other: abs(other - start))
    return best, best + len(surface)


def cover(text: str, pieces: list[tuple[int, int]], type: str, surface: str | None, notes: list[str]) -> Span:
    """One span from the first piece to the last: `IL-2 and -4` is one stretch of text to a sequence tagger."""
    # brat cuts a mention at each line break, which leaves nothing out.
    if any(text[end:start].strip() for (_, end), (start, _) in pairwise(sorted(pieces))):
        notes.append(IN_PIECES)
        surface = None
    return Span(min(start for start, _ in pieces), max(end for _, end in pieces), type, surface)


def retype(mentions: list[Mention], settings: InputSettings, notes: list[str]) -> list[Mention]:
    """Select and rename types. Mentions that a merge makes equal become one."""
    kept: dict[tuple[int, int, str], Mention] = {}
    for start, end, old, score in mentions:
        new = settings.rename_types.get(old, old)
        if settings.types and old not in settings.types and new not in settings.types:
            notes.append(UNSELECTED)
        elif (start, end, new) in kept:
            notes.append(REPEATED)
        else:
            kept[start, end, new] = Mention(start, end, new, score)
    return [kept[key] for key in sorted(kept)]
