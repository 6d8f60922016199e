"""Paths as Spark reads them, and a folder that the driver and the executors share."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from graphner_spark import folders
from graphner_spark.errors import InputError
from graphner_spark.formats import files
from graphner_spark.spark.hadoop import mount_on_driver


@contextmanager
def on_hadoop(spark: SparkSession) -> Iterator[None]:
    """In this block a path may be on any of the session's file systems."""
    before = files.mount_with(partial(mount_on_driver, spark))
    try:
        yield
    finally:
        files.mount_with(before)


def qualified(spark: SparkSession, path: str) -> str:
    """To pyspark.ml, a path with no scheme is on the default file system."""
    jvm: Any = spark.sparkContext._jvm
    place = jvm.org.apache.hadoop.fs.Path(path)
    uri = place.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()).makeQualified(place).toUri()
    return (
        uri.getPath() if uri.getScheme() == "file" else f"{uri.getScheme()}://{uri.getAuthority() or ''}{uri.getPath()}"
    )


@contextmanager
def scratch(spark: SparkSession) -> Iterator[str]:
    context = spark.sparkContext
    base = context.getCheckpointDir()
    if not base and not str(context.master).startswith("local"):
        raise InputError(
            "on a cluster, the graph and the voter need a shared folder: call sparkContext.setCheckpointDir"
        )
    folder = f"{qualified(spark, base) if base else tempfile.gettempdir()}/graphner-{uuid.uuid4().hex}"
    with on_hadoop(spark):
        files.make_folder(folder)
        try:
            yield folder
        finally:
            folders.remove(folder)
