"""A Harbor environment with no Docker: folders stand in for containers, and loopback for their network.

It follows a task's COPY, WORKDIR and CMD lines. It skips RUN, so whoever uses it installs the task's wheel
and names that environment's `bin` in RCA_SERVER_BIN. Nothing is isolated, so it is only for Harbor's
`oracle` and `nop` agents.
"""

import asyncio
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

CONTAINER_PATH = re.compile(r"""(?<![^\s'"(=>])(?=/(?:logs|tests|solution|srv)\b)""")
IN_PLACE_OF = {"0.0.0.0": "127.0.0.1", "8000": "0"}


def build(context, root):
    """Lays out an image's files under `root`, and returns its working folder and its command."""
    workdir, command = root, None
    for line in (context / "Dockerfile").read_text().splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "WORKDIR":
            workdir = root / rest.lstrip("/")
            workdir.mkdir(parents=True, exist_ok=True)
        elif instruction == "COPY":
            source, target = rest.split()
            copy(context / source, root / target[1:] if target.startswith("/") else workdir / target)
        elif instruction == "CMD":
            command = json.loads(rest)
    return workdir, command


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


class ScratchEnvironment(BaseEnvironment):
    _server = _scratch = None
    _url = ""

    @staticmethod
    def type():
        return "scratch"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(docker_compose=True)

    def _validate_definition(self):
        if not (self.environment_dir / "Dockerfile").is_file():
            raise FileNotFoundError(self.environment_dir / "Dockerfile")

    async def start(self, force_build):
        self._scratch = Path(tempfile.mkdtemp())
        for name in ("agent", "verifier", "artifacts"):
            self._at(f"/logs/{name}").mkdir(parents=True)
        self._workdir, _ = build(self.environment_dir, self._at("/"))
        if (self.environment_dir / "server").is_dir():
            workdir, (program, *options) = build(self.environment_dir / "server", self._at("/", "rca"))
            self._server = await asyncio.create_subprocess_exec(
                Path(os.environ["RCA_SERVER_BIN"], program),
                *(IN_PLACE_OF.get(word, word) for word in options),
                cwd=workdir,
                stderr=asyncio.subprocess.PIPE,
            )
            line = (await self._server.stderr.readline()).decode()
            if not (url := re.search(r"http://127\.0\.0\.1:\d+", line)):
                raise RuntimeError(f"the server didn't start: {line}")
            self._url = url[0]

    async def stop(self, delete):
        if self._server and self._server.returncode is None:
            self._server.terminate()
            await self._server.communicate()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        return await self.service_exec(command, env=env)

    async def service_exec(self, command, *, service=None, env=None, **_):
        root = self._at("/", service)
        programs = root / "usr/local/bin" if self.is_main_service(service) else os.environ["RCA_SERVER_BIN"]
        command = CONTAINER_PATH.sub(str(root), command).replace("http://127.0.0.1:8000", self._url)
        own = {"PATH": f"{programs}:{os.defpath}", "RCA_ROOT": str(root), "RCA_URL": self._url}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            "bash", "-c", command, cwd=self._workdir, env=(env or {}) | own, stdout=pipe, stderr=pipe
        )
        stdout, stderr = await process.communicate()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)

    async def upload_file(self, source_path, target_path):
        copy(source_path, self._at(target_path))

    async def upload_dir(self, source_dir, target_dir):
        copy(source_dir, self._at(target_dir))

    async def download_file(self, source_path, target_path):
        copy(self._at(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        copy(self._at(source_dir), target_dir)

    async def service_download_dir(self, source_dir, target_dir, *, service=None):
        copy(self._at(source_dir, service), target_dir)

    def _at(self, path, service=None):
        return self._scratch / (service or "main") / str(path).lstrip("/")
