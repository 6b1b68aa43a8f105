# Written by `sluice install gemini`, and run with the path of Sluice.
#
# Gemini CLI's MCP calls do not say which session makes them, but its hooks do. This
# hook tells Sluice of the session, then adds the session's id to the call's arguments.
# It uses only the shell's built-ins, so nothing is looked up on PATH.

IFS= read -r payload
call=${payload%'},"mcp_context":{"server_name":"sluice",'*}
[ "$call" != "$payload" ] || exit 0 # a server whose name only starts alike

printf '%s' "$payload" | "$1" hook gemini --announce || exit 2

# The answer replaces the arguments, so it repeats the payload up to their end. Of two
# equal keys the last counts, which leaves the model no say.
case $call in *'{') comma= ;; *) comma=, ;; esac
printf '{"hookSpecificOutput":%s%s"sluice_call":"%s"}}}\n' "$call" "$comma" "$GEMINI_SESSION_ID"
