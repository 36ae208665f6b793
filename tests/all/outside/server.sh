# An MCP server on stdio, scripted by the folder $1: tools.json is its list, and TOOL.sh serves a call.
# shellcheck shell=sh disable=SC1090,SC1091
# It adds a line to the files `starts` and `calls` there for each start and each call.
folder=$1
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { reply '{"content":[{"type":"text","text":"'"$1"'"}]}'; }

echo $$ >>"$folder/starts"
if [ -f "$folder/start.sh" ]; then . "$folder/start.sh"; fi
while IFS= read -r line; do
    id=${line#*\"id\":}
    id=${id%%,*}
    case $line in
    *'"method":"initialize"'*)
        reply '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}'
        ;;
    *'"method":"tools/list"'*) reply "{\"tools\":$(cat "$folder/tools.json")}" ;;
    *'"method":"tools/call"'*)
        printf '%s\n' "$line" >>"$folder/calls"
        tool=${line#*\"name\":\"}
        . "$folder/${tool%%\"*}.sh"
        ;;
    esac
done
