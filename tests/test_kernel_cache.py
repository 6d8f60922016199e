"""The kernels' cache, in small copies of the package that are moved, edited and mounted read-only."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import graphner_spark

PROBE = """
import json, sys
import graphner_spark.inner.outer as module
value = module.outer(json.loads(sys.argv[1]))
print(json.dumps([value, bool(module.outer.stats.cache_hits), module.outer.stats.cache_path]))
"""
KERNEL = "from graphner_spark.compiled import kernel\n{}\n@kernel\ndef {}(x):\n    return {}\n"
MOUNT = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def probe(site, argument=1, *, read_only=False, code=PROBE, **variables):
    """A kernel's value, whether it came from the cache, and the cache's folder. Nobody can write in this HOME."""
    (scratch := site.parent / "tmp").mkdir(exist_ok=True)
    command = [sys.executable, "-B", "-c", code, str(argument)]
    if read_only:
        command = [*_read_only(site), *command]
    environment = {"PATH": os.environ["PATH"], "HOME": os.devnull, "TMPDIR": scratch, "PYTHONPATH": site} | variables
    run = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    value, hit, folder = json.loads(run.stdout)
    return value, hit, Path(folder)


def _read_only(site):
    if os.getuid():
        for path in [site, *site.rglob("*")]:
            path.chmod(path.stat().st_mode & ~0o222)
        return []
    prefix = ["unshare", "-m", "sh", "-c", MOUNT, site]  # root passes permission bits by
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("root needs `unshare -m` to make a folder read-only")
    return prefix


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    site = tmp_path_factory.mktemp("packed") / "site"
    (package := site / "graphner_spark").joinpath("inner").mkdir(parents=True)
    for name in ("compiled.py", "kernel_cache.py"):
        shutil.copy(Path(graphner_spark.__file__).with_name(name), package)
    (package / "__init__.py").touch()
    (package / "amounts.py").write_text("STEP = 1\n")
    (package / "inner/step.py").write_text(KERNEL.format("from graphner_spark.amounts import STEP", "add", "x + STEP"))
    imports = "from graphner_spark.inner import (\n    step,\n)"
    (package / "inner/outer.py").write_text(KERNEL.format(imports, "outer", "10 * step.add(x)"))
    assert probe(site) == (20, False, package / "__pycache__/kernels")
    return site


@pytest.fixture
def site(packed, tmp_path):
    """At another path, with other times."""
    return shutil.copytree(packed, tmp_path / "site", copy_function=shutil.copyfile)


def test_a_moved_cache_serves_until_something_that_a_kernel_imports_changes(site):
    (site / "graphner_spark/unrelated.py").write_text("STEP = 3\n")
    assert probe(site) == (20, True, site / "graphner_spark/__pycache__/kernels")
    (site / "graphner_spark/amounts.py").write_text("STEP = 2\n")
    assert probe(site)[:2] == (30, False)


def test_a_read_only_install_uses_what_was_packed_and_keeps_the_rest_privately(site):
    value, hit, folder = probe(site, read_only=True)
    assert (value, hit, folder.parent.parent) == (20, True, site.parent / "tmp")
    assert folder.parent.stat().st_mode & 0o777 == 0o700
    assert probe(site, 0.5, read_only=True) == (15, False, folder)
    assert probe(site, 0.5, read_only=True) == (15, True, folder)


@pytest.mark.parametrize("fault", ["open to all", "a link", "another's"])
def test_a_temporary_folder_that_is_not_private_is_not_used(site, fault):
    (real := site.parent / "real").mkdir(0o700)
    (taken := site.parent / f"tmp/graphner-kernels-{os.getuid()}").parent.mkdir()
    if fault == "a link":
        taken.symlink_to(real)
    elif fault == "open to all":
        real.rename(taken).chmod(0o777)
    elif os.getuid():
        pytest.skip("only root can give a folder away")
    else:
        os.chown(real.rename(taken), 1, 1)
    assert probe(site, 0.5, read_only=True) == (15, False, site / "graphner_spark/__pycache__/kernels")
    assert not list(taken.iterdir())


def test_numba_cache_dir_starts_empty_and_follows_the_package(site, packed):
    chosen = site.parent / "chosen"
    value, hit, folder = probe(site, NUMBA_CACHE_DIR=chosen)
    assert (value, hit, folder.parent) == (20, False, chosen)
    assert probe(packed, NUMBA_CACHE_DIR=chosen) == (20, True, folder)


def test_a_users_function_is_cached_where_numba_puts_it(site):
    (site / "mine.py").write_text("import graphner_spark.compiled, numba\nouter = numba.njit(cache=True)(lambda x: x)")
    assert probe(site, code=PROBE.replace("graphner_spark.inner.outer", "mine")) == (1, False, site / "__pycache__")
