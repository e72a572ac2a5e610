# echo "COVERLINE_DATABASE_PASSWORD=$(openssl rand -hex 24)" >> .env
# docker compose up -d
# docker compose exec coverline cat /var/lib/coverline/admin-token    # the administrator's token; then delete the file
name: coverline

services:
  coverline:
    build: .
    restart: unless-stopped
    stop_grace_period: 60s
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      COVERLINE_DATABASE_URL: postgres://coverline@postgres/coverline
      # Apart from the URL, so that it needs no escaping.
      PGPASSWORD: &password ${COVERLINE_DATABASE_PASSWORD:?put a random password in .env, as the top of docker-compose.yml shows}
      COVERLINE_PUBLIC_URL: ${COVERLINE_PUBLIC_URL:-http://localhost:8080}
      # These two are passed on only if they are set. Mount the file that COVERLINE_CONFIG names.
      COVERLINE_ADMIN_TOKEN:
      COVERLINE_CONFIG:
    ports:
      # Loopback by default: put a proxy with TLS in front, or set COVERLINE_PUBLISH=8080.
      - ${COVERLINE_PUBLISH:-127.0.0.1:8080}:8080
    volumes:
      - server:/var/lib/coverline
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:8080/healthz"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    stop_grace_period: 60s
    shm_size: 256mb
    command: [postgres, -c, jit=off, -c, shared_buffers=256MB, -c, max_wal_size=2GB]
    environment:
      POSTGRES_USER: coverline
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's temporary first-start server answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=coverline]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  database:
  server:
