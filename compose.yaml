# A team's server: see docs/teams.md. It reads `.env`, and passes every REMORA_ setting in it to all nodes alike.
name: remora

x-node: &node
  build: .
  env_file: .env
  volumes: [models:/models]
  depends_on:
    database: {condition: service_healthy}
  # Requests under way get 25 seconds.
  stop_grace_period: 40s
  restart: unless-stopped
  init: true

x-settings: &settings
  REMORA_DATABASE_URL: postgresql://remora:${DATABASE_PASSWORD:?Set DATABASE_PASSWORD in .env}@database/remora
  REMORA_LISTEN: 0.0.0.0:8080
  REMORA_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env}
  REMORA_BEHIND_PROXY: "true"

services:
  database:
    image: postgres:17
    # Each node and worker may open 40 connections.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: remora
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: [data:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck:
      # Over TCP, which is closed while the image sets the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, remora]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  node:
    <<: *node
    environment: *settings
    scale: 2

  worker:
    <<: *node
    command: [worker]
    environment: *settings

  proxy:
    # Before 2.11.2 it answers a POST with 502 in place of trying the next node.
    image: caddy:2.11
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    configs:
      - {source: caddy, target: /etc/caddy/Caddyfile}
    restart: unless-stopped

configs:
  caddy:
    content: |
      ${DOMAIN} {
        respond /metrics 404
        reverse_proxy {
          dynamic a node 8080 {
            refresh 5s
          }
          # A token stays on one node, which has its indexes in memory and counts its rate.
          lb_policy header Authorization
          lb_try_duration 5s
          fail_duration 10s
        }
      }

volumes:
  data:
  models:
  certificates:
