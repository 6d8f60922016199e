"""Archives of JATS articles, as in PubMed Central's bulk packages."""

import re
import tarfile
from collections.abc import Iterator
from typing import IO

from graphner_spark.errors import InputError
from graphner_spark.formats import files, jats, markup
from graphner_spark.formats.base import Format, Source
from graphner_spark.formats.records import Note, Record
from graphner_spark.formats.settings import InputSettings

NOT_XML = "file in an archive that is not XML passed over"

_ARTICLE = re.compile(r"((?:.*/)?[^./][^/]*)\.n?xml", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _Header(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the archive's end, which would lose the rest silently."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Header":
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            raise tarfile.ReadError(str(error)) from error


def _read(source: Source, settings: InputSettings) -> Iterator[Record | Note]:
    # PMC names its packages by date, and a later one replaces an article without a new version number.
    date = _DATE.search(source.path.rpartition("/")[2])
    settings = settings.model_copy(update={"encoding": "utf-8"})
    with files.open_bytes(source.path) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header, errors="replace") as archive:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
                    content = archive.extractfile(member) if member.isfile() else None
                    if content and (name := _ARTICLE.fullmatch(member.name)):
                        yield from _member(content, member.name, name[1], date[0] if date else "", settings)
                    elif not member.isdir():
                        yield Note(NOT_XML)
        except tarfile.TarError as error:
            raise InputError(f"{source.path}: the archive is truncated or damaged ({error})") from error
        for _ in markup.chunks(stream):  # gzip's checksum is at the very end
            pass


def _member(content: IO[bytes], path: str, name: str, date: str, settings: InputSettings) -> Iterator[Record]:
    try:
        for record in jats.articles(content, path, name, settings):
            record.place, record.revision = path, record.revision and f"{record.revision} {date}".strip()
            yield record
    except InputError as error:
        yield Record.rejected(path, str(error).removeprefix(path).partition(": ")[2])


TAR = Format(
    "jats-tar",
    _read,
    lambda file: file.data[257:263] in (b"ustar\0", b"ustar "),
    suffixes=(".tar", ".tgz"),
    binary=True,
)
