"""Reading settings only: nothing here connects to anything."""

import pytest

from rca_mcp import InputError
from rca_mcp.agents.llm.models import Prices, models_in, models_named

LOCAL = "http://127.0.0.1:1/v1"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("API_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENAI_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(name, "made-up")


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://router.huggingface.co/v1", "HF_TOKEN"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://host.example/api.openai.com", None),
        (LOCAL, None),
    ],
)
def test_a_providers_key_is_implied_for_its_own_hosts_alone(url, key):
    assert models_named(["m"], url)[0].api_key_env == key


@pytest.mark.parametrize(
    ("variable", "key"), [("API_BASE_URL", "HF_TOKEN"), ("OPENAI_BASE_URL", "OPENAI_API_KEY")]
)
def test_the_environments_url_goes_with_the_environments_key(monkeypatch, variable, key):
    monkeypatch.setenv(variable, LOCAL + "/")
    monkeypatch.setenv("MODEL_NAME", "m")
    (model,) = models_named([])
    assert (model.name, model.base_url, model.api_key_env) == ("m", LOCAL, key)
    assert models_named([], "http://127.0.0.1:2/v1")[0].api_key_env is None


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("base_url: 'http://me:hunter2@127.0.0.1/v1'", "can't hold a password"),
        ("base_url: 'http://127.0.0.1/v1?key=hunter2'", "can't hold a password"),
        ("base_url: '127.0.0.1:8080'", "should be a URL"),
        (f"base_url: '{LOCAL}', api_key_env: sk-hunter2", "not the key"),
        (f"base_url: '{LOCAL}', api_key: hunter2", "unknown key"),
        (f"base_url: '{LOCAL}', parameters: {{stream: true}}", "set by the agent"),
    ],
)
def test_a_mistake_in_a_models_file_gets_its_line_and_no_secret(tmp_path, entry, said):
    file = tmp_path / "models.yaml"
    file.write_text(f"version: 1\nmodels:\n  - {{name: m, {entry}}}\n")
    with pytest.raises(InputError, match=f"models.yaml:3: .*{said}") as raised:
        models_in(file)
    assert "hunter2" not in str(raised.value)


def test_cached_tokens_cost_their_own_price_or_else_the_full_one():
    assert Prices(input=2, output=10, cached_input=0.5).cost(1_000_000, 400_000, 100_000) == 2.4
    assert Prices(input=2, output=10).cost(1_000_000, 400_000, 100_000) == 3
