import codecs
import json
import os
from pathlib import Path

import pytest

from rca_mcp.cli import main
from rca_mcp.client import jsonc
from rca_mcp.client.configuration import CLIENTS

EXAMPLES = Path(__file__).parents[2] / "clients" / "configs"
SETTINGS = """{
    // Thème
    "theme": "dark",
    "mcpServers": {
        "other": {"command": "x", "env": {"KEY": "secret"}},
        "rca-mcp": {"command": "old", "env": {"TZ": "UTC"}},
    },
}
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(file, *words):
    return main(["connect", "claude-desktop", "--write", "--config", str(file), *words])


@pytest.mark.parametrize("client", CLIENTS)
def test_it_prints_the_example_with_an_absolute_command_and_writes_only_when_asked(client, home, capsys):
    assert main(["connect", client, "--incident", "hard_memory_leak"]) == 0
    printed = capsys.readouterr().out
    assert not list(home.iterdir())
    command = json.loads(printed)[CLIENTS[client].section]["rca-mcp"]["command"]
    assert Path(command).is_absolute()
    assert os.access(command, os.X_OK)
    example = (EXAMPLES / f"{client}.json").read_text()
    assert json.loads(
        example.replace('"/path/to/rca-mcp/.venv/bin/python"', json.dumps(command))
    ) == json.loads(printed)

    assert main(["connect", client, "--incident", "hard_memory_leak", "--write"]) == 0
    (written,) = home.rglob("*.json")
    assert json.loads(written.read_text()) == json.loads(printed)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
def test_a_merge_keeps_the_users_settings_comments_and_encoding(encoding, newline, home):
    file = home / "settings.json"
    before = SETTINGS.replace("\n", newline).encode(encoding)
    file.write_bytes(before)
    assert write(file) == 0
    text = file.read_bytes().decode(encoding)
    merged = jsonc.parse(text)
    assert merged["theme"] == "dark"
    assert merged["mcpServers"]["other"] == {"command": "x", "env": {"KEY": "secret"}}
    assert merged["mcpServers"]["rca-mcp"]["env"] == {"TZ": "UTC"}
    assert merged["mcpServers"]["rca-mcp"]["args"][-1] == "serve"
    assert "// Thème" in text
    assert text.count("\n") == text.count(newline)
    assert file.read_bytes().startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")
    assert (home / "settings.json.bak").read_bytes() == before


def test_no_backup_is_overwritten_and_a_repeat_changes_nothing(home):
    file = home / "settings.json"
    file.write_text(SETTINGS, encoding="utf-8")
    assert [write(file), write(file), write(file, "--exam")] == [0, 0, 0]
    assert sorted(path.name for path in home.glob("*.bak")) == ["settings.json.1.bak", "settings.json.bak"]
    assert (home / "settings.json.bak").read_text(encoding="utf-8") == SETTINGS


@pytest.mark.skipif(os.name == "nt", reason="POSIX links and permissions")
def test_a_linked_private_file_stays_linked_and_private(home):
    file, link = home / "dotfile.json", home / "settings.json"
    file.write_text("{}")
    file.chmod(0o600)
    link.symlink_to(file)
    assert write(link) == 0
    assert link.is_symlink()
    assert "rca-mcp" in file.read_text()
    assert {path.stat().st_mode & 0o777 for path in home.iterdir()} == {0o600}


@pytest.mark.parametrize("text", ['{\n"a": 1\n"b": 2}', '{\n\n"mcpServers": ["x"]}'])
def test_a_file_that_is_not_understood_is_left_alone(text, home, capsys):
    file = home / "settings.json"
    file.write_text(text)
    assert write(file) == 2
    assert "settings.json:3:" in capsys.readouterr().err
    assert [path.read_text() for path in home.iterdir()] == [text]


def test_paths_are_made_absolute_and_an_unknown_incident_is_refused(home, capsys):
    (home / "exports").mkdir()
    assert main(["connect", "cursor", "--incident", "exports", "--record", "runs"]) == 0
    words = json.loads(capsys.readouterr().out)["mcpServers"]["rca-mcp"]["args"]
    assert words[-4:] == ["--incident", str(home / "exports"), "--record", str(home / "runs")]
    assert main(["connect", "cursor", "--incident", "hard_memory_leek"]) == 2
    assert "hard_memory_leak" in capsys.readouterr().err
