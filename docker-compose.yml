name: threadlog

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    # The image has no curl.
    test:
      - CMD
      - node
      - -e
      - "fetch('http://127.0.0.1:' + process.env.PORT + '/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"
    interval: 5s
    timeout: 5s
    retries: 6
    start_period: 30s

# A variable with no value here comes from your shell or your .env.
x-environment: &environment
  HOST: 0.0.0.0
  NATS_URL: nats://threadlog:${NATS_PASSWORD:-${THREADLOG_TOKEN}}@nats:4222
  THREADLOG_LOG_LEVEL:
  THREADLOG_MAX_BYTES:
  THREADLOG_RATE_LIMIT:
  THREADLOG_USER_BYTES_PER_HOUR:
  THREADLOG_USER_BYTES_PER_DAY:
  THREADLOG_USER_MISSIONS:
  THREADLOG_TICK_GAP_SECONDS:

x-database-url: &database-url postgres://threadlog:${POSTGRES_PASSWORD:-threadlog}@postgres:5432/threadlog

x-both-servers: &both-servers
  nats: { condition: service_healthy }
  postgres: { condition: service_healthy }

services:
  nats:
    image: nats:2.14-alpine
    command: [nats-server, --config, /etc/nats/threadlog.conf]
    environment:
      # The inner quotes are for NATS, which would read a password that begins with a digit as a number.
      NATS_PASSWORD: '"${NATS_PASSWORD:-${THREADLOG_TOKEN}}"'
    configs:
      - { source: nats, target: /etc/nats/threadlog.conf }
    volumes:
      - nats:/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, --spider, 'http://127.0.0.1:8222/healthz']
      interval: 2s
      retries: 60

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: threadlog
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-threadlog}
      POSTGRES_DB: threadlog
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the image's temporary first-run server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, threadlog]
      interval: 2s
      retries: 60

  # With no config module it runs the demo agent. To run yours, mount it and set THREADLOG_CONFIG.
  engine:
    <<: *service
    command: [engine]
    # A stopping engine lets running tools finish. This is the longest timeoutMs of a tool, and 15 s more.
    stop_grace_period: 75s
    environment:
      <<: *environment
      PORT: 3001
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GOOGLE_GENERATIVE_AI_API_KEY:
      GEMINI_API_KEY:
      # The config that `threadlog init` writes reads these.
      MODEL_NAME:
      MODEL_BASE_URL:
      MODEL_API_KEY:
    # For whatever else your config, models and tools read.
    env_file:
      - { path: .env.engine, required: false }
    depends_on:
      nats: { condition: service_healthy }

  projector:
    <<: *service
    command: [projector]
    environment:
      <<: *environment
      PORT: 3002
      DATABASE_URL: *database-url
      THREADLOG_RETENTION:
    depends_on: *both-servers

  gateway:
    <<: *service
    command: [gateway]
    environment:
      <<: *environment
      PORT: 3000
      DATABASE_URL: *database-url
      THREADLOG_TOKEN: ${THREADLOG_TOKEN:?set it to a long random secret, such as the output of openssl rand -hex 32}
      THREADLOG_JWKS_URL:
      THREADLOG_JWT_SECRET:
      THREADLOG_JWT_ISSUER:
      THREADLOG_JWT_AUDIENCE:
      THREADLOG_JWT_AUDIENCE_CLAIM:
      THREADLOG_JWT_ROLES_CLAIM:
      THREADLOG_JWT_TENANT_CLAIM:
      THREADLOG_JWT_CONTEXT_CLAIMS:
      THREADLOG_CORS_ORIGINS:
      THREADLOG_BODY_BYTES:
      THREADLOG_USER_BODY_BYTES:
      THREADLOG_USER_BODY_BYTES_PER_MINUTE:
      THREADLOG_USER_STREAMS:
      THREADLOG_TURN_GRACE_MS:
      THREADLOG_USER_STREAM_BYTES:
      THREADLOG_MAX_STREAMS:
      THREADLOG_USER_READS:
      THREADLOG_REDACT:
      THREADLOG_V1_PAGE:
    ports:
      - 127.0.0.1:3000:3000
    depends_on: *both-servers

configs:
  nats:
    content: |
      port: 4222
      # For the health check. It has no password, so it stays on the container's own loopback.
      http: 127.0.0.1:8222
      authorization { user: threadlog, password: $$NATS_PASSWORD }
      jetstream {
        store_dir: "/data"
        # The default, every two minutes, loses acknowledged events in a power failure.
        sync_interval: always
      }

volumes:
  nats:
  postgres:
