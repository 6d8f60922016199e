#!/usr/bin/env bash
# Packs this checkout, its libraries and its compiled kernels into FOLDER, for the driver, and FOLDER.tar.gz, for executors.
set -euo pipefail

usage() {
  cat >&2 <<'USAGE'
usage: deploy/pack.sh [OPTION]... FOLDER
  --pyspark VERSION  The cluster's Spark, as in 4.0.1 or '4.0.*'. The packed code is tried on it
  --cpu NAME         Compile for this CPU, as in x86-64-v3, and not for this machine's
  --model MODEL      Also try this model, and compile what it needs. May be repeated
  --python PATH      The Python to pack for; python3 by default
  --with-python      Pack that Python too. It must be one that can be moved, such as conda's
  --neural           Add PyTorch, for a voter with a BiLSTM
  --no-archive       Make only FOLDER
USAGE
  exit 2
}
refuse() {
  echo "pack.sh: $1" >&2
  exit 2
}

root=$(cd "$(dirname "$0")/.." && pwd)
pyspark=$(sed -n 's/^pyspark==//p' "$root/constraints.txt")
python=python3 cpu='' with_python='' extra='' archive=yes folder='' models=()
while [ $# -gt 0 ]; do
  case $1 in --pyspark | --cpu | --model | --python) [ $# -gt 1 ] || usage ;; esac
  case $1 in
    --pyspark) pyspark=$2 && shift ;;
    --cpu) cpu=$2 && shift ;;
    --model) models+=("$2") && shift ;;
    --python) python=$2 && shift ;;
    --with-python) with_python=yes ;;
    --neural) extra='[neural]' ;;
    --no-archive) archive='' ;;
    -*) usage ;;
    *) [ -z "$folder" ] || usage && folder=${1%/} ;;
  esac
  shift
done
[ -n "$folder" ] || usage
[ ! -e "$folder" ] || refuse "$folder exists, and a run may be using it; name a new folder"
[[ $cpu =~ ^[a-z0-9_.-]*$ ]] || refuse "$cpu is not the name of a CPU"
name=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
prefix=$("$python" -c 'import sys; print(sys.base_prefix)')
[ -z "$with_python" ] || [[ $prefix != /usr && $prefix != /usr/local ]] || refuse "the Python in $prefix cannot be moved"

# Built under another name, which also proves that nothing depends on its path.
mkdir -p "$(dirname "$folder")"
scratch=$(mktemp -d "$(cd "$(dirname "$folder")" && pwd)/.packing.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
packed=$scratch/environment
mkdir -p "$packed/bin"
cp -R "$root/jobs" "$root/conf" "$root/deploy" "$packed"
unset PYTHONPATH SPARK_HOME PYSPARK_PYTHON PYSPARK_DRIVER_PYTHON NUMBA_CACHE_DIR GRAPHNER_PYTHON

echo "Installing" >&2
grep -v '^pyspark==' "$root/constraints.txt" >"$scratch/constraints.txt"
"$python" -m pip install --quiet --no-compile --no-warn-conflicts --target "$packed/site" \
  --constraint "$scratch/constraints.txt" "$root$extra" "pyspark==$pyspark"

if [ -n "$with_python" ]; then
  cp -RP "$prefix/." "$packed/python"
  name="\$home/python/bin/$name"
else
  GRAPHNER_PYTHON=$("$python" -c 'import sys; print(sys.executable)')
  export GRAPHNER_PYTHON
fi
cat >"$packed/bin/python" <<LAUNCHER
#!/bin/sh
home=\$(cd "\$(dirname "\$0")/.." && pwd -P)
export PYTHONPATH="\$home/site\${PYTHONPATH:+:\$PYTHONPATH}"
${cpu:+export NUMBA_CPU_NAME=$cpu NUMBA_CPU_FEATURES=}
exec "\${GRAPHNER_PYTHON:-$name}" -s "\$@"
LAUNCHER
chmod +x "$packed/bin/python"

echo "Compiling kernels, on Spark $pyspark" >&2
# Without a safe path, Spark's workers would import the checkout from the current folder.
PYTHONSAFEPATH=1 PYTHONDONTWRITEBYTECODE=1 \
  "$packed/bin/python" "$root/deploy/warm.py" ${models[@]+"${models[@]}"} >"$scratch/log" 2>&1 || {
  cat "$scratch/log" >&2
  exit 1
}

# Spark gives drivers and workers its own pyspark, and no other would do. Libraries' tests are only weight.
rm -rf "$packed"/site/{pyspark*,py4j*,bin,share} "$packed"/site/{numba,pandas,pyarrow}/tests
# Checked against content and not times, so that it holds wherever it is unpacked.
"$python" -m compileall -qq -j 0 --invalidation-mode checked-hash -x '/site/.*/tests/' "$packed/site" || true
chmod -R a+rX "$packed"

if [ -n "$archive" ]; then
  tar -C "$packed" -cf - . | gzip -1 >"$scratch/archive"
  mv "$scratch/archive" "$folder.tar.gz"
fi
mv "$packed" "$folder"
echo "Wrote $folder${archive:+ and $folder.tar.gz}"
