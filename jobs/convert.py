"""`graphner convert`, for spark-submit."""

import sys

from graphner_spark.cli import main

main(["convert", *sys.argv[1:]])
