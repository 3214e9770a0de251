# The agent's container: a shell, and one script that calls the server.
FROM python:3.12-slim
COPY rca.py /usr/local/bin/rca
RUN chmod 755 /usr/local/bin/rca && useradd --create-home oncall
WORKDIR /home/oncall
