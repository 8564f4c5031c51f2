# Build from the repository's root: docker build -f deploy/Dockerfile -t tiltyard .
FROM golang:1.26-trixie AS build
# ARCH is the oldest processor that the image must run on: by default x86-64-v3 (AVX2), or Neoverse N1 on arm64.
ARG ARCH
ARG TARGETARCH
# With npm, the build embeds GraphiQL.
RUN apt-get update && apt-get install --yes --no-install-recommends npm
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    if [ "$TARGETARCH" = arm64 ]; then oldest=neoverse-n1; else oldest=x86-64-v3; fi && \
    make build ARCH="${ARCH:-$oldest}"

FROM debian:trixie-slim
RUN apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates libstdc++6 && \
    rm -r /var/lib/apt/lists && \
    useradd --uid 1000 --create-home tiltyard && \
    install --directory --owner tiltyard /data
COPY --from=build /src/bin/tiltyard /usr/local/bin/tiltyard
USER 1000
ENV TILTYARD_DATA=/data TILTYARD_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
# KServe's pods give this entry point the arguments of `tiltyard engine`.
ENTRYPOINT ["tiltyard"]
CMD ["serve"]
