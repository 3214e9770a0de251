# Harbor adds the rest of `main`, the agent's container. The two share a network and nothing else.
services:
  main:
    depends_on:
      rca:
        condition: service_healthy
  rca:
    build:
      context: ./server
    expose: ["8000"]
    healthcheck:
      test: ["CMD", "rca-mcp", "call", "--url", "http://127.0.0.1:8000"]
      interval: 3s
      timeout: 20s
      retries: 40
