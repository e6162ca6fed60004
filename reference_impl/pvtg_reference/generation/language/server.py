"""A vision-language model behind an OpenAI-compatible server, such as vLLM."""

import base64
import os
import time
from collections.abc import Sequence
from typing import Any, Literal

import httpx
import msgspec
from PIL import Image

from pvtg_bench import BenchError, Failure
from pvtg_bench.images import Picture, encode_image
from pvtg_reference.generation.calls import CallFailed
from pvtg_reference.generation.language.model import SERVER_VARIABLE, LanguageModel, Question

KEY_VARIABLE = "PVTG_BENCH_VLM_KEY"
PAUSES = (1.0, 4.0, 15.0)
_TRANSIENT = {408, 429, 500, 502, 503, 504}


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class _Reason(msgspec.Struct):
    message: str


class _Refusal(msgspec.Struct):
    error: _Reason


class ServedModel(LanguageModel):
    threads = 32

    def __init__(self, name: str, address: str) -> None:
        super().__init__()
        self.name = name
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise BenchError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        self._key = key
        try:
            url = httpx.URL(address.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise BenchError(f"{SERVER_VARIABLE} must look like http://HOST:8000/v1.")
        self._shown = str(url.copy_with(userinfo=b"", query=None, fragment=None))
        self._url = url.copy_with(path=url.path.rstrip("/") + "/chat/completions")

    @property
    def identity(self) -> str:
        return f"served {self.name} {self._shown}"

    @property
    def description(self) -> str:
        return f"{self.name}, behind a server"

    def check_ready(self) -> None:
        """One real question, with a picture and a schema, tries all that a run depends on."""
        picture = Picture.of(Image.new("RGB", (64, 64)))
        question = Question("Is this picture black?", Literal["Yes", "No"], (picture,))
        if isinstance(reply := self._valid_replies([question])[0], Failure):
            raise BenchError(f"{reply.reason}. The server must take images and JSON schemas.")

    def replies(self, questions: Sequence[Question]) -> list[str | Failure]:
        try:
            return [self._reply(question) for question in questions]
        except (CallFailed, msgspec.DecodeError, UnicodeError) as error:
            return [Failure(str(error))] * len(questions)

    def _reply(self, question: Question) -> str:
        response = self._post(self._body(question))
        choices = msgspec.json.decode(response.content, type=_Completion).choices
        if choices and choices[0].finish_reason == "length":
            raise CallFailed(f"the reply was cut off at {question.max_tokens} tokens")
        if not choices or not choices[0].message.content:
            raise CallFailed("the reply was empty")
        return choices[0].message.content

    def _body(self, question: Question) -> dict[str, Any]:
        files = (base64.b64encode(encode_image(image.canonical())) for image in question.images)
        content: list[dict[str, Any]] = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{file.decode()}"}}
            for file in files
        ]
        content.append({"type": "text", "text": question.prompt})
        return {
            "model": self.name,
            "messages": [{"role": "user", "content": content}],
            "max_completion_tokens": question.max_tokens,
            "temperature": question.temperature,
            "seed": question.seed,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": question.schema},
            },
            "chat_template_kwargs": {"enable_thinking": False},
        }

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for pause in (*PAUSES, None):
            try:
                response = httpx.post(
                    self._url, json=body, headers=headers, timeout=httpx.Timeout(600, connect=10)
                )
            except httpx.ConnectError, httpx.ConnectTimeout:
                if pause is None:
                    raise BenchError(
                        f"Nothing answers at {self._shown}. Start the server, or correct "
                        f"{SERVER_VARIABLE}. Finished calls are kept."
                    ) from None
            except httpx.RequestError as error:
                if pause is None:
                    raise CallFailed(f"the connection failed: {type(error).__name__}") from None
            else:
                if response.is_success:
                    return response
                if pause is None or response.status_code not in _TRANSIENT:
                    break
            time.sleep(pause or 0)
        refusal = f"{self._shown} answered {response.status_code}: {self._reason(response)!r}"
        if response.status_code in (401, 403):
            raise BenchError(f"{refusal}. Put its key in {KEY_VARIABLE}.")
        if response.status_code in (404, 405) or response.is_redirect:
            raise BenchError(
                f"{refusal}. {SERVER_VARIABLE} should end in /v1, and the server should serve "
                f"{self.name}; name another with --set language_model=NAME."
            )
        raise CallFailed(refusal)

    def _reason(self, response: httpx.Response) -> str:
        """The server's own words, which name the mend for a context that is too short."""
        try:
            said = msgspec.json.decode(response.text, type=_Refusal).error.message
        except msgspec.DecodeError:
            said = response.text
        for secret in filter(None, (self._key, self._url.password, self._url.query.decode())):
            said = said.replace(secret, "[key]")
        return said[:300]
