# Gives Ollama the NVIDIA cards: docker compose -f compose.yaml -f compose.gpu.yaml up
# The host needs the NVIDIA Container Toolkit.
services:
  ollama:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
