"""Which files are read, as what, and with which companions. This runs on the driver and reads only their heads."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from xxhash import xxh64_hexdigest

from graphner_spark.errors import InputError
from graphner_spark.formats import files, markup
from graphner_spark.formats.base import Candidate, Format, Source, plain_name
from graphner_spark.formats.listing import Listed, list_paths
from graphner_spark.formats.registry import FORMATS, READERS, format_named
from graphner_spark.formats.settings import InputSettings

HIDDEN = "hidden or marker file"
CHECKSUM = "checksum"
ABOUT = "read-me or licence"
UNKNOWN = "not in a known format"
COPY = "copy of an article in another format"
OUTPUT = "part of the output"
NO_TEXT = "annotations without their text"

_HIDDEN = re.compile(r"(?:^|/)[._]")
_ABOUT = re.compile(r"(readme|license|licence|notice|copying|changelog)(\.txt|\.md|\.rst)?")
_NEVER_READ = {".html", ".htm", ".pdf", ".jpg", ".jpeg", ".png", ".gif", ".tif", ".dtd", ".key", ".conf", ".crc"}
_NEVER_READ |= {".zip", ".bz2", ".xz", ".zst", ".xls", ".xlsx", ".doc", ".docx"}
_COUNTED_ROLES = {"checksum": CHECKSUM, "text copy": COPY, "pdf copy": COPY, "json copy": COPY}
_BY_SUFFIX = {suffix: format for format in FORMATS.values() for suffix in format.suffixes}


@dataclass(frozen=True)
class Inputs:
    sources: list[Source]
    passed_over: Counter[str]  # files, by reason


def discover(
    paths: Sequence[str], settings: InputSettings, *, bare_spans: bool = False, leave_out: str | None = None
) -> Inputs:
    """The work in some files, folders and globs. `bare_spans` admits annotation files that have no text.

    `leave_out` is the folder of the output.
    """
    listed = list_paths([paths] if isinstance(paths, str) else paths)
    passed_over = +Counter({OUTPUT: sum(file.path.startswith(f"{leave_out}/") for file in listed)})
    listed = [file for file in listed if not file.path.startswith(f"{leave_out}/")]
    inspector = _Inspector(listed, settings)
    if any(files.is_remote(file.path) for file in listed[:1] + listed[-1:]):
        with ThreadPoolExecutor(32) as pool:  # an object store takes tens of milliseconds a file
            list(pool.map(inspector.siblings, {file.path.rpartition("/")[0] for file in listed}))  # once a folder
            verdicts = list(pool.map(inspector.inspect, listed))
    else:
        verdicts = list(map(inspector.inspect, listed))

    roles = {path: role for source in verdicts if isinstance(source, Source) for role, path in source.companions}
    sources: list[Source] = []
    for file, verdict in zip(listed, verdicts, strict=True):
        if role := roles.get(file.path):
            if role in _COUNTED_ROLES:
                passed_over[_COUNTED_ROLES[role]] += 1
        elif isinstance(verdict, InputError):
            raise verdict
        elif isinstance(verdict, str):
            passed_over[verdict] += 1
        elif not (format := FORMATS[verdict.format]).read and not (bare_spans and format.read_spans):
            passed_over[NO_TEXT] += 1
        elif format.split and verdict.size > settings.split_mb << 20:
            sources += format.split(verdict, settings)
        else:
            sources.append(verdict)
    if not sources:
        reasons = ", ".join(f"{reason}: {count}" for reason, count in passed_over.items()) or "no files"
        raise InputError(f"{', '.join(map(str, paths[:3]))}: there is nothing to read ({reasons})")
    return Inputs(sources, passed_over)


class _Inspector:
    def __init__(self, listed: list[Listed], settings: InputSettings) -> None:
        self._settings = settings
        self._forced = format_named(settings.format) if settings.format else None
        self._alone = len(listed) == 1 and listed[0].named
        self._entries: dict[str, files.Entry] = {}
        self.siblings = cache(self._siblings)

    def inspect(self, file: Listed) -> Source | str | InputError:
        """A source, or why the file is passed over, or a fault that counts unless the file is another's companion."""
        try:
            return self._inspect(file)
        except InputError as error:
            return error

    def _inspect(self, file: Listed) -> Source | str:
        folder, _, name = file.path.rpartition("/")
        if not self._alone and _HIDDEN.search(name if file.named else file.relative):
            return HIDDEN
        candidate = Candidate(file.path, self.siblings(folder), self._settings)
        if candidate.suffix == ".md5":
            return CHECKSUM
        if not self._alone and _ABOUT.fullmatch(candidate.name) and not candidate.beside(f"{candidate.stem}.ann"):
            return ABOUT
        if not self._alone and candidate.suffix in _NEVER_READ:
            return UNKNOWN
        format = self._forced or _recognise(candidate, file.named)
        if not format:
            return UNKNOWN
        if format.roots and candidate.root and candidate.root not in format.roots:
            raise markup.wrong_root(file.path, candidate.root, format.roots)
        companions = {
            **(format.companions(candidate) if format.companions else {}),
            "checksum": candidate.beside(f"{name.lower()}.md5"),
        }
        extensions = len(candidate.suffix) + (len(".gz") if name.lower().endswith(".gz") else 0)
        found = tuple((role, path) for role, path in companions.items() if path)
        name = file.relative[: len(file.relative) - extensions]
        facts = [
            file.size,
            file.modified,
            format.name,
            name,
            xxh64_hexdigest(candidate.data),
            *(self._entries[path] for _, path in found),
        ]
        return Source(file.path, file.size, format.name, name, found, stamp=xxh64_hexdigest(ascii(facts).encode()))

    def _siblings(self, folder: str) -> dict[str, list[str]]:
        try:
            entries, _ = files.list_folder(folder)
        except InputError:  # a file can be readable where its folder is not
            return {}
        by_name: dict[str, list[str]] = {}
        for entry in entries:
            by_name.setdefault(plain_name(entry.path), []).append(entry.path)
            self._entries[entry.path] = entry
        return by_name


def _recognise(file: Candidate, named: bool) -> Format | None:
    for format in FORMATS.values():
        if (format.recognise and format.recognise(file)) or (format.roots and file.root in format.roots):
            return format
    by_suffix = _BY_SUFFIX.get(file.suffix)
    broken_xml = file.suffix in (".xml", ".nxml") and not file.root
    could_be_text = by_suffix or broken_xml or file.suffix == ".json" or (named and file.suffix not in _NEVER_READ)
    # UTF-16 without a byte-order mark is also valid UTF-8, full of NULs.
    if could_be_text and not (by_suffix and by_suffix.binary) and not file.root and "\0" in file.head:
        raise files.wrong_encoding(file.path, file.settings.encoding)
    if by_suffix or not (named or broken_xml):
        return by_suffix
    if not file.head:
        raise InputError(f"{file.path}: the file is empty")
    if broken_xml:
        raise InputError(f"{file.path}: no XML element starts in its first 8 KB; if it is whole, give --format")
    held = f"XML with the root <{file.root}>" if file.root else "its content"
    raise InputError(f"{file.path}: {held} is in no known format; name one with --format: {', '.join(READERS)}")
