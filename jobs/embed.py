"""`graphner embed`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["embed", *sys.argv[1:]])
