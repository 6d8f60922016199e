"""Any Hadoop file system as a pyarrow one, so that there is one set of readers and writers.

The driver uses Spark's own JVM. A Python worker cannot reach its executor's, so like libhdfs it starts a small one, on
the executor's class path and with the driver's Hadoop settings. Bytes pass by a local file: py4j is slow at them.
"""

import io
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import pyarrow as pa
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError
from pyarrow import fs
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from graphner_spark.formats import files

_JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
_in_use: bytes | None = None  # the driver's Hadoop settings, once it has met a path that needs them


def mount_on_driver(spark: SparkSession, root: str) -> fs.FileSystem:
    global _in_use
    jvm: Any = spark.sparkContext._jvm
    configuration, xml = spark._jsparkSession.sessionState().newHadoopConf(), jvm.java.io.StringWriter()
    configuration.writeXml(xml)
    _in_use = zlib.compress(xml.toString().encode())
    return fs.PyFileSystem(_Handler(jvm, configuration, root))


def configuration_in_use() -> bytes | None:
    return _in_use


def mount_on_executor(configuration: bytes | None) -> None:
    if configuration:
        files.mount_with(partial(_in_helper, configuration))


@cache
def _in_helper(xml: bytes, root: str) -> fs.FileSystem:
    jvm = _helper().jvm
    configuration = jvm.org.apache.hadoop.conf.Configuration(False)
    configuration.addResource(jvm.java.io.ByteArrayInputStream(zlib.decompress(xml)))
    return fs.PyFileSystem(_Handler(jvm, configuration, root))


@cache
def _helper() -> JavaGateway:
    # YARN sets CLASSPATH, and the others SPARK_HOME. Jars given to spark-submit are fetched beside the job's files.
    places = [os.environ.get(name) for name in ("CLASSPATH", "SPARK_DIST_CLASSPATH", "HADOOP_CONF_DIR")]
    folders = (os.environ.get("SPARK_HOME", "") + "/jars", SparkFiles.getRootDirectory(), ".")
    path = os.pathsep.join([*filter(None, places), *(f"{folder}/*" for folder in folders)])
    port, token = launch_gateway(
        jarpath=".", classpath=path, javaopts=_JAVA_OPTIONS, die_on_exit=True, java_path=None, enable_auth=True
    )
    return JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        said = str(error.java_exception)
        raise (FileNotFoundError if "FileNotFoundException" in said else OSError)(said) from None


class _Handler(fs.FileSystemHandler):
    def __init__(self, jvm: Any, configuration: Any, root: str) -> None:
        self._jvm, self._Path = jvm, jvm.org.apache.hadoop.fs.Path
        self._scheme, _, self._authority = root.partition("://")
        with _as_os_errors():
            self._system = self._path("/").getFileSystem(configuration)

    def _path(self, path: str) -> Any:
        return self._Path(self._scheme, self._authority or None, path)

    def _info(self, path: str, status: Any) -> fs.FileInfo:
        if status.isDirectory():
            return fs.FileInfo(path, fs.FileType.Directory)
        return fs.FileInfo(path, fs.FileType.File, size=status.getLen(), mtime_ns=status.getModificationTime() * 10**6)

    def _look_up(self, path: str) -> fs.FileInfo:
        with suppress(FileNotFoundError), _as_os_errors():
            return self._info(path, self._system.getFileStatus(self._path(path)))
        return fs.FileInfo(path, fs.FileType.NotFound)

    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return list(map(self._look_up, paths))

    def _listing(self, folder: str, recursive: bool) -> Iterator[fs.FileInfo]:
        with suppress(FileNotFoundError), _as_os_errors():
            for status in self._system.listStatus(self._path(folder)):
                yield (info := self._info(f"{folder.rstrip('/')}/{status.getPath().getName()}", status))
                if recursive and info.type == fs.FileType.Directory:
                    yield from self._listing(info.path, recursive)

    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        return list(self._listing(selector.base_dir, selector.recursive))

    @_as_os_errors()
    def create_dir(self, path: str, recursive: bool) -> None:
        self._system.mkdirs(self._path(path))

    @_as_os_errors()
    def delete_dir(self, path: str) -> None:
        self._system.delete(self._path(path), True)

    delete_file = delete_dir

    @_as_os_errors()
    def move(self, source: str, target: str) -> None:
        old, new = self._path(source), self._path(target)
        self._system.getFileStatus(old)  # never remove the target for a source that is not there
        self._system.delete(new, False)
        if not self._system.rename(old, new):
            raise OSError(f"{source} could not be renamed to {target}")

    @_as_os_errors()
    def open_input_file(self, path: str) -> pa.NativeFile:
        reader = _Reader(self._jvm, self._system.open(self._path(path)), self._look_up(path).size)
        return pa.PythonFile(io.BufferedReader(reader, 1 << 16), "r")

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: object) -> pa.NativeFile:
        return pa.PythonFile(_Writer(partial(self._upload, path)), "w")

    @_as_os_errors()
    def _upload(self, path: str, local: str) -> None:
        source, target = self._jvm.java.io.FileInputStream(local), self._system.create(self._path(path), True)
        self._jvm.org.apache.hadoop.io.IOUtils.copyBytes(source, target, 1 << 20, True)

    def get_type_name(self) -> str:
        return "hadoop"

    def normalize_path(self, path: str) -> str:
        return path

    def _unused(self, *arguments: object) -> None:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused


class _Reader(io.RawIOBase):
    def __init__(self, jvm: Any, stream: Any, size: int) -> None:
        self._stream, self._size, self._at = stream, size, 0
        with tempfile.NamedTemporaryFile(prefix="graphner-", buffering=0) as spool:
            self._spool, self._sink = os.dup(spool.fileno()), jvm.java.io.FileOutputStream(spool.name).getChannel()
        self._source = jvm.java.nio.channels.Channels.newChannel(stream)

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    @_as_os_errors()
    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        self._stream.seek(self._at)
        count = os.preadv(self._spool, [memoryview(buffer)[: self._sink.transferFrom(self._source, 0, wanted)]], 0)
        self._at += count
        return count

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, 1 << 23), b""))

    @_as_os_errors()
    def close(self) -> None:
        if not self.closed:
            super().close()
            os.close(self._spool)
            self._sink.close()
            self._stream.close()


class _Writer(io.BufferedWriter):
    """A local file that is handed on as it is closed."""

    def __init__(self, upload: Callable[[str], None]) -> None:
        handle, self._path = tempfile.mkstemp(prefix="graphner-")
        self._upload = upload
        super().__init__(io.FileIO(handle, "w"))

    def close(self) -> None:
        if not self.closed:
            try:
                super().close()
                self._upload(self._path)
            finally:
                os.unlink(self._path)
