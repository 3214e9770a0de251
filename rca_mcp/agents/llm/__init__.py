"""The `llm` agent: a language model behind any OpenAI-compatible endpoint, calling the tools in a loop."""
