"""`graphner train`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["train", *sys.argv[1:]])
