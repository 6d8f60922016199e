"""`graphner convert`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import formats, tables
from graphner_spark.formats import Source
from graphner_spark.updates import store
from graphner_spark.updates.engine import Engine, Staged
from graphner_spark.updates.records import IS_CURRENT, by_file, check_rejects, counts_of, rejects, summed
from graphner_spark.updates.sizes import bucket_count
from graphner_spark.work import Done, Work


def convert(engine: Engine, sources: Sequence[Source], to: Sequence[str], work: Work) -> Staged:
    def export(bucket: int, records: pa.Table) -> Done:
        def write(folder: str) -> dict[str, Any]:
            if len(rejected := rejects(records)):
                tables.write(rejected, f"{folder}/{store.file_of(store.REJECTS, bucket)}")
            counts = summed([counts_of(records), _export(records.filter(IS_CURRENT), to, folder, bucket)])
            return {"counts": counts, "by file": by_file(records)}

        return work.attempt(str(bucket), write)

    with engine.progress.stage("read and write"):
        done = engine.in_buckets(
            sources, bucket_count(sources, engine.cores, engine.settings.input), export, annotations=True
        ).values()
    check_rejects([summary["by file"] for _, summary in done], engine.settings.input)
    counts = summed([{"documents": 0}, *(summary["counts"] for _, summary in done)])
    return Staged({"counts": counts}, [folder for folder, _ in done])


def convert_output(engine: Engine, tagged: str, to: Sequence[str], work: Work) -> Staged:
    """`tagged` is an output of `tag --with-text`."""

    def export(part: tuple[int, str]) -> Done:
        bucket, documents = part[0], store.annotated_part(part[1], ["id", *store.TEXT.names])
        size = {"documents": len(documents)}
        return work.attempt(str(bucket), lambda folder: size | _export(documents, to, folder, bucket))

    with engine.progress.stage("read and write"):
        done = engine.each(export, list(enumerate(tables.parts(f"{tagged}/{store.DOCUMENTS}"))))
    return Staged({"counts": summed(counts for _, counts in done)}, [folder for folder, _ in done])


def _export(documents: pa.Table, to: Sequence[str], folder: str, bucket: int) -> dict[str, int]:
    return {"mentions": len(pc.list_flatten(documents["mentions"])), **formats.export(documents, to, folder, bucket)}
