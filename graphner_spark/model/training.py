"""`train`: fit on most of the documents, choose on the rest, then fit on all."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphner_spark.compiled import Array
from graphner_spark.crf.consistency import typical_weights
from graphner_spark.crf.examples import Examples, entity_types, examples_of
from graphner_spark.crf.features import Extractor
from graphner_spark.crf.model import Base
from graphner_spark.errors import InputError
from graphner_spark.formats import check_annotated, text_hash
from graphner_spark.model.calibration import Calibration
from graphner_spark.model.graphs import labelled_text
from graphner_spark.model.held_out import HeldOut
from graphner_spark.model.tagger import Model
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.voter.members.base import Lesson

MAX_TYPES = 100
_NAMED_FILES = 1000
_LEAST_HELD_OUT = 100  # mentions; fewer would choose by noise
_MOST_HELD_OUT = 2_500_000  # characters; more would choose no better


class Trial(NamedTuple):
    base: Base
    seen: Array  # [documents] whether its members learned from each
    held: Array  # [documents] whether each is held out from all of it


class Fitted(NamedTuple):
    base: Base  # on all the documents
    trial: Trial | None = None
    report: dict[str, Any] | None = None


@dataclass(frozen=True)
class Trainer:
    documents: pa.Table  # annotated RECORDS
    settings: Settings
    knowledge: Sequence[Extractor] = ()  # word vectors and lexicons
    development: pa.Table | None = None  # never trained on
    progress: Progress = field(default_factory=Progress)
    model_labelled: pa.Table | None = None  # `text` and `mentions` from a teacher; only the last fit learns from them

    @cached_property
    def types(self) -> tuple[str, ...]:
        return check_labelled(self.documents, self.development)

    @cached_property
    def _examples(self) -> Examples:
        return examples_of(self.documents, self.types)

    @property
    def _lessons(self) -> Examples:
        if self.model_labelled is None:
            return self._examples
        weights = pa.repeat(self.settings.distil.weight, len(self.model_labelled))
        taught = self.model_labelled.append_column("weight", weights)
        return examples_of(pa.concat_tables([self.documents, taught], promote_options="default"), self.types)

    @property
    def holds_out(self) -> bool:
        return self.development is None and self.settings.training.held_out > 0

    def fit_alone(self, member: str = "crf") -> Fitted:
        def fitted(examples: Examples, stage: str, start: Base | None = None) -> Base:
            done, settings = count(1), self.settings
            with self.progress.stage(stage):
                lesson = Lesson(
                    examples,
                    self.types,
                    self.knowledge,
                    settings.crf,
                    settings.seed,
                    start,
                    lambda: self.progress.report(next(done)),
                )
                return settings.voter.member(member).train(lesson)

        characters = max(pc.sum(pc.utf8_length(self.documents["text"])).as_py(), 1)
        held = draws(self.documents, self.settings.seed) < min(
            self.settings.training.held_out, _MOST_HELD_OUT / characters
        )
        if not self.holds_out or not is_enough(self.documents, held):
            return Fitted(fitted(self._lessons, "fit"))
        trial = fitted(examples_of(self.documents.filter(~held), self.types), "fit without the held-out documents")
        return Fitted(fitted(self._lessons, "fit", trial), Trial(trial, ~held, held))

    def train(self, fit: Callable[["Trainer"], Fitted] = fit_alone, counts: Counter[str] | None = None) -> Model:
        """`counts` of what reading left out are kept with the model's own."""
        fitted, examples, scores = fit(self), self._examples, None
        model = trial = model_of(fitted.base, examples, self.settings)
        unseen = self.development
        if fitted.trial:
            base, seen, held = fitted.trial
            trial, unseen = (
                model_of(base, examples_of(self.documents.filter(seen), self.types), self.settings),
                self.documents.filter(held),
            )
        if unseen is not None:
            with self.progress.stage("choose settings"):
                trial, scores = HeldOut(trial, unseen, self.settings).choose()
        sizes = {
            "documents": len(self.documents),
            "tokens": len(examples.tokens),
            "mentions": len(examples.spans.first),
        }
        if self.model_labelled is not None:
            sizes["model-labelled documents"] = len(self.model_labelled)
            sizes["model-labelled mentions"] = len(pc.list_flatten(self.model_labelled["mentions"]))
        training = {
            "counts": sizes | (examples.counts + (counts or Counter())),
            "held_out": scores,
            **(fitted.report or {}),
            # For `report`, which can spell labelled trigrams only from their text.
            "files": self.documents["source"].unique()[:_NAMED_FILES].to_pylist() if model.labelled else [],
            "settings": self.settings.model_dump(mode="json", include={"seed", "training", "crf"}),
        }
        return replace(trial, base=model.base, labelled=model.labelled, training=training)


def model_of(base: Base, examples: Examples, settings: Settings) -> Model:
    labelled = labelled_text(examples, base.lattice.labels) if settings.training.graph else None
    margin = settings.crf.margin_used
    return Model(
        base,
        consistency=typical_weights(margin) if settings.training.consistency else None,
        calibration=Calibration.typical(margin),
        labelled=labelled,
        graph=settings.graph,
        propagation=settings.propagation,
    )


def check_labelled(documents: pa.Table, development: pa.Table | None = None) -> tuple[str, ...]:
    """The entity types of training data that is fit to learn from."""
    check_annotated(documents, "text without labels goes under --unlabelled")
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


def draws(documents: pa.Table, seed: int) -> Array:
    """[documents] a number from 0 up to 1 that follows from the text, so that copies fall on one side of a split"""
    return (
        text_hash(documents["text"]).to_numpy().view(np.uint64) * np.uint64(2 * seed + 1) >> np.uint64(11)
    ) / 2.0**53


def is_enough(documents: pa.Table, held: Array) -> bool:
    """Whether both sides of a split have the mentions to be of use."""
    mentions = pc.list_value_length(documents["mentions"]).to_numpy()
    return bool(_LEAST_HELD_OUT <= mentions[held].sum() <= 2 * mentions[~held].sum())
