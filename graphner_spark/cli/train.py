from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from graphner_spark.cli.embed import learn_embeddings
from graphner_spark.cli.options import Labelled, with_options
from graphner_spark.errors import InputError

if TYPE_CHECKING:
    from graphner_spark.embeddings.table import Embeddings
    from graphner_spark.model.tagger import Model
    from graphner_spark.progress import Progress
    from graphner_spark.settings import Settings


@with_options
def train(
    options: Labelled,
    paths: Annotated[list[str], typer.Argument(metavar="LABELLED...", help="Annotated files, folders or globs.")],
    model: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder, or a model to replace.")],
    method: Annotated[str, typer.Option(metavar="crf", help="The kind of model.")] = "crf",
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Text to learn word vectors from, or the result of `embed`."),
    ] = None,
    vectors: Annotated[str | None, typer.Option(metavar="FILE", help="Word vectors from word2vec or GloVe.")] = None,
    lexicon: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Names, one to a line, or a table of HGNC, ChEBI or MeSH.")
    ] = None,
    dev: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Documents to choose settings on, never trained on.")
    ] = None,
    graph: Annotated[bool | None, typer.Option(help="Keep what the graph step needs; on by default.")] = None,
) -> None:
    """Learn a model from annotated documents."""
    from graphner_spark import folders
    from graphner_spark.cli.console import ConsoleProgress
    from graphner_spark.crf.features import Extractor
    from graphner_spark.crf.features.lexicon import compile_lexicon
    from graphner_spark.formats import files, read_corpus
    from graphner_spark.formats.lexicons import read_lexicons
    from graphner_spark.model import storage, training

    if method != "crf":
        raise InputError(f"--method {method}: the only method is crf")
    if unlabelled and vectors:
        raise InputError("give --unlabelled or --vectors, not both: a model holds one set of word vectors")
    settings, folder, progress = options.settings(), files.normalise(model), ConsoleProgress()
    if graph is not None:
        settings = settings.model_copy(update={"training": settings.training.model_copy(update={"graph": graph})})
    folders.check_ours(folder, storage.MODEL)
    with progress.stage("read"):
        corpus, development = read_corpus(paths, settings.input), read_corpus(dev, settings.input) if dev else None
        training.check_labelled(corpus.documents, development and development.documents)
        counts = corpus.counts + _prefixed("development data", development.counts if development else Counter())
        names, left_out = read_lexicons(lexicon or [], settings.input.encoding)
        extractors: list[Extractor] = [compile_lexicon(names)] if names else []
        counts += _prefixed("lexicons", left_out + Counter(names=sum(map(len, names))))
    if unlabelled or vectors:
        embeddings, seen = _embeddings(options, unlabelled or [], vectors, settings, progress)
        extractors.append(embeddings)
        counts += _prefixed("word vectors", seen)
    trained = training.train(
        corpus.documents, settings, extractors, development and development.documents, progress, counts
    )
    storage.save(folder, storage.model_files(trained))
    _summarise(trained, folder)


def _embeddings(
    options: Labelled, paths: list[str], vectors: str | None, settings: Settings, progress: Progress
) -> tuple[Embeddings, Counter[str]]:
    from graphner_spark import folders
    from graphner_spark.embeddings.word2vec import read_vectors
    from graphner_spark.formats.files import normalise
    from graphner_spark.model import storage

    if vectors:
        with progress.stage("read word vectors"):
            return read_vectors(normalise(vectors), settings.embeddings, settings.seed)
    stored = [path for path in map(normalise, paths) if folders.exists(f"{path}/{storage.EMBEDDINGS}")]
    if stored and len(paths) > 1:
        raise InputError(f"{stored[0]}: stored embeddings cannot be added to; give them alone, or give all the text")
    if stored:
        return storage.open_embeddings(storage.read_files(stored[0], storage.EMBEDDINGS)), Counter()
    # --format and --types speak of the labelled files.
    unlabelled = settings.input.model_copy(update={"format": None, "types": ()})
    return learn_embeddings(options, paths, settings.model_copy(update={"input": unlabelled}), progress)


def _prefixed(prefix: str, counts: Counter[str]) -> Counter[str]:
    return Counter({f"{prefix}: {what}": count for what, count in counts.items()})


def _summarise(model: Model, folder: str) -> None:
    from graphner_spark.cli.console import print_scores, summarise

    summarise(f"Wrote {folder}, a model of {', '.join(model.types)}", model.training["counts"])
    held_out, chosen = model.training["held_out"], model.propagation
    if not held_out:
        print("Nothing was held out, so the graph's settings are not tuned and scores are not calibrated.")
        return
    print(f"On {held_out['documents']:,} held-out documents:")
    print_scores(
        {name: held_out[key] for key, name in (("crf", "CRF"), ("graph", "with the graph")) if key in held_out}
    )
    if model.labelled and chosen.is_off:
        print("The graph brought no clear gain there, so `tag` will leave that step out.")
    elif model.labelled:
        print("The graph step will use alpha {alpha:g}, mu {mu:g}, nu {nu:g}, rounds {rounds}.".format(**dict(chosen)))
