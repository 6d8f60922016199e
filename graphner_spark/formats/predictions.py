"""Any tagger's output, placed on the gold corpus's text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from unicodedata import category

import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.errors import InputError
from graphner_spark.formats import corpus
from graphner_spark.formats.base import Source, plain_name
from graphner_spark.formats.discovery import discover
from graphner_spark.formats.offsets import Visible
from graphner_spark.formats.records import REJECTED, Record, documents_of
from graphner_spark.formats.registry import FORMATS
from graphner_spark.formats.revisions import check_rejected
from graphner_spark.formats.settings import InputSettings
from graphner_spark.formats.spans import DEFAULT_TYPE, Span, place, retype, squeeze

NOT_IN_GOLD = "prediction for a document that is not in the gold"
BY_ORDER = "document paired with the gold's by its place in the file"

PREDICTIONS = pa.schema([("doc_id", pa.string()), ("start", pa.int32()), ("end", pa.int32()), ("type", pa.string())])


@dataclass(frozen=True)
class Predictions:
    mentions: pa.Table  # PREDICTIONS: those in gold documents, in offsets of the gold's text
    ids: frozenset[str] | None  # the documents that were tagged; None where the files list only mentions
    counts: Counter[str]


def read_predictions(paths: Sequence[str], gold: pa.Table, settings: InputSettings) -> Predictions:
    """`gold` is `read_corpus(...).documents`."""
    inputs = discover(paths, settings, bare_spans=True)
    sources = [source for source in inputs.sources if not plain_name(source.path).endswith("altgene.eval")]
    sources = sources or inputs.sources
    bare = [source for source in sources if not FORMATS[source.format].read]
    names = ", ".join(map(str, paths[:3]))
    texts = dict(zip(gold["id"].to_pylist(), gold["text"].to_pylist(), strict=True))
    counts = corpus.passed_over(inputs)
    # Types are selected last, once predictions that name none have taken the gold's.
    unselective = settings.model_copy(update={"types": (), "rename_types": {}})

    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for id, own in _with_text(
        [source for source in sources if FORMATS[source.format].read], texts, unselective, counts
    ):
        spans[id] += own
    for source in bare:
        for id, own in _without_text(source, texts, settings, counts):
            spans[id] += own
    if spans and texts and not any(id in texts for id in spans):
        raise InputError(
            f"{names}: the predictions and the gold share no document; "
            f"their ids look like {next(iter(spans))!r} and {next(iter(texts))!r}"
        )

    gold_types = pc.struct_field(pc.list_flatten(gold["mentions"]), "type").unique().to_pylist()
    untyped = not any(FORMATS[source.format].typed for source in sources)
    untyped |= all(span.type == DEFAULT_TYPE for own in spans.values() for span in own)
    rows = []
    notes: list[str] = []
    for id, own in spans.items():
        if id not in texts:
            counts[NOT_IN_GOLD] += len(own)
            continue
        mentions = place(texts[id], own, notes)
        if untyped and len(gold_types) == 1:
            mentions = [mention._replace(type=gold_types[0]) for mention in mentions]
        else:
            mentions = retype(mentions, settings, notes)
        rows += [(id, start, end, type) for start, end, type, _ in mentions]
    table = pa.Table.from_struct_array(pa.array(rows, pa.struct(PREDICTIONS)))
    return Predictions(table, None if bare else frozenset(spans), counts + Counter(notes))


def _without_text(
    source: Source, texts: dict[str, str], settings: InputSettings, counts: Counter[str]
) -> Iterator[tuple[str, list[Span]]]:
    format = FORMATS[source.format]
    assert format.read_spans
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    broken = []
    for claim in format.read_spans(source.path, settings):
        if isinstance(claim, Record):
            broken.append(f"{claim.place}: {claim.reason}")
        else:
            spans[claim[0]].append(claim[1])
    if broken:
        total = len(broken) + sum(map(len, spans.values()))
        check_rejected({source.path: (len(broken), total)}, settings, {source.path: broken[0]})
        counts[REJECTED] += len(broken)
    for id, own in spans.items():
        yield id, format.locate(texts[id], own) if format.locate and id in texts else own


def _with_text(
    sources: list[Source], texts: dict[str, str], settings: InputSettings, counts: Counter[str]
) -> Iterator[tuple[str, list[Span]]]:
    predicted = corpus.load(sources, settings)
    counts.update(predicted.counts)
    if 0 < predicted.documents["mentions"].null_count == len(predicted.documents):
        raise InputError(f"{sources[0].path}: it holds text and no annotations, so there is nothing to score")
    documents = list(documents_of(predicted.documents.to_batches()))
    ids = [document.id or "" for document in documents]
    # CoNLL files have no ids but those made from their names.
    if (
        len(ids) == len(texts)
        and not any(id in texts for id in ids)
        and all(squeeze(ours.text) == squeeze(text) for ours, text in zip(documents, texts.values(), strict=True))
    ):
        ids = list(texts)
        counts[BY_ORDER] += len(ids)
    for id, document, path in zip(ids, documents, predicted.documents["source"].to_pylist(), strict=True):
        spans = [Span(start, end, type) for start, end, type, _ in document.mentions or ()]
        yield id, _aligned(spans, document.text, texts.get(id, document.text), f"{path}, document {id}")


def _aligned(spans: list[Span], text: str, gold: str, where: str) -> list[Span]:
    if text == gold:
        return spans
    if squeeze(text) != squeeze(gold):
        text, gold = _without_invisibles(text), _without_invisibles(gold)
    ours, theirs = squeeze(text), squeeze(gold)
    if ours != theirs:
        at = max([*map(str.__eq__, ours, theirs), False].index(False) - 10, 0)
        raise InputError(
            f"{where}: the text differs from the gold's in more than white space "
            f"({ours[at : at + 30]!r} against {theirs[at : at + 30]!r}), so offsets cannot be compared"
        )
    source, target = Visible(text), Visible(gold)
    return [Span(*target.to_text(*source.from_text(span.start, span.end)), span.type) for span in spans]


def _without_invisibles(text: str) -> str:
    """Tokenisers, ours among them, take control characters and soft hyphens for white space."""
    return text.translate({ord(character): " " for character in set(text) if category(character) in ("Cc", "Cf")})
