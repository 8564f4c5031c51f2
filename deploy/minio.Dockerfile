# MinIO's own images can no longer be pulled without an account. This is conda-forge's build of the same
# release, which is also the one that `make test-cluster` runs against.
FROM mambaorg/micromamba:2
# As in MinIO's image, so that a volume which that has written stays usable.
USER root
RUN micromamba install --yes --name base --override-channels --channel conda-forge minio-server=2025.01.20.14.49.07 curl && \
    micromamba clean --all --yes
ENV PATH=/opt/conda/bin:$PATH
VOLUME /data
EXPOSE 9000
ENTRYPOINT ["minio"]
