"""`graphner distil`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["distil", *sys.argv[1:]])
