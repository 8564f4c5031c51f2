# Tiltyard on PostgreSQL and S3, with engines inside its own container. docs/cluster.md says how to start it.
name: tiltyard

services:
  tiltyard:
    image: tiltyard
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    # Longer than --drain-timeout.
    stop_grace_period: 45s
    ports:
      - 127.0.0.1:8080:8080
    environment:
      TILTYARD_DATABASE: postgres://tiltyard@postgres/tiltyard?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      TILTYARD_ARTIFACTS: s3://tiltyard
      TILTYARD_S3_ENDPOINT: http://minio:9000
      AWS_ACCESS_KEY_ID: tiltyard
      AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?}
      TILTYARD_SECRET_KEY: ${TILTYARD_SECRET_KEY:?}
      TILTYARD_ADMIN_KEY: ${TILTYARD_ADMIN_KEY:?}
    volumes:
      - cache:/data
    depends_on:
      postgres:
        condition: service_healthy
      minio:
        condition: service_healthy

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: tiltyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tiltyard]
      interval: 2s
      retries: 30

  minio:
    build:
      context: .
      dockerfile: minio.Dockerfile
    restart: unless-stopped
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: tiltyard
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?}
      MINIO_UPDATE: "off"
    volumes:
      - minio:/data
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 2s
      retries: 30

volumes:
  cache:
  postgres:
  minio:
