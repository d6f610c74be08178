"""The bytes that each provider sends, for `WireServer`."""

import itertools
import json

PROMPT_TOKENS = 42
CACHED = {}  # further fields of Anthropic's usage
BROKEN = "The model runner stopped unexpectedly"
SIGNATURE = "c2lnbmVk"
_call_numbers = itertools.count(1)


def _fragments(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


class OllamaFormat:
    content_type = "application/x-ndjson"

    def __init__(self, provider, request):
        self.model = request["model"]

    def start(self):
        return ""

    def thinking(self, text):
        return self._line({"content": "", "thinking": text})

    def token(self, text):
        return self._line({"content": text})

    def call(self, name, arguments):
        try:
            function = {"name": name, "arguments": dict(json.loads(arguments or "{}").items())}
        except (ValueError, AttributeError) as error:  # the server parses them itself
            return json.dumps({"error": f"error parsing tool call: raw='{arguments}', err={error}"}) + "\n"
        return self._line({"content": "", "tool_calls": [{"function": function}]})

    def end(self, ending, count):
        if ending in ("error", "overloaded"):
            return json.dumps({"error": BROKEN if ending == "error" else "server overloaded"}) + "\n"
        reason = "length" if ending == "truncated" else "stop"  # Ollama has no word for a refusal
        counts = {"prompt_eval_count": PROMPT_TOKENS, "eval_count": count}
        counts["prompt_eval_duration"] = int(self.reading * 1e9)
        return self._line({"content": ""}, done=True, done_reason=reason, **counts)

    def _line(self, message, done=False, **rest):
        return (
            json.dumps(
                {"model": self.model, "message": {"role": "assistant", **message}, "done": done, **rest}
            )
            + "\n"
        )


class OpenAIFormat:
    content_type = "text/event-stream"

    def __init__(self, provider, request):
        self.groq = provider == "groq"
        self.model = request["model"]
        self.wants_usage = request.get("stream_options", {}).get("include_usage")
        self.calls = 0

    def start(self):
        return self._delta({"role": "assistant", "content": ""})

    def thinking(self, text):
        return self._delta({"reasoning" if self.groq else "reasoning_content": text})

    def token(self, text):
        return self._delta({"content": text})

    def chunk(self, fields):
        """A delta in some server's own shape. `timings` goes beside the choices, as llama.cpp sends it."""
        return self._chunk([], **fields) if "timings" in fields else self._delta(fields)

    def refusal(self, text):
        return self._delta({"refusal": text})

    def call(self, name, arguments):
        first = {"id": f"call_{next(_call_numbers)}", "type": "function", "function": {"name": name}}
        parts = [first, *({"function": {"arguments": piece}} for piece in _fragments(arguments))]
        self.calls += 1
        return "".join(self._delta({"tool_calls": [{"index": self.calls - 1, **part}]}) for part in parts)

    def whole(self, text, ending):
        """The reply to a request that is not streamed."""
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "message": message, "finish_reason": self._reason(ending)}
        return {
            "object": "chat.completion",
            "model": self.model,
            "choices": [choice],
            "usage": self._usage(1),
        }

    def end(self, ending, count):
        done = "data: [DONE]\n\n"
        if ending in ("error", "overloaded"):
            message = BROKEN if ending == "error" else "The server is overloaded"
            if self.groq:
                return self._delta({}, "stop", x_groq={"error": message}) + done
            return f"data: {json.dumps({'error': {'message': message, 'type': 'server_error'}})}\n\n"
        reason, usage = self._reason(ending), self._usage(count)
        if self.groq:
            return self._delta({}, reason, x_groq={"usage": usage}) + done
        return self._delta({}, reason) + (self._chunk([], usage=usage) if self.wants_usage else "") + done

    def _reason(self, ending):
        usual = "tool_calls" if self.calls else "stop"
        return {"truncated": "length", "refused": "content_filter"}.get(ending, usual)

    def _usage(self, count):
        return {
            "prompt_tokens": PROMPT_TOKENS,
            "completion_tokens": count,
            "total_tokens": PROMPT_TOKENS + count,
        }

    def _delta(self, delta, reason=None, **rest):
        return self._chunk([{"index": 0, "delta": delta, "finish_reason": reason}], **rest)

    def _chunk(self, choices, **rest):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": self.model}
        return f"data: {json.dumps({**head, 'choices': choices, **rest})}\n\n"


