"""`graphner graph`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["graph", *sys.argv[1:]])
