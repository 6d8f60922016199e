"""`graphner report`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["report", *sys.argv[1:]])
