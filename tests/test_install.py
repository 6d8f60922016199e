"""`graphner demo` from installs outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent


def demo_from(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "--no-compile", *requirements], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "SPARK"))}
    run = subprocess.run(
        [folder / "venv/bin/graphner", "demo"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_from_a_wheel_on_the_oldest_pyspark(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
    assert "The first mentions:\n  example-31" in demo_from(tmp_path, *tmp_path.glob("*.whl"), "pyspark==4.0.*")


def test_from_a_git_url(tmp_path):
    assert "The first mentions:\n  example-31" in demo_from(tmp_path, f"git+{ROOT.as_uri()}")
