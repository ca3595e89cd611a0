import pytest

from app.settings import Settings
from models.privacy.names import Anonymiser


@pytest.fixture(scope="module")
def anonymise():
    return Anonymiser(Settings().anonymiser).anonymise


@pytest.mark.parametrize(
    ("caption", "secrets"),
    [
        ("Maria Lopez climbs a fence in Denver on 3 May 2024.", ["Maria", "Lopez", "Denver", "May", "2024"]),
        ("john smith climbs a fence in chicago", ["john", "smith", "chicago"]),
        ("A driver of AB12 CDE climbs a fence at 14 Elm Street.", ["AB12", "CDE", "14", "Elm"]),
        ("He climbs a fence; call +1 (555) 010-9999 or a.b@example.com, 2024-05-03", ["555", "9999", "example", "05"]),
        ("A man walks. " * 200 + "Then Peter Novak climbs a fence.", ["Peter", "Novak"]),
    ],
    ids=range(5),
)
def test_who_where_and_when_go_and_what_happened_stays(anonymise, caption, secrets):
    text = anonymise(caption)
    assert "climbs a fence" in text
    assert not [each for each in secrets if each in text]


def test_caption_that_names_nobody_is_unchanged(anonymise):
    caption = "A black car hit 2 moving motorcycles."
    assert anonymise(caption) == caption
