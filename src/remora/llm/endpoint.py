"""A model behind an OpenAI-compatible `/chat/completions`. It gets `llm_key`, and no key found anywhere else."""

import json
import time
from typing import Any

import httpx

from remora import limits
from remora.errors import Invalid
from remora.llm.address import endpoint_url, is_loopback, key_headers
from remora.llm.exchange import Answer, Failure, Query, Tokens, cause_of_status
from remora.settings import Settings

# A small model on a laptop takes minutes.
_REPLY_SECONDS = 300.0
_CONNECT_SECONDS = 10.0
_IF_SILENT = "Remora tries again by itself; if this lasts, check the server at llm_url."
_ADVICE = {
    401: "The key is wrong or has expired: set a new one with `remora model use URL --key`.",
    402: "The account's balance has run out.",
    403: "The key may not use this model.",
    404: "Check llm_url and llm_model.",
}


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._url = endpoint_url("llm_url", settings.llm_url or "", "/chat/completions")
        if not settings.llm_model:
            raise Invalid("Name the model to ask for at that address (llm_model).")
        self._host, self._model = self._url.netloc.decode(), settings.llm_model
        self._headers = key_headers("llm_key", settings.llm_key.get_secret_value() if settings.llm_key else None)
        self._plain = False
        self.name = f"{self._model}@{self._host}"

    def ask(self, query: Query) -> Answer:
        try:
            return self._ask(query, self._plain)
        except Failure as failure:
            if failure.cause != "request" or self._plain:
                raise
        answer = self._ask(query, plain=True)
        self._plain = True
        return answer

    def _ask(self, query: Query, plain: bool) -> Answer:
        """`plain` is for servers that refuse JSON mode or a temperature, as some do."""
        messages = [{"role": "system", "content": query.system}, {"role": "user", "content": query.text}]
        body: dict[str, Any] = {"model": self._model, "messages": messages, "stream": False}
        body["max_completion_tokens" if self._url.host == "api.openai.com" else "max_tokens"] = query.max_tokens
        if not plain:
            body |= {"response_format": self._format(query), "temperature": 0.2}
        # It would otherwise think at high effort.
        if self._url.host == "api.deepseek.com":
            body["thinking"] = {"type": "disabled"}
        content = self._post(body)
        try:
            reply = json.loads(content)
            choice = reply["choices"][0]
            text, cut_off = choice["message"].get("content") or "", choice.get("finish_reason") == "length"
            if choice.get("finish_reason") == "insufficient_system_resource":
                raise Failure("silent", f"{self._host} was too busy to finish its answer.")
            return Answer(str(text), self.name, _tokens(reply.get("usage")), cut_off)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failure("silent", f"{self._host} did not answer with a chat completion. Check llm_url.") from None

    def _format(self, query: Query) -> dict[str, Any]:
        """Local servers hold a small model to a schema. DeepSeek and many others have only the plain JSON mode."""
        if not is_loopback(self._url.host):
            return {"type": "json_object"}
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": _unbounded(query.schema)}}

    def _post(self, body: dict[str, Any]) -> bytes:
        deadline, content = time.monotonic() + _REPLY_SECONDS, bytearray()
        try:
            with httpx.stream(
                "POST",
                self._url,
                content=json.dumps(body),
                headers={"Content-Type": "application/json", **self._headers},
                timeout=httpx.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS),
                trust_env=not is_loopback(self._url.host),
            ) as response:
                if not response.is_success:
                    raise self._refusal(response)
                # A busy server sends blank lines to keep the connection open, which no timeout would end.
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline or len(content) > limits.MODEL_REPLY_BYTES:
                        raise Failure("silent", f"{self._host} did not finish its answer. {_IF_SILENT}")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Failure(
                "passing", f"{self._host} cannot be reached ({str(error) or type(error).__name__})."
            ) from None
        except httpx.HTTPError as error:
            raise Failure(
                "silent", f"{self._host} did not finish its answer ({type(error).__name__}). {_IF_SILENT}"
            ) from None
        return bytes(content)

    def _refusal(self, response: httpx.Response) -> Failure:
        # Not the body, which may repeat the key or the text.
        status, wait = response.status_code, response.headers.get("retry-after", "")
        message = f"{self._host} answered {status} {response.reason_phrase}. {_ADVICE.get(status, '')}".strip()
        return Failure(cause_of_status(status), message, float(wait) if wait.isdecimal() else 0)


def _unbounded(schema: Any) -> Any:
    """llama.cpp spells a length out in its grammar, and refuses a long one."""
    if isinstance(schema, dict):
        return {name: _unbounded(value) for name, value in schema.items() if name not in ("maxLength", "maxItems")}
    return list(map(_unbounded, schema)) if isinstance(schema, list) else schema


def _tokens(usage: Any) -> Tokens | None:
    if not usage or not usage.get("prompt_tokens"):
        return None
    sent = int(usage["prompt_tokens"])
    cached = usage.get("prompt_cache_hit_tokens") or (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # Some count reasoning in the total alone.
    output = max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - sent)
    return Tokens(*(max(int(count or 0), 0) for count in (sent, output, cached, reasoning)))
