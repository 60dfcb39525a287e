#!/bin/sh
# Has Claude Code follow a skill, with the gateway as its model and its tools. See docs/skills.md.
# Usage, as the command of a driver: drive-claude.sh PROGRAM MODEL [OPTION...]
set -eu
program=$1 model=$2
shift 2

cat >/tmp/mcp.json <<END
{"mcpServers": {"gateway": {"type": "http", "url": "$TOOLGATE_URL/mcp",
                            "headers": {"Authorization": "Bearer $TOOLGATE_KEY"}}}}
END
{
    echo "Do the task by following this skill. Its files are in $SKILL_DIR."
    cat "$SKILL_DIR/SKILL.md"
} >/tmp/skill.md

export ANTHROPIC_BASE_URL="$TOOLGATE_URL" ANTHROPIC_API_KEY="$TOOLGATE_KEY"
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
# Each of its own names means ours. To --model, "default" would be one of those.
export ANTHROPIC_DEFAULT_SONNET_MODEL="$model" ANTHROPIC_DEFAULT_OPUS_MODEL="$model"
export ANTHROPIC_DEFAULT_HAIKU_MODEL="$model"

# Its own shell needs no asking, as the sandbox is the wall.
exec "$program" --bare --print --model sonnet --no-session-persistence \
    --append-system-prompt-file /tmp/skill.md --add-dir "$SKILL_DIR" \
    --strict-mcp-config --mcp-config /tmp/mcp.json \
    --permission-mode dontAsk --allowedTools Bash,Read,Edit,mcp__gateway "$@"
