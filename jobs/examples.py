"""`graphner examples`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["examples", *sys.argv[1:]])
