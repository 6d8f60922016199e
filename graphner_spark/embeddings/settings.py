"""Settings of word vectors and clusters."""

from pydantic import Field

from graphner_spark.config import Section


class EmbeddingSettings(Section):
    dimensions: int = Field(100, ge=1, le=1000)
    max_words: int = Field(200_000, ge=1, le=2_000_000)
    min_count: int = Field(3, ge=1)
    contexts: int = Field(5000, ge=1, le=50_000)
    clusters: tuple[int, ...] = Field((50, 250, 1000), min_length=1)
