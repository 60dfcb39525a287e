#!/bin/sh
# Has Codex follow a skill, with the gateway as its model and its tools. See docs/skills.md.
# Usage, as the command of a driver: drive-codex.sh PROGRAM MODEL [OPTION...]
set -eu
program=$1 model=$2
shift 2

export CODEX_HOME=/tmp/codex TMPDIR=/tmp/scratch # it distrusts a home within the latter
mkdir "$CODEX_HOME" "$TMPDIR"
cat >"$CODEX_HOME/config.toml" <<END
approval_policy = "never"
model_provider = "gateway"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false }

[model_providers.gateway]
name = "gateway"
base_url = "$TOOLGATE_URL/v1"
env_key = "TOOLGATE_KEY"
wire_api = "responses"

[mcp_servers.gateway]
url = "$TOOLGATE_URL/mcp"
bearer_token_env_var = "TOOLGATE_KEY"
required = true
default_tools_approval_mode = "approve"
END

# Its own sandbox cannot be built inside ours, which is the wall.
{
    echo "Do the task at the end by following this skill. Its files are in $SKILL_DIR."
    cat "$SKILL_DIR/SKILL.md"
    printf '\n# The task\n\n'
    cat
} | "$program" exec --model "$model" --ephemeral --skip-git-repo-check \
    --sandbox danger-full-access "$@" -
