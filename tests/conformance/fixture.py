"""What the official suite expects a server to offer, on the scripted server's protocol code.

Usage: PYTHONPATH=tests/fixtures/scripted fixture.py stdio|http REVISION FOLDER
"""
import base64
import io
import os
import re
import struct
import sys
import time
import wave
import zlib

from server import Offer, Server, says, text
from session import CAPABILITY_OF, InputRequired, Refusal
from stdio import serve_stdio
from verbatim import dumps
from web import serve_web

offer = Offer()
STRING = {"type": "string"}
PAUSE_S = 0.05


def one_pixel():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"\0\xff\0\0"), b"IEND"]))


def silence():
    out = io.BytesIO()
    with wave.open(out, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x80" * 8)
    return out.getvalue()


IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(one_pixel()).decode()}
AUDIO = {"type": "audio", "mimeType": "audio/wav", "data": base64.b64encode(silence()).decode()}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "In."}}


def having(**properties):
    return {"type": "object", "properties": properties}


def form(message, **properties):
    return {"method": "elicitation/create",
            "params": {"message": message, "requestedSchema": having(**properties)}}


def sample(prompt):
    return {"method": "sampling/createMessage",
            "params": {"messages": [{"role": "user", "content": text(prompt)}], "maxTokens": 100}}


QUESTIONS = {"user_name": form("Who are you?", name=STRING), "greeting": sample("Greet me."),
             "client_roots": {"method": "roots/list", "params": {}}}
FIXED_CONTENTS = {
    "test_simple_text": [text("This is a simple text response for testing.")],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [embedded("test://embedded-resource")],
    "test_multiple_content_types": [text("Three kinds:"), IMAGE, embedded("test://mixed")],
}
CHOICES = ["option1", "option2", "option3"]
TITLED = [{"const": choice, "title": choice.title()} for choice in CHOICES]
FIXED_QUESTIONS = {
    "test_elicitation_sep1034_defaults": {"form": form(
        "Keep the defaults?",
        name={**STRING, "default": "John Doe"}, age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5}, verified={"type": "boolean", "default": True},
        status={**STRING, "enum": ["active", "inactive", "pending"], "default": "active"})},
    "test_elicitation_sep1330_enums": {"form": form(
        "Choose.",
        untitledSingle={**STRING, "enum": CHOICES}, titledSingle={**STRING, "oneOf": TITLED},
        legacyEnum={**STRING, "enum": CHOICES, "enumNames": ["One", "Two", "Three"]},
        untitledMulti={"type": "array", "items": {**STRING, "enum": CHOICES}},
        titledMulti={"type": "array", "items": {"anyOf": TITLED}})},
    "test_missing_capability": {"greeting": QUESTIONS["greeting"]},
    "test_streaming_elicitation": {"user_name": QUESTIONS["user_name"]},
    "test_input_required_result_elicitation": {"user_name": QUESTIONS["user_name"]},
    "test_input_required_result_sampling": {"capital_question": sample("Name France's capital.")},
    "test_input_required_result_list_roots": {"client_roots": QUESTIONS["client_roots"]},
}


def add_tool(name, function):
    function.__name__ = name
    offer.tool()(function)


def answers_to(call, questions, state=None):
    given = call.params.get("inputResponses") or {}
    if not all(isinstance(answer, dict) for answer in given.values()):
        raise Refusal(-32602, "each of inputResponses must be an object")
    return call.ask(questions, state)


for name, content in FIXED_CONTENTS.items():
    add_tool(name, lambda call, content=content: {"content": content})
for name, questions in FIXED_QUESTIONS.items():
    add_tool(name, lambda call, questions=questions: says(answers_to(call, questions)))


@offer.tool()
def test_error_handling(call):
    return {**says("This tool always fails."), "isError": True}


@offer.tool()
def test_tool_with_progress(call):
    for done in (0, 50, 100):
        call.progress(progress=done, total=100)
        time.sleep(PAUSE_S)
    return says("Done.")


@offer.tool()
def test_tool_with_logging(call):
    for line in ("Tool execution started", "Tool processing data", "Tool execution completed"):
        call.log("info", line)
        time.sleep(PAUSE_S)
    return says("Done.")


