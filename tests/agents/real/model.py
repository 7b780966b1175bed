"""A scripted model that speaks the four wire formats the agents use. It listens on loopback only."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _anthropic(step, call_id):
    if step:
        block = {"type": "tool_use", "id": call_id, "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m" + call_id, "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _item(step, call_id):
    if not step:
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if isinstance(step[1], str):
        return {"type": "custom_tool_call", "call_id": call_id, "name": step[0], "input": step[1]}
    return {"type": "function_call", "call_id": call_id, "name": step[0], "arguments": json.dumps(step[1])}


def _responses(step, call_id):
    """In this format a step may also be a list of calls, which go in one reply."""
    calls = step if step and isinstance(step[0], list) else [step]
    return [
        {"type": "response.created", "response": {"id": call_id}},
        *({"type": "response.output_item.done", "item": _item(c, f"{call_id}_{n}")} for n, c in enumerate(calls)),
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def _gemini(step, _):
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "done"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 1, "totalTokenCount": 2}}]


def _chat(step, call_id):
    delta = {"role": "assistant", "content": "done"}
    if step:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
    return [{**chunk, "choices": [{"index": 0, "delta": delta}]}, {**chunk, "choices": [ending]}, "[DONE]"]


_FORMATS = {"/messages": _anthropic, "/responses": _responses, ":streamGenerate": _gemini, "/completions": _chat}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        speak = next((speak for part, speak in _FORMATS.items() if part in self.path), None)
        if speak is None or "count_tokens" in self.path:
            return self.send_error(404)
        model, step = self.server, None
        # A request without tools asks for a title or a summary, and is no part of the script.
        if json.loads(body).get("tools") or speak is _responses:
            model.requests.append(body)
            step = model.steps.pop(0) if model.steps else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(step, f"call_{len(model.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
        return None

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Makes one tool call of `steps`, a name and its input, for each request. Then it says that it is done."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.steps, self.requests = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()
