"""Anonymises captions, as in section III of PV-VTT: what happened stays, and who, where and when go."""

import re

import transformers

from models import device, hub

STAND_INS = {"PER": "a person", "LOC": "a place", "ORG": "an organisation", "MISC": "a certain"}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
PATTERNS = {
    r"https?://\S+|www\.\S+|\S{0,64}@\w\S*": "an address",
    r"\b\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b": "a day",
    rf"(?i)\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})(?:,? \d{{4}})?(?!\w)": "a day",
    r"(?i)\b\d{1,5}[a-z]? (?:\w+ ){1,2}(?:street|st|road|rd|avenue|ave|lane|drive|boulevard)\b": "a place",
    r"\b(?=[A-Z\d -]{0,6}\d)(?=[A-Z\d -]{0,6}[A-Z])[A-Z\d]{2,4}[ -]?[A-Z\d]{2,5}(?:[ -][A-Z\d]{1,4})?\b": "a number",
    r"\+?\(?\d(?:[ ().-]{0,2}\d){4,}": "a number",
}


class Anonymiser:
    def __init__(self, name: str) -> None:
        folder = hub.locate(name)
        network = device.pretrained(transformers.AutoModelForTokenClassification, folder, exact=True)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._names_in = transformers.pipeline(
            "ner", network, tokenizer=tokenizer, aggregation_strategy="max", stride=32, device=network.device
        )

    def anonymise(self, text: str) -> str:
        for pattern, stand_in in PATTERNS.items():
            text = re.sub(pattern, stand_in, text)
        # The model knows names by their capitals, so a caption that was typed in one case is also read in title case.
        cased = text.title() if text in (text.lower(), text.upper()) and text.isascii() else text
        for found in reversed(self._names_in(cased) if text.strip() else []):
            text = text[: found["start"]] + STAND_INS.get(found["entity_group"], "something") + text[found["end"] :]
        return text
