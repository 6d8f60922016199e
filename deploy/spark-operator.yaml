# For Kubeflow's Spark Operator, with its webhook on. It needs the image of deploy/Dockerfile, a service account that
# may start pods, and a ReadWriteMany claim that user 185 can write to. The sizes are those of conf/cluster.properties.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: graphner-pubmed
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  successfulRunHistoryLimit: 3
  failedRunHistoryLimit: 3
  template:
    type: Python
    pythonVersion: "3"
    mode: cluster
    sparkVersion: 4.3.0
    image: &image graphner-spark:0.1.0
    mainApplicationFile: local:///opt/graphner/jobs/tag.py
    arguments:
      - /data/pubmed/baseline
      - /data/pubmed/updatefiles
      - --model=gene
      - --out=/data/tagged
      - --config=/opt/graphner/conf/cluster.toml
    sparkConf:
      spark.pyspark.python: /opt/graphner/bin/python
    restartPolicy: # a second attempt resumes the first
      type: OnFailure
      onFailureRetries: 2
      onFailureRetryInterval: 600
      onSubmissionFailureRetries: 2
      onSubmissionFailureRetryInterval: 60
    volumes:
      - name: data
        persistentVolumeClaim:
          claimName: pubmed
    driver:
      serviceAccount: spark
      cores: 1
      memory: 4g
      memoryOverhead: 4g
      volumeMounts: &mounts
        - name: data
          mountPath: /data
      initContainers: # so that tagging starts only on a whole mirror
        - name: mirror
          image: *image
          command: [/opt/graphner/bin/python, /opt/graphner/deploy/mirror.py, /data/pubmed, --delete-old]
          volumeMounts: *mounts
    executor:
      instances: 16
      cores: 4
      memory: 4g
      memoryOverhead: 10g
      volumeMounts: *mounts
