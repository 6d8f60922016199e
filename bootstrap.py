"""Run a command in this checkout's own environment, setting that up first if need be.

python3 bootstrap.py graphner demo
python3 bootstrap.py pytest
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
JAVA_PACKAGES = {
    "apt-get": [["apt-get", "update"], ["apt-get", "install", "-y", "default-jre-headless"]],
    "dnf": [["dnf", "install", "-y", "java-21-openjdk-headless"]],
    "pacman": [["pacman", "-S", "--noconfirm", "jre21-openjdk-headless"]],
    "brew": [["brew", "install", "--cask", "temurin@21"]],
}


def java_version() -> int:
    java = Path(os.environ["JAVA_HOME"], "bin/java") if os.environ.get("JAVA_HOME") else "java"
    try:
        said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    except OSError:
        return 0
    version = re.search(r'version "(\d+)', said)
    return int(version[1]) if version else 0


def ensure_java() -> None:
    if java_version() >= 17:
        return
    if os.environ.get("JAVA_HOME"):
        sys.exit("Spark needs Java 17 or newer, and JAVA_HOME has none. Point it at one, or run: unset JAVA_HOME")
    manager = next(filter(shutil.which, JAVA_PACKAGES), None)
    commands = JAVA_PACKAGES.get(manager or "", [])
    sudo = ["sudo"] if manager != "brew" and os.geteuid() != 0 else []
    if commands and (not sudo or shutil.which("sudo")):
        print(f"Spark needs Java 17 or newer. Installing it with {manager}.", flush=True)
        # With -n, sudo fails where it would ask for a password.
        if any(subprocess.call([*sudo, *["-n"] * len(sudo), *command]) for command in commands):
            wanted = " && ".join(shlex.join([*sudo, *command]) for command in commands)
            sys.exit(f"Java could not be installed. Run this, then try again:\n\n    {wanted}")
    if java_version() < 17:
        sys.exit(
            "Spark needs Java 17 or newer. Run this, then try again:\n\n    conda install -c conda-forge openjdk=21"
        )


def ensure_packages() -> None:
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = VENV / f"installed-{wanted.hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing into .venv. This is done once, and takes a few minutes.", flush=True)
    install = [str(VENV / "bin/python"), "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", ".[dev]"]
    for command in ([sys.executable, "-m", "venv", str(VENV)], install):
        if subprocess.call(command, cwd=ROOT):
            sys.exit(f"This failed: {shlex.join(command)}")
    stamp.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("graphner-spark needs Python 3.11 or newer.")
    ensure_java()
    ensure_packages()
    os.environ["PATH"] = f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"
    command = sys.argv[1:] or ["graphner", "--help"]
    if not shutil.which(command[0]):
        sys.exit(f"There is no command {command[0]}.\n\n{__doc__}")
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
