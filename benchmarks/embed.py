"""`embed` beside gensim's word2vec, on the same text and two cores: python -m benchmarks.embed"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from gensim.models import Word2Vec

from benchmarks.accuracy import CORPORA, ONE_FIT, no_graph_f
from benchmarks.common import config, data, graphner, process, show, timed
from graphner_spark.cli.demo import EXAMPLES
from graphner_spark.formats import InputSettings, discover, read
from graphner_spark.text import tokenise


def tokenised(path: Path) -> None:
    """A sentence to a line, for gensim's quickest reader. This is not counted in its time."""
    with path.open("w") as file:
        for batch in read(discover([str(data("unlabelled"))], InputSettings()).sources, InputSettings()):
            tokens = tokenise(batch["text"])
            words = tokens.text(np.arange(len(tokens)), np.arange(len(tokens)) + 1)
            words = pc.if_else((tokens.words.identity == tokens.words.lower)[tokens.word], pc.utf8_lower(words), words)
            lines = pc.binary_join(pa.LargeListArray.from_arrays(tokens.sentences, words), " ")
            file.writelines(f"{line}\n" for line in lines.to_pylist())


def main(scratch: Path) -> None:
    process("graphner", "embed", EXAMPLES, "--out", scratch / "ours")  # compiles
    ours, _ = process("graphner", "embed", data("unlabelled"), "--out", scratch / "ours", "--master", "local[2]")
    tokenised(scratch / "text")
    theirs, peer = timed(lambda: Word2Vec(corpus_file=str(scratch / "text"), vector_size=100, min_count=3, workers=2))
    peer.wv.save_word2vec_format(str(scratch / "theirs.bin"), binary=True)
    corpora, rows = ["BC2GM", "BC5CDR", "BioRED"], []
    for name, seconds, option in (
        ("`graphner embed`, with Spark's start, reading and clustering", ours, ["--unlabelled", scratch / "ours"]),
        ("gensim, CBOW, 5 epochs, on text already tokenised", theirs, ["--vectors", scratch / "theirs.bin"]),
    ):
        results = []
        for corpus in map(CORPORA.get, corpora):
            graphner("train", *corpus.train, "--model", scratch / "model", *option, *config(scratch, ONE_FIT))
            results.append(f"{no_graph_f(scratch / 'model', corpus):.2f}")
        rows.append([name, f"{seconds:.1f}", f"{seconds / ours:.1f}", *results])
    show("Word vectors from 30 M words", ["", "Seconds", "Times ours", *(f"F, {name}" for name in corpora)], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
