"""`train`: fit on most of the documents, choose on the rest, then fit on all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array
from graphner_spark.crf.examples import Examples, entity_types, examples_of
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.features.banner import HashedText, banner
from graphner_spark.crf.model import Crf
from graphner_spark.crf.training import fit
from graphner_spark.errors import InputError
from graphner_spark.formats import text_hash
from graphner_spark.graph.vectors import LabelledText
from graphner_spark.model.held_out import choose
from graphner_spark.model.tagger import Model
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings

MAX_TYPES = 100
_LEAST_HELD_OUT = 100  # mentions; fewer would choose by noise
_MOST_HELD_OUT = 2_500_000  # characters; more would choose no better


def train(
    documents: pa.Table,
    settings: Settings,
    extractors: Sequence[Extractor] = (),
    development: pa.Table | None = None,
    progress: Progress | None = None,
    counts: Counter[str] | None = None,
) -> Model:
    """A model of annotated RECORDS. `extractors` add to the BANNER features; `development` is never trained on.

    `counts` of what reading left out are kept with the model's own.
    """
    watch, types = progress or Progress(), check_labelled(documents, development)
    everything = examples_of(documents, types)

    def fitted(examples: Examples, stage: str, start: Crf | None = None) -> Model:
        with watch.stage(stage):
            done = count(1)
            crf = fit(
                examples,
                types,
                (banner, *extractors),
                settings.crf,
                start=start,
                advance=lambda: watch.report(next(done)),
            )
        labels = crf.lattice.labels
        path = labels.encode(examples.spans, len(examples.tokens))
        labelled = LabelledText(HashedText.of(examples.tokens), path, len(labels)) if settings.training.graph else None
        return Model(crf, labelled=labelled, graph=settings.graph, propagation=settings.propagation)

    held = _held_out(documents, settings) if development is None else None
    report: dict[str, Any] | None = None
    if held is not None:
        development = documents.filter(held)
        model = fitted(examples_of(documents.filter(~held), types), "fit without the held-out documents")
    else:
        model = fitted(everything, "fit")
    if development is not None:
        with watch.stage("choose settings"):
            model, report = choose(model, development, settings)
    if held is not None:
        final = fitted(everything, "fit", model.crf)
        model = replace(model, crf=final.crf, labelled=final.labelled)
    sizes = {"documents": len(documents), "tokens": len(everything.tokens), "mentions": len(everything.spans.first)}
    made_with = settings.model_dump(mode="json", include={"seed", "training", "crf"})
    return replace(
        model,
        training={
            "counts": sizes | (everything.counts + (counts or Counter())),
            "held_out": report,
            "settings": made_with,
        },
    )


def check_labelled(documents: pa.Table, development: pa.Table | None = None) -> tuple[str, ...]:
    """The entity types of training data that is fit to learn from."""
    bare = documents.filter(pc.is_null(documents["mentions"]))
    if len(bare):
        raise InputError(f"{bare['source'][0]}: it has no annotations; text without labels goes under --unlabelled")
    types = entity_types(documents)
    if not types:
        raise InputError(f"{documents['source'][0]}: there is no mention to learn from")
    if len(types) > MAX_TYPES:
        raise InputError(f"there are {len(types)} entity types and at most {MAX_TYPES} fit; see --types, --rename-type")
    if development is not None:
        source = development["source"][0]
        if unknown := set(check_labelled(development)) - set(types):
            raise InputError(f"{source}: the training data has no mention of type {min(unknown)}")
        if pc.mean(pc.is_in(text_hash(development["text"]), text_hash(documents["text"]))).as_py() > 0.2:
            raise InputError(f"{source}: these documents are in the training data too; --dev takes other documents")
    return types


def _held_out(documents: pa.Table, settings: Settings) -> Array | None:
    """[documents] chosen by their text, so that copies fall on one side; None if too few mentions are on either."""
    share = min(settings.training.held_out, _MOST_HELD_OUT / max(pc.sum(pc.utf8_length(documents["text"])).as_py(), 1))
    draw = text_hash(documents["text"]).to_numpy().view(np.uint64) * np.uint64(2 * settings.seed + 1)
    held = draw < share * 2.0**64
    mentions = pc.list_value_length(documents["mentions"]).to_numpy()
    enough = _LEAST_HELD_OUT <= mentions[held].sum() <= 2 * mentions[~held].sum()
    return held if enough else None
