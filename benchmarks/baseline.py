"""The peer: sklearn-crfsuite with the same features as ours, written the way its users write them."""

import re
from itertools import pairwise

import pyarrow as pa
import sklearn_crfsuite

from graphner_spark.crf.examples import examples_of
from graphner_spark.crf.labels import Labels

TOKEN, SENTENCE = re.compile(r"[^\W_]+|\S"), re.compile(r"\n|(?<=[.?!])\s+(?=[A-Z])")
GREEK = set("alpha beta gamma delta epsilon zeta eta theta kappa lambda mu sigma tau omega α β γ δ ε κ".split())
ROMAN = set("i ii iii iv v vi vii viii ix x xi xii".split())
Span = tuple[int, int]


def word_features(word: str) -> dict[str, object]:
    lower, shape = word.lower(), re.sub(r"\d", "0", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", word)))
    return {
        "lower": lower,
        "lemma": re.sub(r"(?<=...)[eiy]*(s|ed|ing)?$", "", lower),
        "shape": shape,
        "brief": re.sub(r"(.)\1+", r"\1", shape),
        "digits": re.sub(r"\d+", "0", lower),
        "prefix": lower[:3],
        "suffix": lower[-3:],
        "class": f"{lower in GREEK:d}{lower in ROMAN:d}{'0' in shape:d}{'A' in shape[1:]:d}",
    }


def sentence_features(text: str, spans: list[Span]) -> list[list[str]]:
    words = [text[start:end] for start, end in spans]
    padded, items = [word_features(word) for word in ["", "", *words, "", ""]], []
    for i, (word, (start, end)) in enumerate(zip(words, spans, strict=True)):
        before, here, after = padded[i + 1 : i + 4]
        lower = word.lower()
        item = [f"{place}{name}={value}" for place in range(5) for name, value in padded[i + place].items()]
        item += [f"cased={word}", f"length={min(len(word), 16)}"]
        item += [f"p={lower[:n]}" for n in range(1, min(len(word), 4) + 1)]
        item += [f"s={lower[-n:]}" for n in range(1, min(len(word), 5) + 1)]
        item += [f"g={lower[at : at + n]}" for n in (2, 3, 4) for at in range(len(word) - n + 1)]
        item += [f"b={before['lower']} {lower}", f"a={lower} {after['lower']}"]
        item += [f"shapes={before['brief']} {here['brief']} {after['brief']}"]
        item += [f"spaces={here['brief']} {text[start - 1 : start] in ' '} {text[end : end + 1] in ' '}"]
        items.append(item)
    return items


def train(documents: pa.Table, iterations: int) -> sklearn_crfsuite.CRF:
    """On our tokens and labels, which cost it nothing."""
    examples, labels, texts = examples_of(documents, ("Gene",)), Labels(("Gene",)), documents["text"].to_pylist()
    tokens = examples.tokens
    names = [labels.names[label] for label in labels.encode(examples.spans, len(tokens))]
    spans, runs = list(zip(tokens.start.tolist(), tokens.end.tolist(), strict=True)), list(pairwise(tokens.sentences))
    rows = tokens.document_of(tokens.sentences[:-1])
    features = (sentence_features(texts[row], spans[first:stop]) for row, (first, stop) in zip(rows, runs, strict=True))
    crf = sklearn_crfsuite.CRF(algorithm="lbfgs", c2=0.5, max_iterations=iterations, all_possible_transitions=True)
    return crf.fit(features, (names[first:stop] for first, stop in runs))


def tag(crf: sklearn_crfsuite.CRF, ids: list[str], texts: list[str]) -> pa.Table:
    """Strings in, scored mentions out. It works out marginals only for the tokens of a mention."""
    found = []
    for id, text in zip(ids, texts, strict=True):
        for begin, finish in pairwise([0, *(cut.end() for cut in SENTENCE.finditer(text)), len(text)]):
            spans = [token.span() for token in TOKEN.finditer(text, begin, finish)]
            path, first = crf.predict_single(sentence_features(text, spans)), 0
            for i, label in enumerate(path):
                first = i if label[0] in "BS" else first
                name = text[spans[first][0] : spans[i][1]]
                if label[0] in "ES" and name.count("(") == name.count(")") and name.count("[") == name.count("]"):
                    score = min(crf.tagger_.marginal(path[j], j) for j in range(first, i + 1))
                    found.append(
                        {"doc_id": id, "start": spans[first][0], "end": spans[i][1], "type": "Gene", "score": score}
                    )
    return pa.Table.from_pylist(found)
