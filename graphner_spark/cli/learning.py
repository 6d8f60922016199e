"""What `train` and `tune` share: reading all that they learn from, before Spark starts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from graphner_spark import folders
from graphner_spark.cli.embed import learn_embeddings
from graphner_spark.cli.options import Learning, named_paths
from graphner_spark.compiled import grouped
from graphner_spark.crf.examples import OUTSIDE_COLUMN
from graphner_spark.crf.features.lexicon import compile_lexicon
from graphner_spark.embeddings.table import Embeddings
from graphner_spark.embeddings.word2vec import read_vectors
from graphner_spark.errors import InputError
from graphner_spark.evaluation.inputs import read_system
from graphner_spark.formats import Corpus, InputSettings, discover, files, read_corpus
from graphner_spark.formats.lexicons import read_lexicons
from graphner_spark.model import storage
from graphner_spark.model.training import Trainer
from graphner_spark.progress import Progress
from graphner_spark.settings import Settings
from graphner_spark.voter.settings import MEMBERS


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
        counts = corpus.counts + _prefixed("development data", development.counts if development else Counter())
        counts["entity types"] = len(trainer.types)
        names, left_out = read_lexicons(options.lexicon or [], settings.input.encoding)
        counts += _prefixed("lexicons", left_out + Counter(names=sum(map(len, names))))
        if options.unlabelled and not _stored(options.unlabelled):
            discover(options.unlabelled, _for_unlabelled(settings).input)
        return replace(trainer, knowledge=[compile_lexicon(names)] if names else []), counts


def with_vectors(options: Learning, trainer: Trainer, counts: Counter[str]) -> Trainer:
    settings, seen = trainer.settings, Counter[str]()
    embeddings: Embeddings
    if options.vectors:
        with trainer.progress.stage("read word vectors"):
            embeddings, seen = read_vectors(files.normalise(options.vectors), settings.embeddings, settings.seed)
    elif not options.unlabelled:
        return trainer
    elif folder := _stored(options.unlabelled):
        embeddings = storage.open_embeddings(storage.read_files(folder, storage.EMBEDDINGS))
    else:
        embeddings, seen = learn_embeddings(options, options.unlabelled, _for_unlabelled(settings), trainer.progress)
    counts.update(_prefixed("word vectors", seen))
    return replace(trainer, knowledge=[*trainer.knowledge, embeddings])


def _stored(paths: Sequence[str]) -> str | None:
    stored = [path for path in map(files.normalise, paths) if folders.exists(f"{path}/{storage.EMBEDDINGS}")]
    if stored and len(paths) > 1:
        raise InputError(f"{stored[0]}: stored embeddings cannot be added to; give them alone, or give all the text")
    return stored[0] if stored else None


def _for_unlabelled(settings: Settings) -> Settings:
    return settings.model_copy(update={"input": settings.input.in_any_format()})


def _with_outside(corpus: Corpus, outside: dict[str, str], settings: InputSettings) -> Corpus:
    documents = corpus.documents
    for name, path in outside.items():
        found, counts = read_system(path, documents, settings)
        row = pc.index_in(found["doc_id"], documents["id"].combine_chunks()).to_numpy()
        spans = found.drop_columns("doc_id").take(np.argsort(row, kind="stable"))
        documents = documents.append_column(OUTSIDE_COLUMN + name, grouped(spans, row, len(documents)))
        corpus.counts.update(_prefixed(name, counts))
    return replace(corpus, documents=documents)


def _prefixed(prefix: str, counts: Counter[str]) -> Counter[str]:
    return Counter({f"{prefix}: {what}": count for what, count in counts.items()})
