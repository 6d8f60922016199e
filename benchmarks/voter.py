"""Each member, the majority vote and the voter: python -m benchmarks.voter [--neural] [--keep DIR] [CORPUS...]

All use word vectors from the unlabelled text and the corpus's lexicons, and none the graph. Members are kept in DIR,
so an interrupted run goes on, and several may share it.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from benchmarks.accuracy import CORPORA, PATENTS, Corpus, gold_of
from benchmarks.common import ROOT, data, graphner, show
from graphner_spark import folders
from graphner_spark.cli.learning import read_lessons, with_vectors
from graphner_spark.cli.options import Learning
from graphner_spark.evaluation.significance import compare, measures
from graphner_spark.model import storage
from graphner_spark.model.folds import one_by_one
from graphner_spark.model.tagger import Model
from graphner_spark.model.voting import fit_voter
from graphner_spark.progress import Progress
from graphner_spark.settings import read_settings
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

    def alone(base) -> pa.Table:
        return found(Model(base))

    systems, members = {}, {}
    for kind in ("", " with the BiLSTM")[: 1 + neural]:
        model = trained(name, corpus, bool(kind), keep)
        voter = model.base
        members |= {member: alone(base) for member, base in voter.members.items() if member not in members}
        best = max(members, key=lambda member: gold.official(members[member]).score().f1)
        systems[f"Majority vote{kind}"] = alone(majority(voter.members, voter.lattice.labels)), best
        systems[f"Voter{kind}"] = alone(replace(voter, cascade=1)), best
        if kind:
            systems["The same, as a cascade"] = alone(voter), best
        systems["and the document-level pass" + " " * len(kind)] = found(model), best

    def row(system: str, mentions: pa.Table, best: str | None = None) -> list[str]:
        counts = gold.by_document(mentions)
        scores = [*measures(counts.sum(axis=0)), gold.strict(mentions).score().f1]
        lead = best and compare(counts, gold.by_document(members[best]))["f1"]
        versus = f"{100 * lead['difference']:+.2f} on {best}, p = {lead['p']:.4f}" if lead else ""
        return [system.strip(), *(f"{100 * score:.2f}" for score in scores), versus]

    rows = [row(*item) for item in members.items()] + [row(system, *result) for system, result in systems.items()]
    show(name, ["System", "Precision", "Recall", "F", "Strict F", "Lead in F on the best member"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=NAMES)
    parser.add_argument("--neural", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)).resolve()
        if not (kept / "vectors").exists():
            graphner("embed", data("unlabelled"), "--out", kept / "vectors")
        for corpus_name in arguments.corpora:
            table(corpus_name, (CORPORA | PATENTS)[corpus_name], arguments.neural, kept)
