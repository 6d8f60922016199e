"""Mirrors PubMed and tags what is new, every night, on a standalone cluster. For Airflow 3."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

# Airflow's variables reach the commands through the environment, so the shell never parses them.
PLACES = {
    "GRAPHNER": "{{ var.value.get('graphner_home', '/opt/graphner') }}",
    "DATA": "{{ var.value.get('graphner_data', '/data') }}",
    "MASTER": "{{ var.value.graphner_master }}",
}

with DAG(
    "graphner_pubmed",
    doc_md=__doc__,
    schedule="30 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,  # one run takes in every file that has come since the last
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=10), "env": PLACES, "append_env": True},
) as dag:
    mirror = BashOperator(
        task_id="mirror",
        bash_command='"$GRAPHNER/bin/python" "$GRAPHNER/deploy/mirror.py" "$DATA/pubmed" --delete-old',
    )
    tag = BashOperator(
        task_id="tag",
        bash_command='"$GRAPHNER/deploy/submit.sh" standalone --master "$MASTER" "$GRAPHNER/jobs/tag.py"'
        ' "$DATA/pubmed/baseline" "$DATA/pubmed/updatefiles" --model gene --out "$DATA/tagged"'
        ' --config "$GRAPHNER/conf/cluster.toml"',
    )
    mirror >> tag