@offer.tool()
def test_logging_tool(call):
    call.log("info", "Only for a client that asked.")
    return says("Done.")


@offer.tool(having(prompt=STRING))
def test_sampling(call):
    return says(call.ask({"reply": sample(call.arguments["prompt"])}))


@offer.tool(having(message=STRING))
def test_elicitation(call):
    return says(call.ask({"reply": form(call.arguments["message"], username=STRING, email=STRING)}))


@offer.tool()
def test_input_required_result_request_state(call):
    question = form("Go on?", ok={"type": "boolean"})
    answers_to(call, {"confirm": question}, call.session.server.instance)
    return says("state-ok")


add_tool("test_input_required_result_tampered_state",
         lambda call: test_input_required_result_request_state(call))


@offer.tool()
def test_input_required_result_multiple_inputs(call):
    return says(answers_to(call, QUESTIONS, call.session.server.instance))


@offer.tool()
def test_input_required_result_multi_round(call):
    last = {"step2": form("Which colour?", color=STRING)}
    if call.params.get("requestState") != "second":
        answers_to(call, {"step1": QUESTIONS["user_name"]}, "first")
        if call.session.is_stateless:
            raise InputRequired(last, "second")
    return says(answers_to(call, last, "second"))


@offer.tool()
def test_input_required_result_capabilities(call):
    return says(answers_to(call, {key: question for key, question in QUESTIONS.items()
                                  if CAPABILITY_OF[question["method"]] in call.capabilities()}))


def change_list(call, kind):
    """Every process of this server must list the same, so the change goes by way of a file."""
    items = offer.lists[kind]
    draft = os.path.join(call.session.server.folder, "draft")
    with open(draft, "w") as file:
        file.write(dumps(items + [{**items[0], "name": f"added_{time.time_ns()}"}]))
    os.replace(draft, os.path.join(call.session.server.folder, kind + ".json"))
    return says("Changed.")


add_tool("test_trigger_tool_change", lambda call: change_list(call, "tools"))
add_tool("test_trigger_prompt_change", lambda call: change_list(call, "prompts"))


@offer.tool(having(region={**STRING, "x-mcp-header": "Region"}))
def test_mirrored_header(call):
    return says(call.arguments)


@offer.tool({
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"address": {"$anchor": "addressDef", **having(street=STRING, city=STRING)}},
    **having(name=STRING, address={"$ref": "#/$defs/address"}, phone=STRING, email=STRING),
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["address"]}, "then": {"required": ["name"]}, "else": {"maxProperties": 2},
    "additionalProperties": False})
def json_schema_2020_12_tool(call):
    return says(call.arguments)


@offer.prompt()
def test_simple_prompt(call):
    return [text("This is a simple prompt for testing.")]


@offer.prompt("arg1", "arg2")
def test_prompt_with_arguments(call):
    return [text("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'".format(**call.arguments))]


@offer.prompt("resourceUri")
def test_prompt_with_embedded_resource(call):
    return [embedded(call.arguments["resourceUri"]), text("Read that.")]


@offer.prompt()
def test_prompt_with_image(call):
    return [IMAGE, text("Look at that.")]


@offer.prompt()
def test_input_required_result_prompt(call):
    return [text(answers_to(call, {"user_context": form("About what?", context=STRING)}))]


RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Some text."},
    "test://static-binary": {"mimeType": "image/png", "blob": IMAGE["data"]},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watch this."},
}


def read(call, uri):
    match = re.fullmatch("test://template/([^/]+)/data", uri)
    if match:
        return {"mimeType": "application/json", "text": dumps({"id": match[1]})}
    return RESOURCES.get(uri)


offer.read = read
offer.other_tool = lambda call: says("One that was added.")
offer.complete = lambda call: {"completion": {"values": ["paris", "park"], "hasMore": False}}
offer.lists["resources"] = [{"uri": uri, "name": uri[7:], "description": uri} for uri in RESOURCES]
offer.lists["resourceTemplates"] = [{"uriTemplate": "test://template/{id}/data", "name": "data"}]

transport, revision, folder = sys.argv[1:]
server = Server(offer, revision, folder=folder, name="fixture")
server.watch_lists()
if transport == "stdio":
    serve_stdio(server)
else:
    serve_web(server, transport)
