import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from graphner_spark.cli.options import Common, with_options

EXAMPLES = Path(__file__).parent.parent / "examples"


@with_options
def demo(
    options: Common,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Keep the model and the outputs here.")] = None,
) -> None:
    """Train, graph, tag and score a small example. The corpus is model-labelled."""
    import pyarrow.parquet as pq

    from graphner_spark.cli import app
    from graphner_spark.cli.console import ConsoleProgress

    print("The example corpus is invented and model-labelled. A first run also compiles, which takes about a minute.")
    train, test = str(EXAMPLES / "train.pubtator"), str(EXAMPLES / "test.pubtator")
    with ExitStack() as stack:
        folder = out or stack.enter_context(tempfile.TemporaryDirectory(prefix="graphner-demo-"))
        stack.enter_context(options.session(options.settings(), ConsoleProgress()))
        for command in (
            ["train", train, "--model", f"{folder}/model"],
            ["graph", test, "--model", f"{folder}/model", "--out", f"{folder}/graph", "--rebuild"],
            ["tag", test, "--model", f"{folder}/model", "--out", f"{folder}/tagged", "--rebuild"],
            ["evaluate", test, f"{folder}/tagged"],
        ):
            print(f"\n$ graphner {shlex.join(command)}", flush=True)
            app([*command, *(["--config", options.config] if options.config else [])], standalone_mode=False)
        print("\nThe first mentions:")
        for row in pq.read_table(f"{folder}/tagged/mentions").slice(0, 8).to_pylist():
            print("  {doc_id} {start:4} {end:4}  {type:9} {score:.2f}  {text}".format(**row))
