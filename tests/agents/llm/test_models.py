"""Reading settings only: nothing here connects to anything."""

from pathlib import Path

import pytest

from rca_mcp import InputError
from rca_mcp.agents.llm.models import Prices, models_in, models_named
from rca_mcp.agents.llm.tokens import TokenCounts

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
        ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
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
        (f"base_url: '{LOCAL}', api: responses, parameters: {{input: hi}}", "set by the agent"),
        (f"base_url: '{LOCAL}', api: claude", "'chat', 'responses' or 'anthropic'"),
    ],
)
def test_a_mistake_in_a_models_file_gets_its_line_and_no_secret(tmp_path, entry, said):
    file = tmp_path / "models.yaml"
    file.write_text(f"version: 1\nmodels:\n  - {{name: m, {entry}}}\n")
    with pytest.raises(InputError, match=f"models.yaml:3: .*{said}") as raised:
        models_in(file)
    assert "hunter2" not in str(raised.value)


def test_cached_tokens_cost_their_own_price_or_else_the_full_one():
    tokens = TokenCounts(input=1_000_000, cached=400_000, output=100_000)
    assert Prices(input=2, output=10, cached_input=0.5).cost(tokens) == 2.4
    assert Prices(input=2, output=10).cost(tokens) == 3


def test_tokens_written_to_the_cache_cost_their_own_price_or_else_the_usual_surcharge():
    tokens = TokenCounts(input=4_000_000, cache_write=3_000_000, cache_write_1h=1_000_000, output=0)
    assert Prices(input=2, output=10).cost(tokens) == 2 + 2 * 2.5 + 4
    assert Prices(input=2, output=10, cache_write=2, cache_write_1h=3).cost(tokens) == 2 + 2 * 2 + 3


def test_a_released_models_file_gives_the_settings_that_its_runs_have_stored():
    (model,) = models_in(Path(__file__).parents[2] / "released" / "format-1" / "models.yaml")
    assert model.scored_settings() == {
        "model": "my-model",
        "base_url": "http://127.0.0.1:8080/v1",
        "prices": {"input": 0.4, "output": 1.6, "cached_input": 0.1},
        "parameters": {"temperature": 0},
    }
    uncached = model.model_copy(update={"prices": Prices(input=1, output=2)})
    assert uncached.scored_settings()["prices"] == {"input": 1, "output": 2, "cached_input": None}
