# Footnote with its servers. docs/server.md says how to start it, and what has been checked.
name: footnote

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-footnote: &footnote
  <<: *confined
  build: .
  init: true
  env_file:
    - path: .env
      required: false
  environment:
    RAG_DATA_DIR: /data
    RAG_CACHE_DIR: /models
    DATABASE_URL: postgresql://footnote:${POSTGRES_PASSWORD}@postgres/footnote
    QDRANT_URL: http://qdrant:6333
    OLLAMA_BASE_URL: http://ollama:11434
  volumes:
    - data:/data
    - models:/models
  networks: [default, stores]

services:
  app:
    <<: *footnote
    command: [serve, --no-browser, --in-container]
    ports:
      # Keep 127.0.0.1 until `rag users add` has been run, or the network could read the documents.
      - 127.0.0.1:7860:7860
    depends_on:
      postgres: {condition: service_healthy}
      qdrant: {condition: service_healthy}

  worker:
    <<: *footnote
    command: [worker]
    healthcheck:
      disable: true # it has no port; if it dies it is restarted, and its job is taken over
    depends_on:
      app: {condition: service_healthy}

  postgres:
    <<: *confined
    image: postgres:15
    user: postgres
    environment:
      POSTGRES_USER: footnote
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a password of letters and digits in .env}
    # Its own log would quote the rows and statements that fail.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [stores]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, footnote]
      interval: 10s
      start_period: 1m

  qdrant:
    <<: *confined
    image: qdrant/qdrant:v1.21.0-unprivileged
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    networks: [stores]
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"] # the image has no HTTP client
      interval: 10s
      start_period: 1m

  ollama:
    <<: *confined
    image: ollama/ollama:${OLLAMA_VERSION:-0.40.16}
    environment:
      OLLAMA_NO_CLOUD: "1"
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 30s
      start_period: 1m

networks:
  stores:
    internal: true

volumes:
  data:
  models:
  postgres:
  qdrant:
  ollama:
