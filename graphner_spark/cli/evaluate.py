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
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="OTHER", help="Test the difference from these predictions. May be repeated."),
    ] = None,
    bonferroni: Annotated[bool, typer.Option("--bonferroni", help="Correct for the number of tests.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score predicted mentions. Scores are strict, by type, and official if the gold has alternative spans."""
    from graphner_spark.cli.console import print_comparison, print_scores
    from graphner_spark.evaluation.inputs import read_gold, read_system
    from graphner_spark.evaluation.scores import Gold
    from graphner_spark.evaluation.significance import MEASURES, compare

    settings, others = options.settings(), against or []
    corpus = read_gold(gold, settings.input)
    systems = {path: read_system(path, corpus.documents, settings.input) for path in (predicted, *others)}
    for path, counts in {gold: corpus.counts, **{path: counts for path, (_, counts) in systems.items()}}.items():
        for what, count in counts.items():
            print(f"{path}: {what}: {count:,}", file=sys.stderr)
    judge, tests = Gold(corpus.documents), len(MEASURES) * len(others) if bonferroni else 1
    report, counted = (
        judge.report(systems[predicted][0]),
        {path: judge.by_document(found) for path, (found, _) in systems.items()},
    )
    basis = "official" if "official" in report else "strict"
    compared = [
        {"system": path, "score": basis, **compare(counted[predicted], counted[path], seed=settings.seed, tests=tests)}
        for path in others
    ]
    if as_json:
        print(json.dumps(report | ({"against": compared} if compared else {}), indent=2))
        return
    by_type = {f"  {name}": score for name, score in report.pop("by_type").items()}
    print_scores({"strict": report.pop("strict")} | (by_type if len(by_type) > 1 else {}) | report)
    for comparison in compared:
        print_comparison(f"\nAgainst {comparison['system']}, {basis}:", {name: comparison[name] for name in MEASURES})
