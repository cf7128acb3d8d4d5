"""A model behind an OpenAI-compatible server, through the `openai` client."""

import os
import threading
import time
from contextlib import suppress
from typing import Any

from loregym.agents.lm.completions import Completion, Request
from loregym.agents.lm.settings import KEY_VARIABLE, LMSettings
from loregym.errors import LoregymError, printable

MAX_ENUM_VALUES = 1_000  # in one schema, by OpenAI's guide to structured outputs
MAX_ERROR_CHARS = 400
CONNECT_SECONDS = 10

_ADVICE = {
    400: "if it refuses a parameter, try --set constrain=false, temperature=null or fewer examples",
    401: f"put its key in the variable {KEY_VARIABLE}",
    404: "check the model's name, and that base_url ends as the server wants, often in /v1",
    429: "lower concurrency or set requests_per_minute, and run again; no reply so far is lost",
}


class ServedModel:
    """Asks for chat completions.

    The client tries again after a timeout, a 429 or a server's error. It waits for as long as the
    server's Retry-After says, or else for ever longer.
    """

    def __init__(self, settings: LMSettings) -> None:
        try:
            import openai
        except ImportError as error:
            raise LoregymError(
                "a served model needs the openai client: in the checkout, run pip install '.[lm]'"
            ) from error
        self.identity = [settings.base_url, settings.model]
        self.concurrency = settings.concurrency
        self._settings = settings
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LoregymError(f"the variable {KEY_VARIABLE} holds characters that no key has")
        self._client = openai.OpenAI(
            base_url=settings.base_url,
            api_key=self._key or "none",  # The client wants one even where the server does not.
            max_retries=settings.retries,
            timeout=openai.Timeout(settings.timeout, connect=CONNECT_SECONDS),
        )
        self._lock = threading.Lock()
        self._is_reached = False
        self._next_start = 0.0

    def complete(self, request: Request) -> Completion:
        """Ask the server."""
        import openai

        try:
            self._wait_for_turn()
            response = self._client.chat.completions.create(**self._body(request))
        except openai.APIStatusError as error:
            raise self._failure(error.message, _ADVICE.get(error.status_code)) from None
        except (openai.OpenAIError, ValueError) as error:
            raise self._failure(str(error), "check that it is up, and base_url") from None
        try:
            return _completion(response)
        except (AttributeError, TypeError, ValueError):  # The client checks no field.
            raise self._failure(f"this is no chat completion: {response}") from None

    def _wait_for_turn(self) -> None:
        rate = self._settings.requests_per_minute
        with self._lock:
            if not self._is_reached:
                self._check_reachable()
                self._is_reached = True
            if rate:
                time.sleep(max(0, self._next_start - time.monotonic()))
                self._next_start = time.monotonic() + 60 / rate

    def _check_reachable(self) -> None:
        """With all its retries, the client would take over a minute to report a wrong address."""
        import openai

        client = self._client.with_options(max_retries=0)
        with suppress(openai.APIStatusError):  # Any answer will do.
            client.models.with_raw_response.list()

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._settings.model,
            "messages": request.messages,
            "max_completion_tokens": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        if request.schema and _enum_values(request.schema) <= MAX_ENUM_VALUES:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in body.items() if value is not None}

    def _failure(self, cause: str, advice: str | None = None) -> LoregymError:
        """A server's message may quote the key."""
        if self._key:
            cause = cause.replace(self._key, f"<{KEY_VARIABLE}>")
        cause = printable(cause[:MAX_ERROR_CHARS]).rstrip(".")
        message = f"the server at {self._settings.base_url} failed: {cause}"
        return LoregymError(f"{message}; {advice}" if advice else message)


def _completion(response: Any) -> Completion:
    """A reply with no choice or no content, such as a refusal, is an empty one."""
    choice = next(iter(response.choices), None)
    return Completion(
        text=(choice and choice.message and choice.message.content) or "",
        prompt_tokens=getattr(response.usage, "prompt_tokens", None) or 0,
        completion_tokens=getattr(response.usage, "completion_tokens", None) or 0,
        is_cut_off=bool(choice and choice.finish_reason == "length"),
        model_version=response.model or "",
    )


def _enum_values(schema: Any) -> int:
    if isinstance(schema, list):
        return sum(map(_enum_values, schema))
    if not isinstance(schema, dict):
        return 0
    return len(schema.get("enum", ())) + _enum_values(list(schema.values()))
