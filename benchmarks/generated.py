"""PubMed-like files beyond the real text. New words and trigrams keep coming, about as they do in real text.

A generated passage is a real one with some words replaced: by words of the same shape, ending and frequency, or by new
ones spelt like them. Its length and most of its grammar are real. `python -m benchmarks.generated` shows the growth.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from benchmarks.common import data, show
from graphner_spark.compiled import lists_of, offsets_of, one_array, ranges
from graphner_spark.formats import InputSettings, read_corpus
from graphner_spark.graph.trigrams import vertices_at
from graphner_spark.text import tokenise

COMMON = 150  # words that are never replaced
REPLACED, COINED = 0.3, 0.1  # the share of other words that are; and of rare ones, that become new words


@cache
def real() -> pa.Array:
    """All the real unlabelled text."""
    return one_array(read_corpus([str(data("pubmed")), str(data("unlabelled"))], InputSettings()).documents["text"])


class Generator:
    def __init__(self) -> None:
        texts = real()
        # Articles are cut into abstracts' lengths, so that a file has about as many records as one of NLM's.
        lines = pc.split_pattern(texts, "\n").flatten()
        self.texts = lines.filter(pc.greater(pc.utf8_length(lines), 0))
        split = pc.split_pattern(self.texts, " ")
        words = split.flatten().dictionary_encode()
        self.offsets, self.word, self.spelling = split.offsets.to_numpy(), words.indices.to_numpy(), words.dictionary
        counts = np.bincount(self.word)
        self.is_common, self.is_rare = counts >= np.sort(counts)[-COMMON], counts <= 2
        # Words are alike if they share their shape, their ending and the order of their frequency.
        shape = pc.replace_substring_regex(pc.replace_substring_regex(self.spelling, r"\p{Ll}+", "a"), r"\p{Lu}+", "A")
        shape = pc.replace_substring_regex(shape, r"\d+", "0").dictionary_encode().indices.to_numpy().astype(np.int64)
        ending = pc.utf8_slice_codeunits(self.spelling, -2).dictionary_encode().indices.to_numpy()
        kind = np.unique((shape << 32) + (ending << 4) + np.log10(counts).astype(int), return_inverse=True)[1]
        self.kind, self.by_kind, self.bounds = kind, np.argsort(kind, kind="stable"), offsets_of(np.bincount(kind))

    def passages(self, seed: int, count: int) -> pa.Array:
        random = np.random.default_rng(seed)
        chosen = random.integers(len(self.texts), size=count)
        word = self.word[ranges(self.offsets[chosen], self.offsets[chosen + 1])]
        swapped = ~self.is_common[word] & (random.random(len(word)) < REPLACED)
        kind = self.kind[word[swapped]]
        word[swapped] = self.by_kind[random.integers(self.bounds[kind], self.bounds[kind + 1])]
        words = self.spelling.take(word)
        coined = self.is_rare[word] & (random.random(len(word)) < COINED)
        starts = pc.utf8_slice_codeunits(
            self.spelling.take(random.integers(len(self.spelling), size=coined.sum())), 0, 3
        )
        new = pc.binary_join_element_wise(starts, pc.utf8_slice_codeunits(words.filter(coined), 3), "")
        words = pc.replace_with_mask(words, pa.array(coined), new)
        return pc.binary_join(lists_of(words, offsets_of(np.diff(self.offsets)[chosen])), " ")

    def abstracts(self, seed: int, count: int) -> list[tuple[str, str]]:
        """Titles and abstracts, of some 250 tokens together."""
        each = round(180 / 1.25 / np.diff(self.offsets).mean())
        parts = self.passages(seed, count * each).to_pylist()
        return [
            (parts[i][:80], " ".join([parts[i][80:], *parts[i + 1 : i + each]])) for i in range(0, len(parts), each)
        ]


def write_pubmed(path: Path, records: list[tuple[int, str, str]], deleted: list[int] | None = None) -> None:
    """With only the fields that are tagged: NLM's files also hold several times as much markup."""
    article = (
        '<PubmedArticle><MedlineCitation><PMID Version="1">{}</PMID><Article><ArticleTitle>{}</ArticleTitle>'
        "<Abstract><AbstractText>{}</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>\n"
    )
    body = "".join(article.format(pmid, escape(title), escape(abstract)) for pmid, title, abstract in records)
    body += "".join(f'<DeleteCitation><PMID Version="1">{pmid}</PMID></DeleteCitation>' for pmid in deleted or [])
    legal = re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", body)
    path.write_bytes(igzip.compress(f"<PubmedArticleSet>\n{legal}</PubmedArticleSet>".encode(), 1))


def growth(batches: Iterator[pa.Array], marks: list[int]) -> Iterator[list[str]]:
    """Distinct words and trigrams as the text grows, counted in a sixty-fourth of the hashes."""
    words, trigrams, total, last = [], [], 0, None
    for texts in batches:
        tokens = tokenise(texts)
        for held, hashes in ((words, tokens.words.lower), (trigrams, vertices_at(tokens, np.arange(len(tokens))))):
            held.append(np.unique(hashes[hashes % 64 == 0]))
        total += len(tokens)
        if total >= marks[0]:
            now = np.array([total, *(64 * len(np.unique(np.concatenate(held))) for held in (words, trigrams))])
            powers = [""] * 2 if last is None else [f"{p:.2f}" for p in np.log(now / last)[1:] / np.log(now / last)[0]]
            yield [f"{now[0] / 1e6:.0f} M", f"{now[1]:,}", powers[0], f"{now[2]:,}", powers[1]]
            last, marks = now, marks[1:]
            if not marks:
                return


if __name__ == "__main__":
    generator = Generator()
    shuffled = generator.texts.take(np.random.default_rng(0).permutation(len(generator.texts)))

    def batches() -> Iterator[pa.Array]:
        yield from (shuffled[at : at + 20_000] for at in range(0, len(shuffled), 20_000))
        yield from (generator.passages(seed, 100_000) for seed in range(1000))

    headings = ["Tokens", "Words", "Growth, as a power", "Trigrams", "Growth, as a power"]
    show(
        "All the real text, then generated text",
        headings,
        growth(batches(), [5e6, 15e6, 45e6, 150e6, 500e6]),
    )
