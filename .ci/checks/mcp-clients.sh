#!/usr/bin/env bash
# Clients that we didn't write, on the TypeScript SDK: the MCP Inspector and the conformance suite.
source .ci/scratch.sh

# The suite's other scenarios call fixture tools that only its own example server has.
SCENARIOS=(
  server-initialize ping tools-list resources-list prompts-list completion-complete
  server-sse-multiple-streams dns-rebinding-protection
)

cd "$SCRATCH"
# Later releases need Node 22.
npm install --prefix . --silent --no-audit --no-fund --ignore-scripts \
  @modelcontextprotocol/inspector@2.12.0 @modelcontextprotocol/conformance@0.1.13
export PATH="$SCRATCH/node_modules/.bin:$PATH"

rca-mcp connect claude-desktop --incident hard_memory_leak >client.json 2>/dev/null
start_server --incident hard_memory_leak

for target in "--config client.json --server rca-mcp" "$URL/mcp --transport http" "$URL/sse --transport sse"; do
  read -ra inspector <<<"mcp-inspector --cli $target"
  expect '"check_logs"' "${inspector[@]}" --method tools/list
  expect payment-service "${inspector[@]}" --method tools/call --tool-name check_logs --tool-arg level=error
done
expect memory_leak mcp-inspector --cli "$URL/mcp" --transport http --method resources/read --uri rca://vocabulary
expect "on call" mcp-inspector --cli "$URL/mcp" --transport http --method prompts/get --prompt-name investigate

for scenario in "${SCENARIOS[@]}"; do
  expect " 0 failed" conformance server --url "$URL/mcp" --scenario "$scenario"
done
