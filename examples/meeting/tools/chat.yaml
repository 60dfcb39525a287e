name: chat
type: mcp
transport: stdio
command: [./bin/chat_server.py]
