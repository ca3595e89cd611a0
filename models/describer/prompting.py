"""PV-VTT's single-frame prompt, guarded against a wrong label.

Told "robbery: gun, mask", a small model writes that a masked man holds a gun, whatever the frame shows.
So it is first asked, with no hint, whether it sees each thing. Only what it confirms goes into the prompt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from models.describer.interface import Describer, DescriberError, Tokens
from models.detector import TAMPERING, UNUSUAL

# What is in the prompt is likely to be repeated, so it must be surer than an opinion. The small model leans to no.
OPINION_ODDS, HINT_ODDS, CONCEPT_ODDS = -1.0, 0.0, 1.0
ASK = "Describe what is happening in this image in one short sentence."
ASK_ABOUT_IT = "Describe the incident and where it happens in one short sentence. Mention only what is visible."
WEAPONS = re.compile(r"\b(?:hand|shot)?(gun|pistol|rifle|firearm|knife|knives|machete|weapon|bomb)", re.IGNORECASE)
REFUSAL = re.compile(r"(?:I'?m |I am )?(?:sorry|unable)|I (?:can ?not|can.t|won.t)|As an AI", re.IGNORECASE)
LONGEST = 400


@dataclass(frozen=True, slots=True)
class Description:
    text: str
    supports_label: bool | None
    model: str
    prompt_tokens: int
    completion_tokens: int


def describe(
    model: Describer, jpeg: bytes, label: str, paths: Sequence[Sequence[str]], spent: Tokens | None = None
) -> Description:
    """`spent` is counted up even if this fails."""
    sight = model.show([jpeg], spent := spent or Tokens())

    def odds(thing: str, question: str = "Does this image show {}? Answer yes or no.") -> float:
        return sight.odds_of_yes(question.format(_words(thing)))

    def sees(thing: str) -> bool:
        return odds(thing) > CONCEPT_ODDS

    prompts, supports_label = [ASK], None
    # One frame shows neither speed nor what is usual for a camera, so these labels are no hint and get no opinion.
    if label not in (UNUSUAL, TAMPERING):
        supports_label = (belief := odds(label)) > OPINION_ODDS
        if belief > HINT_ODDS and all(odds(path[0], "Is there {} in this image?") > HINT_ODDS for path in paths[:1]):
            seen = set(filter(sees, list(dict.fromkeys(node for path in paths for node in path))[: model.most_checks]))
            prompts.insert(0, hinted(label, [[node for node in path if node in seen] for path in paths]))
    for prompt in prompts:
        text = first_sentence(sight.answer(prompt))
        if all(sees(f"a {weapon}") for weapon in sorted(set(WEAPONS.findall(text.lower())))):
            return Description(text, supports_label, model.name, spent.prompt, spent.completion)
    raise DescriberError("The describer named a weapon that it then did not see, so its sentence was withheld.")


def hinted(label: str, paths: Sequence[Sequence[str]]) -> str:
    clues = "; ".join(dict.fromkeys(", ".join(map(_words, path)) for path in paths if path))
    return (
        f"This security camera image shows an incident: {_words(label)}. "
        f"{f'Clues: {clues}. ' * bool(clues)}{ASK_ABOUT_IT}"
    )


def first_sentence(answer: str) -> str:
    text = "".join(filter(str.isprintable, " ".join(answer.split())))[:LONGEST]
    if REFUSAL.match(text):
        raise DescriberError("The describer refused to answer.")
    whole = re.match(r".+?[.!?][\"']?(?= [A-Z]|$)", text)
    text = whole[0] if whole else f"{text.rpartition(',')[0] or text}."  # Else it ran out of tokens.
    words = re.findall(r"[^\W\d_]{2,}", text.lower())
    if len(set(words)) < max(2, len(words) / 3) or len("".join(words)) < len(text) / 2:
        raise DescriberError("The describer gave no sentence.")
    return text


def _words(text: str) -> str:
    """Letters and digits only, so that a phrase cannot end the prompt's sentence or act as a control token."""
    return " ".join(re.findall(r"[^\W_]+", text))[:100]
