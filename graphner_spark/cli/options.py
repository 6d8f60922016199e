"""Options that several commands share."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from graphner_spark.errors import InputError

if TYPE_CHECKING:
    from graphner_spark.progress import Progress
    from graphner_spark.settings import Settings
    from graphner_spark.spark.jobs.base import Job
    from graphner_spark.updates.engine import Engine, Predictions

InputPaths = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs.")]
LabelledPaths = Annotated[list[str], typer.Argument(metavar="LABELLED...", help="Annotated files, folders or globs.")]
OutsideTaggers = Annotated[
    list[str] | None, typer.Option(metavar="NAME=PATH", help="An outside tagger's predictions, as a voter's member.")
]
ModelFolder = Annotated[str, typer.Option("--model", metavar="DIR", help="A model made by `graphner train`.")]
LabelledVertices = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Annotated text for the graph, in the place of the model's own."),
]
NewModel = Annotated[str, typer.Option("--model", metavar="DIR", help="A new or empty folder, or a model to replace.")]
DevPaths = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Documents to choose settings on, never trained on.")
]
KeepGraph = Annotated[bool | None, typer.Option(help="Keep what the graph step needs; on by default.")]
OutFolder = Annotated[str, typer.Option("--out", metavar="DIR", help="A new or empty folder, or an earlier output.")]
Rebuild = Annotated[
    bool, typer.Option("--rebuild", help="Make the whole result again, whatever model or settings made the old one.")
]
FORMATS_HELP = "pubtator, bioc-xml, brat, conll, jsonl, tsv or another format. May be repeated."


@dataclass(frozen=True)
class Common:
    """The options of every command."""

    config: Annotated[str | None, typer.Option(metavar="FILE.toml", help="Settings; see conf/default.toml.")] = None
    master: Annotated[str | None, typer.Option(metavar="URL", help="Spark's master; all local cores by default.")] = (
        None
    )
    verbose: Annotated[bool, typer.Option("--verbose", help="Show Spark's own log.")] = False

    def settings(self) -> Settings:
        from graphner_spark.settings import read_settings, with_values

        return with_values(read_settings(self.config), self._given())

    def _given(self) -> dict[str, object]:
        """The settings that these options stand for."""
        return {}

    def session(self, settings: Settings, progress: Progress) -> AbstractContextManager[Any]:
        from graphner_spark.spark.session import spark_session

        return spark_session(self.master, settings.spark, progress, verbose=self.verbose)

    @contextmanager
    def job(
        self, settings: Settings, progress: Progress, outside: Mapping[str, Predictions] | None = None
    ) -> Iterator[Job]:
        from graphner_spark.spark.jobs.base import Job

        with self.session(settings, progress) as spark:
            yield Job(settings, progress, spark, outside=outside or {})

    def engine(
        self, settings: Settings, *, needs_spark: bool, outside: Mapping[str, Predictions] | None = None
    ) -> AbstractContextManager[Engine]:
        from graphner_spark.cli.console import ConsoleProgress
        from graphner_spark.updates.engine import Engine

        if needs_spark or self.asks_for_spark(settings):
            return self.job(settings, ConsoleProgress(), outside)
        return nullcontext(Engine(settings, ConsoleProgress()))

    def asks_for_spark(self, settings: Settings) -> bool:
        """By naming a master, by spark-submit, or by having started it."""
        running = "pyspark" in sys.modules and sys.modules["pyspark"].SparkContext._active_spark_context
        return bool(self.master or "spark.master" in settings.spark or "PYSPARK_GATEWAY_PORT" in os.environ or running)

    @contextmanager
    def file_systems(self) -> Iterator[None]:
        """In this block, the first path that needs Hadoop starts Spark, which then lasts as long as the block."""
        from graphner_spark.cli.console import ConsoleProgress
        from graphner_spark.formats import files

        def mount(root: str) -> Any:
            from graphner_spark.spark.hadoop import mount_on_driver

            return mount_on_driver(stack.enter_context(self.session(self.settings(), ConsoleProgress())), root)

        with ExitStack() as stack:
            stack.callback(files.mount_with, files.mount_with(mount))
            yield


@dataclass(frozen=True)
class Reading(Common):
    """The options of every command that reads documents."""

    format: Annotated[str | None, typer.Option(metavar="NAME", help="The input's format, if not as recognised.")] = None
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of text files, if not UTF-8.")] = (
        None
    )
    id_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of ids, if not id.")] = None
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of texts, if not text.")] = None

    def _given(self) -> dict[str, object]:
        return {f"input.{name}": getattr(self, name) for name in ("format", "encoding", "id_column", "text_column")}


@dataclass(frozen=True)
class Labelled(Reading):
    """The options of every command that reads annotations."""

    types: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Keep only these entity types.")] = None
    rename_type: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a type; repeat it to merge several.")
    ] = None

    def _given(self) -> dict[str, object]:
        renames = [rename.partition("=") for rename in self.rename_type or []]
        if any(not old or not new for old, _, new in renames):
            raise InputError("--rename-type takes OLD=NEW, as in GeneOrGeneProduct=Gene")
        types = [name.strip() for names in self.types or [] for name in names.split(",")]
        return super()._given() | {
            "input.types": types or None,
            "input.rename_types": {old: new for old, _, new in renames} or None,
        }


@dataclass(frozen=True)
class Learning(Labelled):
    """The options of `train`, `distil` and `tune`."""

    method: Annotated[str, typer.Option(metavar="NAME", help="crf, voter, or one of its members, as in bilstm.")] = (
        "crf"
    )
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Text to learn word vectors from, and for `distil` to label."),
    ] = None
    vectors: Annotated[
        str | None, typer.Option(metavar="PATH", help="Word vectors from `embed`, word2vec or GloVe.")
    ] = None
    lexicon: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Names, one to a line, or a table of HGNC, ChEBI or MeSH.")
    ] = None
    outside: OutsideTaggers = None


def named_paths(given: list[str] | None) -> dict[str, str]:
    pairs = {name: path for name, _, path in (item.partition("=") for item in given or [])}
    if len(pairs) < len(given or []) or not all(name.isidentifier() and path for name, path in pairs.items()):
        raise InputError("--outside takes NAME=PATH, with a different word for each tagger's name")
    return pairs


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, one of the classes above, into that class's options."""
    group, *own = inspect.signature(command, eval_str=True).parameters.values()
    hints, keyword = get_type_hints(group.annotation, include_extras=True), inspect.Parameter.KEYWORD_ONLY
    shared = [
        inspect.Parameter(f.name, keyword, default=f.default, annotation=hints[f.name])
        for f in fields(group.annotation)
    ]

    def run(**given: object) -> None:
        options = group.annotation(**{option.name: given.pop(option.name) for option in shared})
        with options.file_systems():
            command(options, **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return run
