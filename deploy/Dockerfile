# From the checkout's root: docker build -f deploy/Dockerfile -t graphner-spark:0.1.0 .
ARG SPARK_VERSION=4.3.0
FROM apache/spark:${SPARK_VERSION} AS spark

# Spark's image lends its files; the base is Python's, so that its version is ours to choose.
FROM python:3.11-slim-bookworm AS base
# Debian drops a package's old versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libnss-wrapper openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/lib/jvm/java-17-openjdk-* /opt/java
ENV JAVA_HOME=/opt/java

FROM base AS packing
ARG SPARK_VERSION
# Such as x86-64-v3. If empty, the kernels serve only nodes with the CPU of the machine that builds the image.
ARG CPU=""
COPY . /source
RUN /source/deploy/pack.sh --pyspark "${SPARK_VERSION}" --cpu "${CPU}" --model gene --no-archive /opt/graphner

FROM base
COPY --from=spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/
COPY --from=packing /opt/graphner /opt/graphner
RUN useradd --uid 185 --gid 0 --no-create-home spark && install -d -o 185 -g 0 -m 775 /opt/spark/work-dir
ENV SPARK_HOME=/opt/spark PYSPARK_PYTHON=/opt/graphner/bin/python
WORKDIR /opt/spark/work-dir
USER 185
ENTRYPOINT ["/opt/entrypoint.sh"]
