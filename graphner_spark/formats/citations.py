"""What PubMed's two formats, XML and MEDLINE, share."""

import re

RETRACTED = "Retracted Publication"
OTHER_LANGUAGE = "abstract in another language left out"

_NLM_NAME = re.compile(r"(?:pubmed|medline)(\d\d)n(\d{4})[^/]*$", re.IGNORECASE)
_YEAR = re.compile(r"[12][0-9]{3}")


def release_of(path: str) -> str:
    """The year and number in the name of one of NLM's baseline or update files; empty for any other file."""
    name = _NLM_NAME.search(path)
    return f"{name[1]}n{name[2]}" if name else ""


def revision(version: int, release: str, revised: str, number: int) -> str:
    """Sorts by version, NLM's file (or else the date of revision, YYYYMMDD), then place in the file."""
    return f"{version:04} {release or f'00n0000 {revised:0>8}'} {number:09}"


def year_in(date: str | None) -> int | None:
    found = _YEAR.search(date or "")
    return int(found[0]) if found else None


def whole_number(text: str | None, default: int) -> int:
    return int(text) if text and len(text) < 5 and text.isascii() and text.isdigit() else default
