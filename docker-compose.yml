# docs/deployment.md says how to use this. Settings and secrets go into .env.
name: oddsight

x-part: &part
  image: oddsight
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: .env, required: false}]
  environment:
    ODDSIGHT_DATABASE_URL: postgresql://oddsight:${POSTGRES_PASSWORD:?Put a password into .env}@postgres/oddsight
    ODDSIGHT_BROKER_URL: redis://valkey:6379/0
    ODDSIGHT_SECRET_KEY: ${ODDSIGHT_SECRET_KEY:?Put a secret key into .env}
  volumes: ["data:/data", "models:/models"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    prepare: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

x-check: &check {interval: 15s, timeout: 10s, retries: 4, start_period: 2m}

services:
  postgres:
    image: pgvector/pgvector:pg18
    user: postgres
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, shared_buffers=512MB]
    shm_size: 512mb
    environment: {POSTGRES_USER: oddsight, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?Put a password into .env}"}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: {<<: *check, interval: 3s, test: [CMD, pg_isready, --host, 127.0.0.1, --username, oddsight]}

  valkey:
    image: valkey/valkey:9
    user: valkey
    restart: unless-stopped
    command: [valkey-server, --save, "", --appendonly, "no"]
    healthcheck: {<<: *check, interval: 3s, test: [CMD, valkey-cli, ping]}

  migrate:
    <<: *part
    build: .
    restart: "no"
    command: [migrate]
    depends_on: {postgres: {condition: service_healthy}}

  prepare:
    <<: *part
    restart: "no"
    command: [prepare, --all]
    depends_on: {}

  api:
    <<: *part
    command: [api, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  beat:
    <<: *part
    command: [worker, --queues, interactive]
    healthcheck: {<<: *check, test: [CMD, oddsight, health, --queues, interactive]}

  worker: &worker
    <<: *part
    command: [worker, --queues, "cameras,videos,clips,describe,train"]
    healthcheck: {<<: *check, test: [CMD, oddsight, health, --queues, "cameras,videos,clips,describe,train"]}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}}

volumes: {data: {}, models: {}, postgres: {}}
