"""Gold and predictions, read and checked to be about the same documents."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark import tables
from graphner_spark.compiled import list_values
from graphner_spark.errors import InputError
from graphner_spark.evaluation.scores import SPAN
from graphner_spark.formats import (
    Corpus,
    InputSettings,
    check_annotated,
    files,
    read_corpus,
    read_predictions,
    text_hash,
)
from graphner_spark.formats.predictions import NOT_IN_GOLD
from graphner_spark.formats.records import Mention
from graphner_spark.formats.spans import UNSELECTED, retype
from graphner_spark.output import finished_run

NOT_TAGGED = "gold document that was not tagged; its mentions count as missed"
OTHER_TYPE = "prediction of a type that the gold never marks, counted as false (see --types)"
REPEATED = "repeated prediction counted once"


def read_gold(path: str, settings: InputSettings) -> Corpus:
    corpus = read_corpus([path], settings)
    check_annotated(corpus.documents, "it cannot be the gold")
    return corpus


def read_system(path: str, gold: pa.Table, settings: InputSettings) -> tuple[pa.Table, Counter[str]]:
    """One system's distinct mentions in the gold documents, with scores if it is an output, and what was left out."""
    folder = files.normalise(path)
    if folder.endswith("/mentions") and finished_run(folder.removesuffix("/mentions")):
        folder = folder.removesuffix("/mentions")
    run = finished_run(folder)
    tagged: frozenset[str] | None
    if run and "mentions" in run["parts"]:
        mentions, tagged, counts = _from_output(folder, gold, settings)
    else:
        predictions = read_predictions([path], gold, settings.in_any_format())
        mentions, tagged, counts = predictions.mentions, predictions.ids, predictions.counts
    if tagged is not None:
        counts[NOT_TAGGED] = len(set(gold["id"].to_pylist()) - tagged)
    wanted = set(list_values(gold["mentions"])[0].field("type").unique().to_pylist())
    found = set(mentions["type"].unique().to_pylist())
    if wanted and found and not wanted & found:
        raise InputError(
            f"{path}: the predictions ({', '.join(sorted(found))}) and the gold ({', '.join(sorted(wanted))}) share "
            f"no entity type; if they mean the same, use --rename-type {min(found)}={min(wanted)}"
        )
    counts[OTHER_TYPE] = len(mentions.filter(pc.field("type").isin(pa.array(sorted(found - wanted), pa.string()))))
    scores = [("score", "max")] if "score" in mentions.column_names else []
    unique = (
        mentions.group_by(SPAN, use_threads=False).aggregate(scores).rename_columns([*SPAN, "score"][: 4 + len(scores)])
    )
    counts[REPEATED] = len(mentions) - len(unique)
    return unique, +counts


def _from_output(folder: str, gold: pa.Table, settings: InputSettings) -> tuple[pa.Table, frozenset[str], Counter[str]]:
    ids = gold["id"].combine_chunks()
    documents, _ = _rows_of(f"{folder}/documents", ["id", "text_hash"], ids)
    if not len(documents):
        raise InputError(
            f"{folder}: the predictions and the gold share no document; the gold's ids look like {ids[0].as_py()!r}"
        )
    differs = pc.not_equal(documents["text_hash"], text_hash(gold["text"]).take(pc.index_in(documents["id"], ids)))
    if pc.any(differs).as_py():
        id = documents.filter(differs)["id"][0].as_py()
        raise InputError(
            f"{folder}: document {id!r} was tagged with a text that is not the gold's, so offsets cannot be compared"
        )
    mentions, others = _rows_of(f"{folder}/mentions", [*SPAN, "score"], ids)
    old = mentions["type"].unique()
    retyped = (retype([Mention(0, 1, name)], settings, []) for name in old.to_pylist())
    new = pa.array([kept[0].type if kept else None for kept in retyped], pa.string())
    mentions = mentions.set_column(3, "type", new.take(pc.index_in(mentions["type"], old)))
    counts = Counter({NOT_IN_GOLD: others, UNSELECTED: mentions["type"].null_count})
    return mentions.drop_null(), frozenset(documents["id"].to_pylist()), counts


def _rows_of(folder: str, columns: list[str], ids: pa.Array) -> tuple[pa.Table, int]:
    """The rows whose first column is among the ids, a file at a time, and the number of others."""
    kept, total = [], 0
    for rows in tables.read_parts(folder, columns):
        kept.append(rows.filter(pc.is_in(rows[columns[0]], ids)))
        total += len(rows)
    return pa.concat_tables(kept), total - sum(map(len, kept))
