"""The BiLSTM in PyTorch. It gives lattice scores; the CRF's loss and gradient come from the one lattice."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphner_spark.compiled import Array, offsets_of
from graphner_spark.crf.costs import FULL, costs_of
from graphner_spark.crf.features import Extractor, extract
from graphner_spark.crf.features.banner import BRIEF_SHAPE, word_features
from graphner_spark.crf.lattice import Lattice, Trellis
from graphner_spark.hashing import Index, number
from graphner_spark.text import Tokens
from graphner_spark.text.words import BOUNDARY
from graphner_spark.voter.members.base import Lesson

if TYPE_CHECKING:
    from graphner_spark.voter.members.bilstm import BiLstm

_WORD, _CHARACTER, _FILTERS, _MARK = 50, 24, 64, 24  # widths of the input's parts
_SPELLING = 16  # characters read of a word: its start and its end
_CHARACTERS, _MARKS = 256, 8192  # rows of the hashed tables
_TRAINING_TOKENS, _TAGGING_TOKENS = 768, 4096  # to a batch
_WORD_DROPOUT = 0.1


class _Text(NamedTuple):
    """A batch of text as the network reads it."""

    tokens: Tokens
    row: Array  # [words] in the table of known words; 0 for any other
    spelling: Array  # [words, _SPELLING + 2]
    vectors: Array  # [words, dimensions]
    marks: Array  # [tokens, marks] rows for its shape, the space before it, and what the lexicons say

    @classmethod
    def of(cls, tokens: Tokens, extractors: Sequence[Extractor], known: Index) -> "_Text":
        words, features = tokens.words, extract(tokens, extractors)
        size, place = np.diff(words.offsets)[:, None], np.arange(_SPELLING)
        at = words.offsets[:-1, None] + np.where(place < _SPELLING // 2, place, place + np.maximum(size - _SPELLING, 0))
        spelling = np.where(
            place < size, np.append(words.characters, 0).take(at, mode="clip") % (_CHARACTERS - 1) + 1, 0
        )
        by_word = [word_features(words)[BRIEF_SHAPE], *features.window]
        marks = np.column_stack([tokens.gap, *(column[tokens.word] for column in by_word), *features.token]) % _MARKS
        vectors = np.hstack([np.empty((len(words), 0), np.float32), *features.dense])
        row = known.rows(words.lower).astype(np.int64)
        return cls(tokens, row, np.pad(spelling, ((0, 0), (1, 1))).astype(np.int64), vectors, marks.astype(np.int32))

    def batches(self, size: int, random: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        """Tokens [sentences, length] and which of them are real. Padding depends on a sentence's length alone."""
        bounds = self.tokens.sentences
        lengths = np.diff(bounds)
        padded = lengths + -lengths % np.where(lengths < 48, 4, 16)
        groups = []
        for length in np.unique(padded):
            alike = np.flatnonzero(padded == length)
            alike = alike if random is None else random.permutation(alike)
            groups += np.array_split(alike, min(len(alike), -(-len(alike) * length // size)))
        for group in range(len(groups)) if random is None else random.permutation(len(groups)):
            place, chosen = np.arange(padded[groups[group][0]]), groups[group][:, None]
            yield bounds[chosen] + np.minimum(place, lengths[chosen] - 1), place < lengths[chosen]


class Network(nn.Module):
    def __init__(
        self, keys: Array, dimensions: int, hidden: int, layers: int, labels: int, edges: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.keys, self.known = keys, Index(keys)
        self.words, self.marks = nn.Embedding(len(keys) + 1, _WORD), nn.EmbeddingBag(_MARKS, _MARK, mode="sum")
        self.characters, self.filters = nn.Embedding(_CHARACTERS, _CHARACTER), nn.Linear(3 * _CHARACTER, _FILTERS)
        width = _WORD + _FILTERS + dimensions + _MARK
        self.lstm = nn.LSTM(width, hidden, layers, bidirectional=True, dropout=dropout * (layers > 1))
        self.dropout, self.out, self.transitions = (
            dropout,
            nn.Linear(2 * hidden, labels),
            nn.Parameter(torch.zeros(edges)),
        )
        for table in (self.words, self.marks):
            nn.init.normal_(table.weight, std=0.05)
        self.to("cuda" if torch.cuda.is_available() else "cpu")

    @classmethod
    def of(cls, weights: dict[str, Array], dropout: float = 0) -> "Network":
        dimensions = weights["lstm.weight_ih_l0"].shape[1] - _WORD - _FILTERS - _MARK
        (labels, width), layers = (
            weights["out.weight"].shape,
            sum(name.startswith("lstm.bias_hh") for name in weights) // 2,
        )
        network = cls(weights["keys"], dimensions, width // 2, layers, labels, len(weights["transitions"]), dropout)
        network.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items() if name != "keys"})
        return network.eval()

    def weights(self) -> dict[str, Array]:
        return {"keys": self.keys} | {name: values.cpu().numpy() for name, values in self.state_dict().items()}

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.transitions.device)

    def _dropped(self, values: Tensor) -> Tensor:
        """Dropout by one mask for a whole sentence (Gal and Ghahramani, 2016), which also saves drawing most of it."""
        return values * nn.functional.dropout(torch.ones_like(values[:1]), self.dropout, self.training)

    def forward(self, text: _Text, token: Array, real: Array) -> Tensor:
        """[real tokens, labels]. Each distinct word is encoded once."""
        words, word = np.unique(np.where(real, text.tokens.word[token], BOUNDARY).T, return_inverse=True)
        trigrams = self.characters(self._tensor(text.spelling[words])).unfold(1, 3, 1).flatten(2)
        row = self._tensor(text.row[words])
        if self.training:
            row = row * (torch.rand(len(row), device=row.device) > _WORD_DROPOUT)
        encoded = torch.cat(
            [self.words(row), self.filters(trigrams).max(dim=1).values.tanh(), self._tensor(text.vectors[words])], 1
        )
        marks = self.marks(self._tensor((text.marks[token.T] * real.T[..., None]).reshape(token.size, -1)))
        inputs = torch.cat([nn.functional.embedding(self._tensor(word.ravel()), encoded), marks], 1).view(
            *token.T.shape, -1
        )
        with torch.autocast("cpu", enabled=self.training and _has_bfloat16()):
            states, _ = self.lstm(self._dropped(inputs))
        return self.out(self._dropped(states.float())).transpose(0, 1)[self._tensor(real)]

    def scores(self, tokens: Tokens, extractors: Sequence[Extractor]) -> Array:
        text, out = _Text.of(tokens, extractors, self.known), np.empty((len(tokens), self.out.out_features), np.float32)
        with torch.inference_mode():
            for token, real in text.batches(_TAGGING_TOKENS):
                out[token[real]] = self(text, token, real).cpu().numpy()
        return out


def _has_bfloat16() -> bool:
    """Whether this processor multiplies half-width numbers itself, which halves the time of training."""
    return torch.cpu._is_avx512_bf16_supported()


def fit_network(settings: "BiLstm", lesson: Lesson, start: dict[str, Array] | None) -> dict[str, Array]:
    """From `start`, a fifth of the epochs is enough to take in the added examples."""
    torch.manual_seed(lesson.seed)
    examples, lattice, random = lesson.examples, Lattice(lesson.labels), np.random.default_rng(lesson.seed)
    tokens, rate = examples.tokens, settings.rate
    epochs = min(settings.epochs, -(-settings.max_tokens // len(tokens)))
    word, first = number(tokens.words.lower)
    keys = (
        start["keys"] if start else tokens.words.lower[first][np.bincount(word[tokens.word], minlength=len(first)) > 1]
    )
    text = _Text.of(tokens, lesson.knowledge, Index(keys))
    if start:
        network, epochs, rate = Network.of(start, settings.dropout), -(-epochs // 5), rate / 2
    else:
        sizes = text.vectors.shape[1], settings.hidden, settings.layers, len(lattice.labels), lattice.size
        network = Network(keys, *sizes, settings.dropout)
    gold = lattice.labels.encode(examples.spans, len(tokens))
    costs = costs_of(examples, lattice.labels, gold)
    optimiser = torch.optim.AdamW(network.train().parameters(), rate, (0.9, 0.98), weight_decay=0.02, fused=True)
    steps = epochs * sum(1 for _ in text.batches(_TRAINING_TOKENS))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(20 * (step + 1) / steps, 1 - step / steps))
    for _ in range(epochs):
        for token, real in text.batches(_TRAINING_TOKENS, random):
            scores, path, sentences = network(text, token, real), gold[token[real]], offsets_of(real.sum(axis=1))
            with_costs = scores.detach().cpu().numpy() + costs[token[real]] * np.float32(settings.margin / FULL)
            trellis = Trellis(lattice, with_costs, network.transitions.detach().cpu().numpy(), sentences)
            residual, surplus = trellis.gradient(path, lattice.path_counts(path, sentences))
            optimiser.zero_grad()
            scores.backward(network._tensor(residual / _TRAINING_TOKENS))
            network.transitions.grad = network._tensor((surplus / _TRAINING_TOKENS).astype(np.float32))
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
        lesson.advance()
    return network.weights()
