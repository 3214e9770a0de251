FROM python:3.12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends jq && rm -rf /var/lib/apt/lists/*
WORKDIR /workdir
COPY data data
