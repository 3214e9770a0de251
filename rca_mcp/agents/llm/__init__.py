"""The `llm` agent: a language model that calls the tools in a loop, over any of the APIs in `apis/`."""
