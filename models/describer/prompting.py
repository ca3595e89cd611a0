"""PV-VTT's single-frame prompt, guarded against a wrong label.

Told "robbery: gun, mask", a small model writes that a masked man holds a gun, whatever the frame shows.
So it is first asked, with no hint, whether it sees each thing. Only what it confirms goes into the prompt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from models.detector import TAMPERING, UNUSUAL
from models.errors import OddsightError

if TYPE_CHECKING:
    from models.describer.local import LocalModel

LABEL_ODDS, CONCEPT_ODDS = 0.25, 1.0  # A concept in the prompt is likely to be repeated, so it must be surer.
MOST_CHECKS = 4
ASK = "Describe what is happening in this image in one short sentence."
ASK_ABOUT_IT = "Describe the incident and where it happens in one short sentence. Mention only what is visible."


class DescriberError(OddsightError):
    """The answer is of no use, and asking again would give the same one."""


@dataclass(frozen=True, slots=True)
class Description:
    text: str
    supports_label: bool | None
    model: str
    prompt_tokens: int


def describe(model: "LocalModel", jpeg: bytes, label: str, paths: Sequence[Sequence[str]]) -> Description:
    sight = model.show(jpeg)

    def sees(thing: str, odds: float = CONCEPT_ODDS) -> bool:
        return sight.odds_of_yes(f"Does this image show {_words(thing)}? Answer yes or no.") > odds

    prompt = ASK
    # One frame shows neither speed nor what is usual for a camera, so these labels are no hint and get no opinion.
    supports_label = None if label in (UNUSUAL, TAMPERING) else sees(label, LABEL_ODDS)
    if supports_label:
        seen = set(filter(sees, list(dict.fromkeys(node for path in paths for node in path))[:MOST_CHECKS]))
        prompt = hinted(label, [[node for node in path if node in seen] for path in paths])
    return Description(first_sentence(sight.answer(prompt)), supports_label, model.name, sight.prompt_tokens)


def hinted(label: str, paths: Sequence[Sequence[str]]) -> str:
    clues = "; ".join(dict.fromkeys(", ".join(map(_words, path)) for path in paths if path))
    return (
        f"This security camera image shows an incident: {_words(label)}. "
        f"{f'Clues: {clues}. ' * bool(clues)}{ASK_ABOUT_IT}"
    )


def first_sentence(answer: str) -> str:
    text = " ".join(answer.split())
    if len(re.findall(r"[^\W\d]{2,}", text)) < 2:
        raise DescriberError("The describer gave no sentence.")
    if whole := re.match(r".+?[.!?][\"']?(?= [A-Z]|$)", text):
        return whole[0]
    return f"{text.rpartition(',')[0] or text}."  # It ran out of tokens.


def _words(text: str) -> str:
    """Letters and digits only, so that a phrase cannot end the prompt's sentence or act as a control token."""
    return " ".join(re.findall(r"[^\W_]+", text))[:100]
