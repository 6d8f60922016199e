"""`graphner tune`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["tune", *sys.argv[1:]])
