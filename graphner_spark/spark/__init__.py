"""Spark stages, DataFrame to DataFrame, and the jobs made of them. The only folder that imports pyspark."""
