"""The Dockerfile's own commands, run on the host and on loopback, since CI has no Docker engine."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

DOCKERFILE = (Path(__file__).parents[2] / "Dockerfile").read_text(encoding="utf-8")


def instruction(name):
    return json.loads(re.search(rf"^\s*{name} (\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


@pytest.mark.skipif(os.name == "nt", reason="the image's shell is POSIX")
@pytest.mark.parametrize(
    ("token", "said", "status"), [("", "anyone who can reach", 200), ("t", "the token", 401)]
)
def test_the_container_states_its_auth_mode_and_answers_as_a_space(token, said, status):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "RCA_TOKEN": token, "SPACE_HOST": "a.example,b.example"}
    command = [*instruction("ENTRYPOINT"), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stderr.readline()
            assert said in first_line
            url = re.search(r"http://\S+", first_line)[0]
            health_check = [word.replace("http://127.0.0.1:8000", url) for word in instruction("CMD")]
            assert url in health_check[-1]
            subprocess.run(health_check, env=environment, check=True)
            answer = httpx2.get(f"{url}/tasks", headers={"Host": "b.example"}, trust_env=False)
            assert answer.status_code == status
        finally:
            process.terminate()
    assert process.returncode == 0
