"""The `usage` field of OpenAI's two APIs, as OpenAI and the servers that imitate it fill it in."""

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt

from rca_mcp.agents.llm.tokens import TokenCounts


class _InputDetails(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class _OutputDetails(BaseModel):
    reasoning_tokens: NonNegativeInt | None = None


class OpenAiUsage(BaseModel):
    """The counts of one chat completion or response. The two APIs differ only in the fields' names."""

    input: NonNegativeInt | None = Field(None, validation_alias=AliasChoices("prompt_tokens", "input_tokens"))
    output: NonNegativeInt | None = Field(
        None, validation_alias=AliasChoices("completion_tokens", "output_tokens")
    )
    total_tokens: NonNegativeInt | None = None
    input_details: _InputDetails | None = Field(
        None, validation_alias=AliasChoices("prompt_tokens_details", "input_tokens_details")
    )
    output_details: _OutputDetails | None = Field(
        None, validation_alias=AliasChoices("completion_tokens_details", "output_tokens_details")
    )
    cached: NonNegativeInt | None = Field(
        None, validation_alias=AliasChoices("prompt_cache_hit_tokens", "cached_tokens")
    )
    """Where DeepSeek and Kimi count the cached input."""

    def counts(self) -> TokenCounts:
        """The counts. Tokens that appear only in the total, as Gemini's thinking does, are billed as output."""
        read, written = self.input_details or _InputDetails(), self.output_details or _OutputDetails()
        output, only_in_total = self.output, 0
        if self.input is not None and self.total_tokens is not None and self.total_tokens >= self.input:
            output = max(self.output or 0, self.total_tokens - self.input)
            only_in_total = 0 if self.output is None else output - self.output
        return TokenCounts(
            input=self.input,
            output=output,
            cached=read.cached_tokens or self.cached or 0,
            cache_write=read.cache_write_tokens or 0,
            reasoning=written.reasoning_tokens or only_in_total,
        )
