"""A scripted model on loopback, in the four wire formats that the agent clients speak.

It is also the clients' proxy and package registry, and refuses all of that, so a client under test
reaches nothing else.
"""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    tool: str
    arguments: dict | str
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the script's next step, then with plain text.

    A step is a `Call`, or a function that is run at that moment and returns one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        # Titles, summaries and routing are asked for without tools.
        if not request.get("tools"):
            return None
        self.requests.append(request)
        step = self.script.pop(0) if self.script else None
        return step() if callable(step) else step


def text_of(value):
    """Every string in a request, as the model would read it."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


def _messages(call, key):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 10, "output_tokens": 1}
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


def _responses(call, key):
    if not call:
        content = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "name": call.tool, "input": call.arguments}
    else:
        item = {"type": "function_call", "name": call.tool, "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"call_id": key, "namespace": call.namespace}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": {"id": key, **item}},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def _generate_content(call, key):
    part = {"text": "Done."}
    if call:
        part = {"functionCall": {"name": call.tool, "args": call.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": key, "candidates": [candidate]}]


def _completions(call, key):
    delta = {"content": "Done."}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]}
    stop = "tool_calls" if call else "stop"
    return [
        {"id": key, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
    ]


_FORMATS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _generate_content,
    "/chat/completions": _completions,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        stream = next((f for end, f in _FORMATS.items() if path.endswith(end)), None)
        if stream is None or not path.startswith("/"):
            return self.send_error(404)
        events = stream(self.server.answer(json.loads(body)), uuid.uuid4().hex)
        self.send_response(200)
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
