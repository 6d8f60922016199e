import json
import sys
from typing import Annotated

import typer

from graphner_spark.cli.options import Labelled, with_options


@with_options
def evaluate(
    options: Labelled,
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="An annotated file, folder or glob.")],
    predicted: Annotated[str, typer.Argument(metavar="PREDICTED", help="An output of `tag`, or annotated files.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score predicted mentions: strictly, by type, and with the gold's alternative spans if it has any."""
    from graphner_spark.cli.console import print_scores
    from graphner_spark.evaluation.inputs import read_gold, read_system
    from graphner_spark.evaluation.scores import Gold

    settings = options.settings().input
    corpus = read_gold(gold, settings)
    mentions, counts = read_system(predicted, corpus.documents, settings)
    report = Gold(corpus.documents).report(mentions)
    for side, tally in (("gold", corpus.counts), ("predictions", counts)):
        for what, count in tally.items():
            print(f"{side}: {what}: {count:,}", file=sys.stderr)
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        by_type = {f"  {name}": score for name, score in report.pop("by_type").items()}
        print_scores({"strict": report.pop("strict")} | (by_type if len(by_type) > 1 else {}) | report)
