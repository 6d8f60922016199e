"""`graphner tag`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["tag", *sys.argv[1:]])
