# Chassis with its Postgres. The settings are in .env, beside this file: see docs/deployment.md.
name: chassis

services:
  chassis:
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, --drain, 5m]
    stop_grace_period: 6m
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    # Providers' keys and any other settings.
    env_file: .env
    environment:
      CHASSIS_DATABASE_URL: postgres://chassis:${POSTGRES_PASSWORD:?put it in deploy/.env}@postgres:5432/chassis?sslmode=disable
      CHASSIS_PUBLIC_URL: ${CHASSIS_PUBLIC_URL:-http://localhost:7420}
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["home:/var/lib/chassis"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 256m
    # Workers can reach this port, so the password is what keeps them out.
    environment:
      POSTGRES_USER: chassis
      POSTGRES_DB: chassis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, chassis]
      interval: 5s
      start_period: 1m

volumes:
  home:
  database:
