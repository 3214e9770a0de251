"""A Pydantic AI agent works one incident over MCP. It needs `rca-mcp` on PATH, from any environment.

pip install 'pydantic-ai-slim[mcp,openai]'
python clients/examples/pydantic_ai_agent.py PROVIDER:MODEL --incident oncall_hard --seed 7
"""

import argparse
import asyncio
from contextlib import suppress

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent, ToolReturn, UsageLimitExceeded, UsageLimits
from pydantic_ai.mcp import MCPToolset

LIMITS = UsageLimits(request_limit=150)


async def work(model: str, incident: str, seed: int) -> dict:
    """The grade of one episode."""
    # Under --exam the model sees no reward, and can't start again after a bad try.
    arguments = ["serve", "--incident", incident, "--seed", str(seed), "--exam"]
    server = MCPToolset(
        StdioTransport("rca-mcp", arguments, keep_alive=False),
        include_instructions=True,
        # A refused call says how to mend it. By default, two in a row would end the run.
        tool_error_behavior="failed",
        init_timeout=60,
    )
    async with server:
        with suppress(UsageLimitExceeded):
            await Agent(model, toolsets=[server]).run("You have been paged.", usage_limits=LIMITS)
        # This ends an episode that the model left open, and otherwise repeats its grade.
        grade = await server.direct_call_tool("grade", {})
    # Newer releases wrap a result that has `_meta`, as all of ours do.
    return grade.return_value if isinstance(grade, ToolReturn) else grade


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="as Pydantic AI names it; openai-chat:NAME reads OPENAI_BASE_URL")
    parser.add_argument("--incident", default="oncall_medium")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    grade = asyncio.run(work(options.model, options.incident, options.seed))
    print(f"score={grade['score']:.3f} passed={grade['passed']} steps={grade['steps']}")
