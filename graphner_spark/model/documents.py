"""Tagging whole records, in GraphNER's two passes. A row keeps all that the second pass needs of its document."""

import numpy as np
import pyarrow as pa

from graphner_spark.compiled import (
    Array,
    binaries_of,
    binary_values,
    grouped,
    list_values,
    owners,
)
from graphner_spark.crf.examples import tokens_of
from graphner_spark.formats import RECORDS, text_hash
from graphner_spark.graph.mixing import mixed_path, uncertain_tokens
from graphner_spark.graph.trigrams import OCCURRENCES, column_matrix, occurrences, vertices_at
from graphner_spark.hashing import Index
from graphner_spark.model.calibration import support_of
from graphner_spark.model.tagger import MENTIONS, Model, definitions, long_forms
from graphner_spark.text import tokenise

_MENTION = pa.struct([field for field in MENTIONS if field.name not in ("doc_id", "model")])
_DEFINITION = pa.struct([("text", pa.string()), ("long_form", pa.string())])
# A sentence that the graph may change, with its lattice scores as float32 [tokens, labels].
_PENDING = pa.struct([("sentence", pa.int32()), ("start", pa.int32()), ("text", pa.string()), ("scores", pa.binary())])

_KEPT = [field for field in RECORDS if field.name not in ("mentions", "alternatives")]
TAGGED = pa.schema(
    [
        *_KEPT,
        ("text_hash", pa.int64()),
        ("tokens", pa.int32()),
        ("mentions", pa.list_(_MENTION)),
        ("definitions", pa.list_(_DEFINITION)),
        ("pending", pa.list_(_PENDING)),
        ("occurrences", pa.list_(pa.struct(OCCURRENCES))),
    ]
)


def first_pass(model: Model, records: pa.RecordBatch, *, graph: bool, with_text: bool) -> pa.RecordBatch:
    """RECORDS -> TAGGED. With the graph, the sentences that it may change are left `pending`."""
    tokens, size = tokens_of(records), len(records)
    scored, spans, defined = model.read(tokens)
    forms = definitions(tokens, defined)
    columns = {field.name: records[field.name] for field in _KEPT}
    columns |= {name: pa.nulls(size, TAGGED.field(name).type) for name in ("definitions", "pending", "occurrences")}
    if graph:
        token, posteriors = uncertain_tokens(scored, model.graph.uncertain_below)
        sentence = tokens.sentences_holding(token)
        first, stop = tokens.sentences[sentence], tokens.sentences[sentence + 1]
        members, offsets = tokens.members_of(sentence)
        row, scores = tokens.document_of(first), scored.scores.take(members, axis=0)
        pending = {
            "row": row,
            "sentence": (sentence - tokens.document_sentences[row]).astype(np.int32),
            "start": tokens.start[first],
            "text": tokens.text(first, stop),
            "scores": binaries_of(scores.ravel(), offsets * scores.shape[1]),
        }
        seen = occurrences(tokens, token, posteriors).append_column("row", pa.array(tokens.document_of(token)))
        for name, rows in {"definitions": forms, "pending": pa.table(pending), "occurrences": seen}.items():
            columns[name] = _nested(rows, name, size)
        spans = spans.where(~np.isin(tokens.sentence_of(spans.first), sentence, kind="table"))
    columns |= {
        "text": records["text"] if with_text else pa.nulls(size, pa.string()),
        "text_hash": text_hash(records["text"]),
        "tokens": pa.array(np.diff(tokens.documents), pa.int32()),
        "mentions": _nested(_described(model.found(scored, spans), forms, records["passages"]), "mentions", size),
    }
    return pa.record_batch([columns[name] for name in TAGGED.names], schema=TAGGED)


def second_pass(model: Model, tagged: pa.RecordBatch, beliefs: pa.Table) -> pa.Array:
    """All `mentions` of TAGGED rows, given the graph's `belief` at each `vertex` of their occurrences."""
    pending = _flat(tagged["pending"])
    tokens, labels = tokenise(pending["text"], split=False), len(model.base.lattice.labels)
    scored = model.scored(tokens, binary_values(pending["scores"], np.float32)[0].reshape(-1, labels).copy())
    token, _ = uncertain_tokens(scored, model.graph.uncertain_below)
    at = Index(beliefs["vertex"].to_numpy()).rows(vertices_at(tokens, token)).astype(np.int64) - 1
    # Another CPU's exp may put a token on the other side of the threshold; with no vertex, it keeps the CRF's belief.
    token, at = token[at >= 0], at[at >= 0]
    path, support = mixed_path(scored, token, column_matrix(beliefs["belief"], labels)[at], model.propagation.alpha)
    spans = scored.mentions(path)
    found = model.found(scored, spans, support_of(spans, support))
    sentence = pending.select(["row", "sentence", "start"]).take(found["row"])
    moved = {name: found[name].to_numpy() + sentence["start"].to_numpy() for name in ("start", "end")}
    columns = {name: found[name] for name in found.column_names} | moved
    found = pa.table(columns | {"row": sentence["row"], "sentence": sentence["sentence"]})
    settled = _flat(tagged["mentions"])
    found = _described(found, _flat(tagged["definitions"]), tagged["passages"]).select(settled.column_names)
    mentions = pa.concat_tables([settled, found]).sort_by([("row", "ascending"), ("start", "ascending")])
    return _nested(mentions, "mentions", len(tagged))


def _described(found: pa.Table, forms: pa.Table, passages: pa.Array) -> pa.Table:
    """With each mention's section and long form."""
    parts, row = _flat(passages), found["row"].to_numpy()
    owner: Array = parts["row"].to_numpy()
    part = (
        np.searchsorted((owner << 32) + parts["start"].to_numpy(), (row << 32) + found["start"].to_numpy(), "right") - 1
    )
    section = parts["section"].take(pa.array(part, mask=np.append(owner, -1)[part] != row))
    return found.append_column("section", section).append_column("long_form", long_forms(found, forms))


def _nested(rows: pa.Table, column: str, size: int) -> pa.Array:
    """Rows, sorted by their `row`, as a list column of TAGGED."""
    fields = pa.schema(TAGGED.field(column).type.value_type)
    return grouped(rows.select(fields.names).cast(fields), rows["row"].to_numpy(), size)


def _flat(lists: pa.Array) -> pa.Table:
    """The inverse of `_nested`."""
    values, offsets = list_values(lists)
    return pa.Table.from_struct_array(values).append_column("row", pa.array(owners(offsets)))
