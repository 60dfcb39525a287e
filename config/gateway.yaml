# Every key is optional, and each value here is its default. docs/settings.md lists them all.
# Tools are declared in tools/, and what they may touch in policies/.
# `toolgated --check-config` checks all three, and `toolgate reload` applies them.

host: 127.0.0.1                   # only this machine can connect
port: 9100

auth:
  mode: api_key                   # the first keys are agent.key and admin.key, in the state folder

rate_limit: {qps: 50, burst: 100} # for each caller

log:
  level: info                     # JSON lines on standard error

tool:
  register_refresh_interval: 60   # seconds between looks for changed files
  # default_timeout_ms: 15000
  # max_result_bytes: 64KiB       # a longer result is cut; once set, on /mcp too

# providers:                      # docs/models.md; none by default
#   local: {type: openai, base_url: "http://127.0.0.1:8080/v1"}
# models:
#   default: [local/qwen3]        # provider/model, in order of fallback
