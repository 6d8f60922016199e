"""`graphner evaluate`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["evaluate", *sys.argv[1:]])
