"""Settings of the graph and of propagation over it."""

from typing import Any, Literal

from pydantic import Field, model_validator

from graphner_spark.config import Section

MAX_TABLES = 32
_EXACT_PAIRS = 50_000_000  # up to here, comparing every pair is as quick as LSH


class GraphSettings(Section):
    vertices: Literal["uncertain", "all"] = "uncertain"
    certainty: float = Field(0.99, gt=0, le=1)
    max_vertices: int = Field(200_000, ge=0, le=20_000_000)
    representation: Literal["all", "lexical", "mi"] = "all"
    mi_threshold: float = Field(0.005, ge=0)
    k: int = Field(10, ge=0, le=100)
    search: Literal["auto", "lsh", "exact"] = "auto"
    minhash: Literal["weighted", "jaccard"] = "weighted"
    tables: int = Field(8, ge=1, le=MAX_TABLES)
    window: int = Field(10, ge=1, le=1000)
    refinements: int = Field(0, ge=0, le=10)
    block_vertices: int = Field(1_000_000, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _thorough_for_the_papers_graph(cls, given: Any) -> Any:
        """F hardly depends on recall, so the default search is light; whoever keeps every trigram wants the graph."""
        is_papers = isinstance(given, dict) and given.get("vertices") == "all"
        return {"tables": 16, "refinements": 1, "max_vertices": 3_000_000} | given if is_papers else given

    @property
    def uncertain_below(self) -> float:
        """An occurrence is in the graph if its top posterior is under this."""
        return self.certainty if self.vertices == "uncertain" else 2.0

    @property
    def sample_bytes(self) -> int:
        """How much text the unlabelled vertices are drawn from: about enough for `max_vertices`."""
        return self.max_vertices * self._bytes_a_vertex

    def expected_vertices(self, text_bytes: int) -> int:
        return text_bytes // self._bytes_a_vertex

    @property
    def _bytes_a_vertex(self) -> int:
        return 150 if self.vertices == "uncertain" else 8

    @property
    def shortlist(self) -> int:
        """Candidates kept for each vertex while refinement is still to come."""
        return 2 * self.k

    def is_exact(self, seekers: int, vertices: int) -> bool:
        return self.search == "exact" or (self.search == "auto" and seekers * vertices <= _EXACT_PAIRS)


class PropagationSettings(Section):
    alpha: float = Field(0.02, ge=0, le=1)
    mu: float = Field(1e-4, ge=0)
    nu: float = Field(1e-6, gt=0)
    sharpness: float = Field(6.0, gt=0, le=20)  # an edge's weight is its cosine to this power
    rounds: int = Field(2, ge=0)
    tolerance: float = Field(0.0, ge=0)

    @property
    def is_off(self) -> bool:
        return self.alpha == 1

    def moves_labelled(self, k: int) -> bool:
        """Whether neighbours can shift a labelled vertex by as much as 1%. If not, it needs no edges of its own."""
        return self.mu * k > 0.01
