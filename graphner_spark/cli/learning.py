"""What `train`, `distil` and `tune` share: reading all that they learn from, before Spark starts, and the summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from graphner_spark.cli.console import print_scores, summarise
from graphner_spark.cli.embed import learn_embeddings
from graphner_spark.cli.options import Learning, named_paths
from graphner_spark.compiled import grouped
from graphner_spark.crf.examples import OUTSIDE_COLUMN
from graphner_spark.errors import InputError
from graphner_spark.evaluation.inputs import read_system
from graphner_spark.formats import Corpus, InputSettings, discover, read_corpus
from graphner_spark.model.knowledge import are_stored, lexicon_in, prefixed, vectors_in
from graphner_spark.model.tagger import Model
from graphner_spark.model.training import Trainer
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.voter.members.registry import MEMBERS


def read_lessons(
    options: Learning, paths: Sequence[str], dev: Sequence[str] | None, settings: Settings, progress: Progress
) -> tuple[Trainer, Counter[str]]:
    """A trainer with everything but word vectors that are still to be learned, and what reading counted."""
    if options.method not in ("voter", *MEMBERS):
        raise InputError(f"--method {options.method}: there are voter, {', '.join(MEMBERS)}")
    if options.unlabelled and options.vectors:
        raise InputError("give --unlabelled or --vectors, not both: a model holds one set of word vectors")
    outside = named_paths(options.outside)
    if outside and (options.method != "voter" or set(outside) & set(MEMBERS)):
        raise InputError("--outside needs --method voter, and names that the voter's own members do not have")
    for name in settings.voter.members if options.method == "voter" else [options.method]:
        settings.voter.member(name).check()
    with progress.stage("read"):
        corpus = _with_outside(read_corpus(paths, settings.input), outside, settings.input)
        development = _with_outside(read_corpus(dev, settings.input), outside, settings.input) if dev else None
        trainer = Trainer(corpus.documents, settings, (), development and development.documents, progress)
        counts = corpus.counts + prefixed("development data", development.counts if development else Counter())
        counts["entity types"] = len(trainer.types)
        lexicon = lexicon_in(options.lexicon or [], settings, counts)
        if options.unlabelled and not _stored(options.unlabelled):
            discover(options.unlabelled, for_unlabelled(settings).input)  # a bad path fails now, not after training
        return replace(trainer, knowledge=lexicon), counts


def with_vectors(options: Learning, trainer: Trainer, counts: Counter[str]) -> Trainer:
    if path := options.vectors or _stored(options.unlabelled or []):
        with trainer.progress.stage("read word vectors"):
            return replace(trainer, knowledge=[*trainer.knowledge, *vectors_in(path, trainer.settings, counts)])
    if not options.unlabelled:
        return trainer
    embeddings, seen = learn_embeddings(options, options.unlabelled, for_unlabelled(trainer.settings), trainer.progress)
    counts.update(prefixed("word vectors", seen))
    return replace(trainer, knowledge=[*trainer.knowledge, embeddings])


def _stored(paths: Sequence[str]) -> str | None:
    stored = list(filter(are_stored, paths))
    if stored and len(paths) > 1:
        raise InputError(f"{stored[0]}: stored embeddings cannot be added to; give them alone, or give all the text")
    return stored[0] if stored else None


def for_unlabelled(settings: Settings) -> Settings:
    return settings.model_copy(update={"input": settings.input.in_any_format()})


def _with_outside(corpus: Corpus, outside: dict[str, str], settings: InputSettings) -> Corpus:
    documents = corpus.documents
    for name, path in outside.items():
        found, counts = read_system(path, documents, settings)
        row = pc.index_in(found["doc_id"], documents["id"].combine_chunks()).to_numpy()
        spans = found.select(["start", "end", "type"]).take(np.argsort(row, kind="stable"))
        documents = documents.append_column(OUTSIDE_COLUMN + name, grouped(spans, row, len(documents)))
        corpus.counts.update(prefixed(name, counts))
    return replace(corpus, documents=documents)


def summarise_model(model: Model, folder: str) -> None:
    summarise(f"Wrote {folder}, a model of {', '.join(model.types)}", model.training["counts"])
    if shares := model.training.get("disagreement"):
        print("Tokens on which members disagree, in percent:\n" + " " * 10 + "".join(f"{name:>10}" for name in shares))
        for name, row in shares.items():
            print(f"{name:10}" + "".join(f"{100 * share:10.2f}" for share in row))
    held_out, chosen = model.training["held_out"], model.propagation
    if not held_out:
        print("Nothing was held out, so the graph's settings and the calibration of scores are typical ones.")
        return
    print(f"On {held_out['documents']:,} held-out documents:")
    print_scores(
        {
            name: held_out[key]
            for key, name in (("base", "without the graph"), ("graph", "with the graph"))
            if key in held_out
        }
    )
    if model.labelled and chosen.is_off:
        print("The graph brought no clear gain there, so `tag` will leave that step out.")
    elif model.labelled:
        print("The graph step will use alpha {alpha:g}, mu {mu:g}, nu {nu:g}, rounds {rounds}.".format(**dict(chosen)))
