"""The pyspark.ml interface, over the same stages as the commands."""
