# Serves MCP, OpenEnv and the console on port 8000. It also runs as a Hugging Face Space.
#
# Auth: with RCA_TOKEN set, every route but /health needs that bearer token. Without it the server runs
# with --no-auth, and anyone who reaches the port can play. The log's first line says which.
#
#   docker build -t rca-mcp .
#   docker run -p 127.0.0.1:8000:8000 rca-mcp
#   docker run -p 8000:8000 -e RCA_TOKEN rca-mcp --incident oncall_hard --exam
FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt /src && rm -rf /src

# A Space runs its container as user 1000.
RUN useradd --create-home --uid 1000 oncall
USER 1000
WORKDIR /home/oncall

EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health')"]

# A Space gives its public name in SPACE_HOST. Arguments after the image's name go to `rca-mcp serve`.
ENTRYPOINT ["sh", "-c", "export RCA_ALLOW_HOST=\"$RCA_ALLOW_HOST $(echo \"$SPACE_HOST\" | tr , ' ')\"; [ -n \"$RCA_TOKEN\" ] || set -- --no-auth \"$@\"; exec rca-mcp serve --transport http --host 0.0.0.0 --port 8000 \"$@\"", "rca-mcp"]
