#!/usr/bin/env bash
# spark-submit, with what each kind of cluster needs. Run the copy in a packed environment; your options win over these.
set -euo pipefail

home=$(cd "$(dirname "$0")/.." && pwd -P)
archive="${GRAPHNER_ARCHIVE:-$home.tar.gz}#environment"
volume=volumes.persistentVolumeClaim.data

case ${1:-} in
  standalone) # which runs a Python driver only where it is submitted
    recipe=(
      --archives "$archive"
      --conf "spark.pyspark.driver.python=$home/bin/python"
      --conf spark.pyspark.python=./environment/bin/python
    )
    ;;
  yarn)
    recipe=(
      --master yarn
      --deploy-mode cluster
      --archives "$archive"
      --conf spark.pyspark.python=./environment/bin/python
      --conf spark.yarn.appMasterEnv.PYSPARK_PYTHON=./environment/bin/python
    )
    ;;
  kubernetes) # where the environment is in the image
    recipe=(
      --deploy-mode cluster
      --name graphner
      --conf spark.pyspark.python=/opt/graphner/bin/python
      --conf spark.kubernetes.authenticate.driver.serviceAccountName=spark
      --conf "spark.kubernetes.driver.$volume.options.claimName=pubmed"
      --conf "spark.kubernetes.driver.$volume.mount.path=/data"
      --conf "spark.kubernetes.executor.$volume.options.claimName=pubmed"
      --conf "spark.kubernetes.executor.$volume.mount.path=/data"
    )
    ;;
  *)
    echo "usage: submit.sh standalone|yarn|kubernetes [SPARK-SUBMIT OPTION]... JOB.py ARGUMENT..." >&2
    exit 2
    ;;
esac
if [ "$1" != kubernetes ] && [ ! -x "$home/bin/python" ]; then
  echo "submit.sh: $home is not a packed environment; run the copy in the folder that pack.sh makes" >&2
  exit 2
fi

# Without --load-spark-defaults, a properties file would hide the cluster's spark-defaults.conf.
exec "${SPARK_HOME:+$SPARK_HOME/bin/}spark-submit" \
  --properties-file "$home/conf/cluster.properties" --load-spark-defaults "${recipe[@]}" "${@:2}"
