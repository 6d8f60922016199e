"""What a feature extractor gives, and how its features are named."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from graphner_spark.compiled import Array
from graphner_spark.text import Tokens

REACH = 2  # a word's window features fire for tokens up to this far on either side
WINDOW = 2 * REACH + 1


def template(name: str) -> np.uint64:
    """The seed that sets one template's features apart from another's."""
    return np.uint64(int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little"))


@dataclass
class Features:
    """The features of a batch, as 64-bit hashes (0 is none) or, once looked up, as rows of a weight table.

    Nearly all depend on one word alone, so they are held once a word and not once a token.
    """

    window: list[Array] = field(default_factory=list)  # each [words]; weighted at every offset of the window
    own: list[tuple[Array, Array]] = field(default_factory=list)  # each values, offsets [words + 1]; at offset 0 only
    token: list[Array] = field(default_factory=list)  # each [tokens]
    dense: list[Array] = field(default_factory=list)  # each [words, dimensions] real values, at every offset

    def extend(self, other: "Features") -> None:
        for kind, values in vars(other).items():
            getattr(self, kind).extend(values)


Extractor = Callable[[Tokens, Features], None]


def extract(tokens: Tokens, extractors: Sequence[Extractor]) -> Features:
    features = Features()
    for extractor in extractors:
        extractor(tokens, features)
    return features