class AnthropicFormat:
    content_type = "text/event-stream"

    def __init__(self, provider, request):
        self.model = request["model"]
        self.block = None
        self.index = -1

    def start(self):
        usage = {"input_tokens": PROMPT_TOKENS, "output_tokens": 1, **CACHED}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": self.model}
        return self._event("message_start", message={**message, "usage": usage}) + self._event("ping")

    def thinking(self, text):
        return self._delta("thinking", text) + self._add("signature_delta", signature=SIGNATURE)

    def token(self, text):
        return self._delta("text", text)

    def call(self, name, arguments):
        opening = self._open("tool_use", id=f"toolu_{next(_call_numbers)}", name=name, input={})
        pieces = ["", *_fragments(arguments)]
        return opening + "".join(self._add("input_json_delta", partial_json=piece) for piece in pieces)

    def end(self, ending, count):
        if ending in ("error", "overloaded"):
            kind, message = ("api_error", BROKEN) if ending == "error" else ("overloaded_error", "Overloaded")
            return self._event("error", error={"type": kind, "message": message})
        usual = "tool_use" if self.block == "tool_use" else "end_turn"
        reason = {"truncated": "max_tokens", "refused": "refusal"}.get(ending, usual)
        last = self._event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": count})
        return self._close_block() + last + self._event("message_stop")

    def _delta(self, kind, text):
        opening = "" if self.block == kind else self._open(kind, **{kind: ""})
        return opening + self._add(f"{kind}_delta", **{kind: text})

    def _open(self, kind, **fields):
        closing = self._close_block()
        self.block, self.index = kind, self.index + 1
        return closing + self._event(
            "content_block_start", index=self.index, content_block={"type": kind, **fields}
        )

    def _add(self, kind, **fields):
        return self._event("content_block_delta", index=self.index, delta={"type": kind, **fields})

    def _close_block(self):
        return self._event("content_block_stop", index=self.index) if self.block else ""

    def _event(self, name, **data):
        return f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"


FORMATS = {
    "ollama": OllamaFormat,
    "groq": OpenAIFormat,
    "openai": OpenAIFormat,
    "compatible": OpenAIFormat,
    "anthropic": AnthropicFormat,
}


def listed_capabilities(provider, has):
    """The fields in which a provider tells what a model has."""
    if provider == "ollama":
        return {
            "capabilities": ["completion", *["tools"] * ("tools" in has), *["vision"] * ("images" in has)]
        }
    if provider == "anthropic":
        names = {"structured_outputs": "schema", "image_input": "images"}
        return {"capabilities": {theirs: {"supported": ours in has} for theirs, ours in names.items()}}
    if provider == "openai":
        return {}
    return {
        "supported_features": ["tools"] * ("tools" in has) + ["structured_outputs"] * ("schema" in has),
        "input_modalities": ["text", *["image"] * ("images" in has)],
    }


def offered_tools(request):
    """The names of the tools that a request in any format lets the model call."""
    if request.get("tool_choice") in ("none", {"type": "none"}):
        return []
    return [tool.get("function", tool)["name"] for tool in request.get("tools", [])]


def tool_results(request):
    """The text of each tool result in a request in any format."""
    parts = [
        part
        for message in request["messages"]
        for part in (message["content"] if isinstance(message.get("content"), list) else [message])
    ]
    return [part.get("content", "") for part in parts if part.get("role") == "tool" or "tool_use_id" in part]


# status: (message, OpenAI's and Groq's code, Anthropic's type)
ERRORS = {
    400: ("Bad request", None, "invalid_request_error"),
    401: ("Invalid API key", "invalid_api_key", "authentication_error"),
    404: ("The model was not found", "model_not_found", "not_found_error"),
    413: (
        "Limit 8000 on tokens per minute (TPM), requested 9000",
        "rate_limit_exceeded",
        "request_too_large",
    ),
    429: ("Rate limit reached on tokens per minute (TPM)", "rate_limit_exceeded", "rate_limit_error"),
    503: ("Server busy, please try again", None, "overloaded_error"),
    529: ("Overloaded", None, "overloaded_error"),
}


def error_body(provider, status, message=None, code=None):
    usual_message, usual_code, kind = ERRORS.get(status, ("Internal error", None, "api_error"))
    message = message or usual_message
    if provider == "ollama":
        return {"error": message}
    if provider == "anthropic":
        return {"type": "error", "error": {"type": kind, "message": message}}
    return {"error": {"message": message, "type": "error", "code": code or usual_code}}
