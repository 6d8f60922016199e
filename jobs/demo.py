"""`graphner demo`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["demo", *sys.argv[1:]])
