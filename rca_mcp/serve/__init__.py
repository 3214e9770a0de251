"""The ways in over a wire: MCP, OpenEnv and the console, all on one registry of episodes.

`registry` holds the episodes, `toolset` turns a caller's tool call into a step of the right one, and
`protocol` speaks MCP. `stdio` and `network` run a process; `app` lists the routes behind `guards`.
"""
