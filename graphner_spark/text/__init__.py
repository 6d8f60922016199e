"""Tokens, sentences and offsets."""

from graphner_spark.text.tokens import Tokens, tokenise

__all__ = ["Tokens", "tokenise"]
