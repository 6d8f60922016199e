"""Each member, the majority vote and the voter: python -m benchmarks.voter --help

All have word vectors, the corpus's lexicons and the document-level pass; none has the graph.
Members are kept in DIR, so an interrupted run goes on, and several may share it.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
from threadpoolctl import threadpool_limits

from benchmarks import baseline
from benchmarks.accuracy import CORPORA, PATENTS, Corpus, gold_of
from benchmarks.common import ROOT, data, graphner, show, timed
from graphner_spark import folders
from graphner_spark.cli.learning import read_lessons, with_vectors
from graphner_spark.cli.options import Learning
from graphner_spark.crf.consistency import typical_weights
from graphner_spark.evaluation.significance import compare, measures
from graphner_spark.model import storage
from graphner_spark.model.folds import one_by_one
from graphner_spark.model.tagger import Model
from graphner_spark.model.voting import fit_voter
from graphner_spark.progress import Progress
from graphner_spark.settings import read_settings
from graphner_spark.text import tokenise
from graphner_spark.voter.settings import VoterSettings
from graphner_spark.voter.stacking import majority

NAMES = ("CEMP", "GPRO", "CHEMDNER", "BC5CDR", "BC2GM")


def trained(name: str, corpus: Corpus, neural: bool, keep: Path) -> Model:
    folder = str(keep / f"{name}-{'neural' if neural else 'default'}")
    if not folders.exists(folder):
        options = Learning(method="voter", unlabelled=[str(keep / "vectors")], lexicon=list(map(str, corpus.lexicons)))
        settings = read_settings(ROOT / "conf/voter-neural.toml" if neural else None)
        trainer, counts = read_lessons(options, list(map(str, corpus.train)), None, settings, Progress())
        model = with_vectors(options, trainer, counts).train(
            partial(fit_voter, work=str(keep / "members"), run=one_by_one)
        )
        storage.save(folder, storage.model_files(model))
    return storage.open_model(storage.read_files(folder, storage.MODEL), name)


def table(name: str, corpus: Corpus, neural: bool, keep: Path) -> None:
    documents, gold = gold_of(corpus.test)

    def found(model: Model) -> pa.Table:
        mentions = model.tag(documents["text"])
        return mentions.set_column(0, "doc_id", documents["id"].take(mentions["doc_id"].cast(pa.int64())))

    def alone(name: str, base) -> pa.Table:
        return found(Model(base, consistency=typical_weights(getattr(VoterSettings().member(name), "margin", 4))))

    systems, members = {}, {}
    for kind in ("", " with the BiLSTM")[: 1 + neural]:
        model = trained(name, corpus, bool(kind), keep)
        voter = model.base
        members |= {member: alone(member, base) for member, base in voter.members.items() if member not in members}
        best = max(members, key=lambda member: gold.official(members[member]).score().f1)
        systems[f"Majority vote{kind}"] = found(Model(majority(voter.members, voter.lattice.labels, True))), best
        systems[f"Voter{kind}"] = found(replace(model, base=replace(voter, cascade=1))), best
        if kind:
            systems["The same, as a cascade"] = found(model), best

    def row(system: str, mentions: pa.Table, best: str | None = None) -> list[str]:
        counts = gold.by_document(mentions)
        scores = [*measures(counts.sum(axis=0)), gold.strict(mentions).score().f1]
        lead = best and compare(counts, gold.by_document(members[best]))["f1"]
        versus = f"{100 * lead['difference']:+.2f} on {best}, p = {lead['p']:.4f}" if lead else ""
        return [system, *(f"{100 * score:.2f}" for score in scores), versus]

    rows = [row(*item) for item in members.items()] + [row(system, *result) for system, result in systems.items()]
    show(name, ["System", "Precision", "Recall", "F", "Strict F", "Lead in F on the best member"], rows)


def speed(neural: bool, keep: Path) -> None:
    corpus = CORPORA["BC2GM"]
    abstracts = gold_of(data("pubmed/pubmed21n1298.xml.gz"))[0]["text"].to_pylist()
    models = {"Voter": (trained("BC2GM", corpus, False, keep), abstracts)}
    if neural:
        model, fewer = trained("BC2GM", corpus, True, keep), abstracts[::4]
        models["With the BiLSTM everywhere"] = replace(model, base=replace(model.base, cascade=1)), fewer
        models["With the BiLSTM, as a cascade"] = model, fewer
    # A short training leaves the peer as many features to look up as a long one.
    peer, few = baseline.train(gold_of(corpus.train[0])[0], 5), abstracts[::20]
    peers = len(tokenise(pa.array(few))) / timed(baseline.tag, peer, few, few)[0]
    rows = [["sklearn-crfsuite", f"{peers:,.0f}", "1"]]
    for name, (model, texts) in models.items():
        model.tag(texts[:100])
        with threadpool_limits(1):
            ours = len(tokenise(pa.array(texts))) / timed(model.tag, texts)[0]
        rows.append([name, f"{ours:,.0f}", f"{ours / peers:.1f}"])
    show("Tagging PubMed records from Python, on one core", ["Model", "Tokens/s", "Times the peer"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=NAMES)
    parser.add_argument("--neural", action="store_true")
    parser.add_argument("--speed", action="store_true", help="time the BC2GM voters in the place of the tables")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).resolve()
        if not (kept / "vectors").exists():
            graphner("embed", data("unlabelled"), "--out", kept / "vectors")
        if arguments.speed:
            speed(arguments.neural, kept)
        for corpus_name in () if arguments.speed else arguments.corpora:
            table(corpus_name, (CORPORA | PATENTS)[corpus_name], arguments.neural, kept)
