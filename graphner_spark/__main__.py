from graphner_spark.cli import main

main()
