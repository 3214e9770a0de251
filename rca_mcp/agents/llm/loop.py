"""The `llm` agent's loop: ask the model, make the tool calls that it asks for, and send it the results."""

from contextlib import closing

from rca_mcp.agents.llm import prompt
from rca_mcp.agents.llm.conversation import Conversation, Usage
from rca_mcp.agents.llm.endpoint import ContextFullError, Endpoint, UnreadableCallError
from rca_mcp.agents.llm.history import History, SentMessage
from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.prompt_size import PromptSize
from rca_mcp.agents.llm.replies import Ending, ModelReply
from rca_mcp.agents.llm.spending import EpisodeAccount
from rca_mcp.agents.provider import LimitError, ProviderError
from rca_mcp.agents.toolbox import Toolbox

MAX_IDLE_TURNS = 4
"""The agent gives up after this many turns in a row with no valid tool call."""

_PROMPT_SHARE = 7 / 8
"""How much of a model's `context_tokens` a prompt may fill. The rest is left for the reply."""
_WHY_IDLE: dict[Ending, str] = {
    "output_limit": "; its last reply was cut off at the limit on output tokens",
    "refused": "; the provider marked its last reply as a refusal",
}


class LlmAgent:
    """An agent that lets a model play one episode. `conversation` can be read at any time, even after an error."""

    def __init__(self, model: ModelConfig, account: EpisodeAccount | None = None) -> None:
        self._model = model
        self._account = account
        self._history = History([])
        self._size = PromptSize()
        self._cut_prompts = 0
        self._endpoint: Endpoint | None = None
        self._stopped: str | None = None

    @property
    def conversation(self) -> Conversation:
        """The messages so far, with their usage."""
        counts = {"shortenings": self._history.shortenings, "cut_prompts": self._cut_prompts}
        usage = (self._endpoint.usage if self._endpoint else Usage()).model_copy(update=counts)
        messages = tuple(self._history.messages)
        return Conversation(model=self._model.model, messages=messages, usage=usage, stopped=self._stopped)

    def __call__(self, toolbox: Toolbox) -> None:
        """Plays the episode. Raises `ProviderError` if the provider fails, but never for a model's mistake."""
        self._history = History(prompt.opening(toolbox.call("get_status").text))
        self._endpoint = Endpoint(self._model, self._account)
        with closing(self._endpoint) as endpoint:
            self._stopped = self._converse(endpoint, toolbox)

    def _converse(self, endpoint: Endpoint, toolbox: Toolbox) -> str | None:
        """Loops until the episode is over. Returns the reason if it has to stop before that."""
        idle = 0
        while not toolbox.done:
            reply = self._ask(endpoint, toolbox)
            if reply is None:
                return "the model's context was full, even with every result cut"
            self._history.add(reply.message, reply.parts)
            for call in reply.calls:
                text = call.mistake or toolbox.call(call.tool, **call.arguments).text
                self._history.add({"role": "tool", "tool_call_id": call.id, "content": text})
            if not reply.calls:
                self._history.add({"role": "user", "content": prompt.REMINDER})
            idle = idle + 1 if all(call.mistake for call in reply.calls) else 0
            if idle == MAX_IDLE_TURNS:
                return (
                    f"the model made no well-formed tool call in {idle} turns{self._why_idle(reply, toolbox)}"
                )
        return None

    def _why_idle(self, last: ModelReply, toolbox: Toolbox) -> str:
        """The likely reason why the model made no call, to end a sentence with. It is empty if none is known."""
        # llama.cpp leaves the tools out, in silence, if the model's chat template has no place for them.
        if not self._history.call_ids and self._size.lacks_tools(toolbox.tools):
            return (
                "; the server counted too few tokens to have shown it the tools, so check its chat template"
            )
        return _WHY_IDLE.get(last.ending, "")

    def _ask(self, endpoint: Endpoint, toolbox: Toolbox) -> ModelReply | None:
        """The model's next reply. Old messages are shortened until the context fits; None if it never does."""
        history = self._history
        while self._may_not_fit() and history.shorten_older_half():
            pass
        while True:
            sent = history.to_send()
            try:
                reply = endpoint.complete(sent, toolbox.tools, history.call_ids)
            except UnreadableCallError:
                return ModelReply({"role": "assistant", "content": "(a tool call that could not be read)"})
            except ContextFullError as error:
                if history.is_only_the_opening:
                    raise ProviderError(
                        f"the briefing alone fills the context: {error}", lasting=True
                    ) from None
                if not history.shorten_older_half():
                    return None
            else:
                self._notice_a_cut_prompt(sent, reply)
                return reply

    def _may_not_fit(self) -> bool:
        context = self._model.context_tokens
        return context is not None and self._size.at_most(self._history.to_send()) > context * _PROMPT_SHARE

    def _notice_a_cut_prompt(self, sent: list[SentMessage], reply: ModelReply) -> None:
        """Counts a prompt that the server seems to have cut, and raises `LimitError` if that is certain.

        It is certain only with Ollama. Another server may have read it all, and merely count in its own way.
        """
        if not (missing := self._size.shortfall(sent, reply.tokens)):
            return
        self._cut_prompts += 1
        if reply.from_ollama:
            raise LimitError(
                f"{self._model.base_url} cut the prompt without saying so: it read {reply.tokens.input} tokens, "
                f"at least {missing} too few. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or give the "
                "context's size as context_tokens in a models file",
                lasting=True,
            )
