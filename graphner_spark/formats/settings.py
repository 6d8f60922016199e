"""How input files are read."""

import codecs

from pydantic import Field, field_validator

from graphner_spark.config import Section
from graphner_spark.errors import InputError


class InputSettings(Section):
    format: str | None = Field(default=None, description="The format of every file; by default each is recognised.")
    encoding: str = Field(default="utf-8", description="The encoding of text files. XML states its own.")
    id_column: str = Field(default="id", min_length=1, description="The column of ids in JSON Lines, Parquet and CSV.")
    text_column: str = Field(
        default="text", min_length=1, description="The column of texts in JSON Lines, Parquet and CSV."
    )
    types: tuple[str, ...] = Field(default=(), description="Keep only mentions of these types, by old or new name.")
    rename_types: dict[str, str] = Field(
        default={}, description="Old name to new; one new name for several merges them."
    )
    other_languages: bool = Field(
        default=False, description="Also read PubMed's abstracts in languages other than English."
    )
    max_rejected_share: float = Field(
        default=0.05, ge=0, le=1, description="A file with more broken records fails the run."
    )
    max_record_mb: int = Field(default=64, ge=1, le=512, description="The largest record, markup included.")
    split_mb: int = Field(default=64, ge=1, description="Larger Parquet and JSON Lines files are shared among tasks.")

    @field_validator("encoding")
    @classmethod
    def _canonical(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding; try utf-8, utf-16, cp1252 or latin-1") from None
        return codecs.lookup(encoding).name.removesuffix("-sig")

    def in_any_format(self) -> "InputSettings":
        """For a command's other files, such as predictions: `format` speaks only of its main input."""
        return self.model_copy(update={"format": None})

    def check_size(self, size: int, path: str, place: str) -> None:
        """Refuse a record of `size` bytes before it fills the memory."""
        if size > self.max_record_mb << 20:
            raise InputError(f"{path}, {place}: a record is larger than {self.max_record_mb} MB (max_record_mb)")
