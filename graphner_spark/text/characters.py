"""What the tokeniser and the features need to know of each code point."""

import unicodedata

import numpy as np

from graphner_spark.compiled import Array

SPACE, BREAK, SYMBOL, MARK, DIGIT, LOWER, UPPER = range(7)
# Planes 0 and 1. Later planes hold ideographs, tags and private use, and share the last entry: a symbol.
TABLE_SIZE = 0x20000

_CATEGORIES = {
    **dict.fromkeys(["Zs", "Cc", "Cf"], SPACE),
    **dict.fromkeys(["Mn", "Mc", "Me"], MARK),
    **dict.fromkeys(["Ll", "Lm", "Lo"], LOWER),
    **dict.fromkeys(["Lu", "Lt"], UPPER),
    "Nd": DIGIT,
}
# Typographers' variants read as the plain character, so a model trained on ASCII knows them.
_LOOKALIKES = {"-": "‐‑‒–—−", "'": "‘’′ʼ", '"': "“”″", "μ": "µ", "β": "ß", "δ": "∆"}


def _tables() -> tuple[Array, Array]:
    points = np.arange(TABLE_SIZE, dtype=np.uint32)
    categories = map(unicodedata.category, map(chr, range(TABLE_SIZE)))
    kinds = np.array([_CATEGORIES.get(category, SYMBOL) for category in categories], np.uint8)
    kinds[[ord(character) for character in "\n\r\v\f\x85\u2028\u2029"]] = BREAK
    capitals = np.flatnonzero(kinds == UPPER)
    points[capitals] = [ord(chr(capital).lower()[0]) for capital in capitals]
    for plain, variants in _LOOKALIKES.items():
        points[[ord(variant) for variant in variants]] = ord(plain)
    return kinds, points


KINDS, FOLDED = _tables()
