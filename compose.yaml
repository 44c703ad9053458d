# A Harkback server on PostgreSQL. docs/how-to/docker.md has the steps for the first run.

name: harkback

services:
  harkback:
    build: .
    command:
      - serve
      - --host=0.0.0.0
      - --port=8765
      - --allow-host=harkback # The name that other services use.
      - --allow-host=${HARKBACK_DOMAIN:-localhost}
    environment:
      HARKBACK_STORE: postgresql://harkback@postgres:5432/harkback
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?Choose one, and put it in the file .env}
    ports:
      - ${HARKBACK_PUBLISH:-127.0.0.1:8765}:8765
    volumes:
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    init: true # Or a signal would be ignored until the server has started.
    stop_grace_period: 30s # The server gives running requests 20 seconds.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: pgvector/pgvector:0.8.1-pg18-trixie
    environment:
      POSTGRES_USER: harkback
      POSTGRES_DB: harkback
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the temporary server that sets up a new database has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=harkback]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 1gb # Docker's 64 MB is too little to vacuum or index in parallel.

volumes:
  data:
  postgres:
