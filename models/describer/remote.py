"""Any OpenAI-compatible server. No picture goes there unless it has been blurred."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import openai

from models.describer.interface import MAX_NEW_TOKENS, DescriberError, Tokens
from models.errors import OddsightError

YES_ODDS, NO_ODDS = 2.0, -6.0  # Servers give words, not odds.
UNREPORTED_TOKENS = 1000  # What a request counts as if the server does not say, so that the budget still binds.


class RemoteModel:
    most_checks = 1  # Each is a request, and pays for the picture again.

    def __init__(self, name: str, url: str, key: str, timeout_s: float, blur: Callable[[bytes], bytes]) -> None:
        self.name, self._blur, self._timeout_s = name, blur, timeout_s
        http = openai.DefaultHttpxClient(follow_redirects=False)
        self._client = openai.OpenAI(base_url=url, api_key=key, timeout=timeout_s, max_retries=1, http_client=http)

    def show(self, jpegs: Sequence[bytes], spent: Tokens) -> RemoteSight:
        try:
            urls = [f"data:image/jpeg;base64,{base64.b64encode(self._blur(jpeg)).decode()}" for jpeg in jpegs]
        except Exception as error:
            raise DescriberError(f"The frame could not be blurred, so nothing was sent: {error}") from error
        return RemoteSight(self, [{"type": "image_url", "image_url": {"url": url}} for url in urls], spent)

    def complete(self, prompt: str) -> list[str]:
        answer = self.ask(f"Finish the last line in the same way. Reply with that line alone.\n\n{prompt}", Tokens())
        return [line.rpartition(":")[2] for line in answer.splitlines()]

    def ask(self, content: Any, spent: Tokens, most_tokens: int = MAX_NEW_TOKENS) -> str:
        """No error quotes the server, whose words may hold the key."""
        try:
            reply = self._client.chat.completions.create(
                model=self.name, messages=[{"role": "user", "content": content}], max_tokens=most_tokens, temperature=0
            )
            usage, choice = reply.usage, reply.choices[0]
            spent.prompt += max(int(usage.prompt_tokens), 0) if usage else UNREPORTED_TOKENS
            spent.completion += max(int(usage.completion_tokens), 0) if usage else 0
            refused, text = choice.message.refusal or choice.finish_reason == "content_filter", choice.message.content
            answer = (text or "").strip()
        except openai.APITimeoutError:
            raise OddsightError(f"The describer did not answer within {self._timeout_s:g} s.") from None
        except openai.APIConnectionError:
            raise OddsightError("The describer cannot be reached. Check ODDSIGHT_DESCRIBER_URL.") from None
        except openai.APIStatusError as error:
            raise _explained(error.status_code) from None
        except openai.APIError, AttributeError, IndexError, KeyError, TypeError, ValueError:
            raise DescriberError("The describer's reply is not a chat completion. Check its URL.") from None
        if refused:
            raise DescriberError("The describer refused to answer.")
        return answer


@dataclass(frozen=True, slots=True)
class RemoteSight:
    model: RemoteModel
    pictures: list[dict[str, Any]]
    spent: Tokens

    def odds_of_yes(self, question: str) -> float:
        return YES_ODDS if re.match(r"\W*yes\b", self.answer(question, most_tokens=16), re.IGNORECASE) else NO_ODDS

    def answer(self, question: str, most_tokens: int = MAX_NEW_TOKENS) -> str:
        return self.model.ask([*self.pictures, {"type": "text", "text": question}], self.spent, most_tokens)


def _explained(status: int) -> OddsightError:
    if status == 429:
        return OddsightError("The describer is over its rate limit or quota.")
    if status >= 500 or status == 408:
        return OddsightError(f"The describer answered {status}.")
    setting = "KEY" if status in (401, 403) else "URL and ODDSIGHT_DESCRIBER"
    return DescriberError(f"The describer answered {status}. Check ODDSIGHT_DESCRIBER_{setting}.")
