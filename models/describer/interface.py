"""What is asked of a vision-language model, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from models.errors import OddsightError

MAX_NEW_TOKENS = 48


class DescriberError(OddsightError):
    """There is no usable answer, and asking again would give the same."""


@dataclass(slots=True)
class Tokens:
    """What has been spent, on answers of no use too."""

    prompt: int = 0
    completion: int = 0


class Sight(Protocol):
    """Some frames, of which questions are asked one by one. No question sees another."""

    def odds_of_yes(self, question: str) -> float:
        """The log of how much likelier yes is than no."""

    def answer(self, question: str) -> str: ...


class Describer(Protocol):
    name: str
    most_checks: int  # How many concepts it is worth asking about.

    def show(self, jpegs: Sequence[bytes], spent: Tokens) -> Sight: ...

    def complete(self, prompt: str) -> list[str]:
        """A few ways in which the prompt's last line may go on."""
