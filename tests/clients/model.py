"""A scripted model on loopback, in the four wire formats that the agent clients speak.

It is also the clients' proxy and package registry, and refuses all of that, so a client under test
reaches nothing else.
"""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# In the form that Gemini CLI asks for.
SUMMARY = "<state_snapshot>Summary of the conversation.</state_snapshot>"


@dataclass
class Call:
    tool: str
    arguments: dict | str
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the script's next step, then with plain text.

    A step is a `Call`, a text, or a function that is run at that moment and returns one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        # The tokens to report for each turn, to make a client compact.
        self.usage = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        # Titles and summaries are asked for without tools.
        if not request.get("tools"):
            return SUMMARY, 10
        self.requests.append(request)
        step = self.script.pop(0) if self.script else "Done."
        return step() if callable(step) else step, self.usage.pop(0) if self.usage else 10


def text_of(value):
    """Every string in a request, as the model would read it."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


def _messages(step, tokens, key):
    call = isinstance(step, Call) and step
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "mock"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, tokens, key):
    call = isinstance(step, Call) and step
    if not call:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "name": call.tool, "input": call.arguments}
    else:
        item = {"type": "function_call", "name": call.tool, "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"call_id": key, "namespace": call.namespace}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": {"id": key, **item}},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def _generate_content(step, tokens, key):
    call = isinstance(step, Call) and step
    part = {"text": step}
    if call:
        part = {"functionCall": {"name": call.tool, "args": call.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "totalTokenCount": tokens + 1}
    return [{"responseId": key, "candidates": [candidate], "usageMetadata": usage}]


def _completions(step, tokens, key):
    call = isinstance(step, Call) and step
    delta = {"content": step}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]}
    stop = "tool_calls" if call else "stop"
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"id": key, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


_FORMATS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _generate_content,
    ":generateContent": _generate_content,
    "/chat/completions": _completions,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        stream = next((f for end, f in _FORMATS.items() if path.endswith(end)), None)
        if stream is None or not path.startswith("/"):
            return self.send_error(404)
        events = stream(*self.server.answer(json.loads(body)), uuid.uuid4().hex)
        self.send_response(200)
        if path.endswith(":generateContent"):
            self.send_header("content-type", "application/json")
            self.end_headers()
            return self.wfile.write(json.dumps(events[0]).encode())
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass
