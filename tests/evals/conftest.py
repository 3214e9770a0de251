import pytest

from rca_mcp.cli import main


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path_factory):
    """No endpoint or key of whoever runs the tests, and a place for agents to leave marks."""
    for name in ("API_BASE_URL", "OPENAI_BASE_URL", "MODEL_NAME", "HF_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MARKS", str(tmp_path_factory.mktemp("marks")))


@pytest.fixture
def report(capsys):
    def printed(*words):
        capsys.readouterr()
        assert main(["report", *map(str, words)]) == 0
        return capsys.readouterr().out

    return printed
