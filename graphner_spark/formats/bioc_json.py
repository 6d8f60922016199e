"""BioC JSON: a collection, a list of them, PubTator 3's export, or a document on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import starmap

import pyarrow as pa

from graphner_spark.formats import bioc, files, json_stream
from graphner_spark.formats.base import Candidate, Format, Source
from graphner_spark.formats.records import Record, documents_of
from graphner_spark.formats.settings import InputSettings

_LISTS_OF_DOCUMENTS = ("documents", "PubTator3")
_SIGN = re.compile(r'"(?:documents|PubTator3|passages)"\s*:\s*\[')


def _read(source: Source, settings: InputSettings) -> Iterator[Record]:
    return starmap(bioc.to_record, json_stream.documents(source.path, _LISTS_OF_DOCUMENTS, settings))


def _recognise(file: Candidate) -> bool:
    sign = file.head.startswith(("{", "[")) and _SIGN.search(file.head)
    return bool(sign and f'"{file.settings.text_column}"' not in file.head[: sign.start()])


def _write(batches: Iterable[pa.RecordBatch], stem: str, counts: Counter[str]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    with files.create(f"{stem}.json") as out:
        out.write(b'{"source": "graphner", "date": "", "key": "", "infons": {}, "documents": [')
        for number, document in enumerate(documents_of(batches)):
            out.write(f"{',' if number else ''}\n{encode(bioc.from_record(document))}".encode())
        out.write(b"\n]}\n")


BIOC_JSON = Format("bioc-json", _read, _recognise, write=_write)
