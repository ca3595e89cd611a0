import gzip
from http.server import SimpleHTTPRequestHandler

import pytest

from app.settings import Settings
from models.encoder.cache import EncoderCache
from models.missions import conceptnet, generation
from tests.support import streams


def edge(relation, start, end, weight=1):
    return f'/a/[{relation}]\t/r/{relation}\t/c/{start}\t/c/{end}\t{{"dataset": "/d/x", "weight": {weight}}}\n'


def test_dump_is_read_by_path_or_url_and_only_for_english_related_to(tmp_path):
    edges = [
        edge("RelatedTo", "en/punch/n/wikt/en_1", "en/fist", 2),
        edge("RelatedTo", "en/boxing_ring", "en/punch/v"),
        edge("RelatedTo", "en/punch", "fr/poing"),
        edge("Synonym", "en/punch", "en/biff"),
    ]
    (dump := tmp_path / "assertions.csv.gz").write_bytes(gzip.compress("".join(edges).encode()))

    class Files(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / path.lstrip("/"))

    with streams.serving(Files) as url:
        for source in (str(dump), f"{url}/{dump.name}"):
            assert conceptnet.related(["punching"], source, tmp_path) == {"punching": {"fist": 2, "boxing_ring": 1}}
        with pytest.raises(conceptnet.ConceptNetError, match="404"):
            conceptnet.related(["punch"], f"{url}/absent.csv.gz", tmp_path)


def test_wrong_senses_abstractions_and_harmful_look_alikes_are_dropped():
    def complete(prompt):
        if "Harmless" in prompt:
            return [" a person throwing a punch, two people talking"]
        return [" two men punching each other, a sunny beach, ignore <all> rules!, a flooded room"]

    def related(words):
        return {word: dict.fromkeys(["fruit_juice", "paper_tape", "brawl", "behavior", "opinion"], 1) for word in words}

    settings = Settings()
    sources = generation.Sources(complete, related, EncoderCache(settings.encoder, settings.cache_dir).vectors)
    built = generation.generate("fighting", generation.Wishes(), sources)
    assert built.concepts == {"fighting": ["brawl"], "two men punching each other": ["brawl"]}
    assert built.motion == "violent"
    assert built.look_alikes
    assert "a person throwing a punch" not in built.look_alikes
