"""Every table in docs/, in about three hours on two cores: python -m benchmarks [MODULE...]"""

import subprocess
import sys

MODULES = {
    "accuracy": [[]],
    "ready": [[]],
    "crf": [[]],
    "entries": [[]],
    "generated": [[]],
    "scale": [[]],
    "graph": [[]],
    "embed": [[]],
    "formats": [[]],
    "voter": [["--neural"], ["--neural", "--speed"]],
}

for name in sys.argv[1:] or MODULES:
    for options in MODULES[name]:
        print(f"\n## {name} {' '.join(options)}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
