# These two lines choose the model. Here it is the scripted one that run.sh starts.
providers: {main: {type: openai, base_url: "${MODEL_URL}"}}
models: {default: [main/scripted]}

skills:
  overrides:
    announce: {driver: agent, session: {tools: [chat.post]}}
