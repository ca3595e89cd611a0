import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from app.settings import Settings
from models.encoder import hardware
from models.encoder.cache import EncoderCache
from models.encoder.checkpoint import Checkpoint
from models.encoder.runtime import Encoder
from models.encoder.sight import MOST_GLANCES, Sight
from models.encoder.text import TextTower
from models.errors import OddsightError
from tests.support import videos


@pytest.fixture(scope="module")
def cache():
    return EncoderCache(Settings().encoder, Settings().cache_dir)


@pytest.fixture(scope="module")
def frames(footage):
    paths = [*sorted(footage.glob("incidents/*.mp4")), *sorted(footage.glob("clips/*/*.mp4"))[::30]]
    return np.stack([cv2.resize(videos.pictures(path, 0.5, 1)[0], (224, 224)) for path in paths])


@pytest.fixture(scope="module")
def reference(cache, frames):
    import torch
    import transformers

    tower = transformers.SiglipVisionModel.from_pretrained(cache.checkpoint.folder, dtype=torch.float32)
    with torch.inference_mode():
        pixels = torch.from_numpy(frames).permute(0, 3, 1, 2) / 127.5 - 1
        return torch.nn.functional.normalize(torch.cat([tower(each[None]).pooler_output for each in pixels])).numpy()


@pytest.mark.parametrize(
    ("precision", "least"), [*dict.fromkeys([(hardware.cpu_precision(), 0.99), ("int8-paired", 0.99)]), ("fp16", 0.999)]
)
def test_every_real_frame_stays_close_to_pytorch_in_fp32(cache, frames, reference, precision, least):
    encoder = Encoder(cache, 2, precision)
    cosines = [encoder.look(frame).whole @ expected for frame, expected in zip(frames, reference, strict=True)]
    assert min(cosines) >= least


def test_sentences_have_the_vectors_that_pytorch_gives(cache):
    import torch
    import transformers

    sentences, folder = ["CCTV footage of a Fire.", "", "ein Hund, 犬 " * 40], cache.checkpoint.folder
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(
        [each.lower() for each in sentences], padding="max_length", max_length=64, truncation=True
    ).input_ids
    with torch.inference_mode():
        pooled = transformers.SiglipTextModel.from_pretrained(folder)(input_ids=torch.tensor(ids)).pooler_output
    tower = TextTower(cache.checkpoint, cache.text_graph(), 2)
    found = np.stack([tower.vector(each) for each in sentences])
    assert found == pytest.approx(torch.nn.functional.normalize(pooled).numpy(), abs=1e-4)


def test_runtime_names_the_provider_really_in_use(models):
    expected = f"{hardware.CUDA} fp16" if hardware.has_gpu() else f"{hardware.CPU} {hardware.cpu_precision()}"
    assert models.encoder.runtime == expected


def test_focus_changes_only_the_focused_vector(models):
    picture = next(videos.scene(1, size=(224, 224)))
    plain, corner = models.encoder.look(picture), models.encoder.look(picture, np.float32([[0, 0], [0, 1]]))
    assert plain.focused == pytest.approx(plain.whole, abs=1e-5)
    assert corner.whole == pytest.approx(plain.whole, abs=1e-5)
    assert corner.focused @ plain.whole < 0.99


def test_encoding_only_what_changed_stays_close_to_encoding_all(models, footage):
    fight = [
        cv2.resize(each, (224, 224)) for each in videos.pictures(footage / "incidents/Fighting033.mp4", 18, 24, 30)
    ]
    sight = Sight()
    *_, last = [models.encoder.look(each, sight=sight).whole for each in fight]
    exact = models.encoder.look(fight[-1]).whole
    assert max(len(each.places) for each in sight.glances[1:]) < 80
    assert 1 - last @ exact < 0.4 * (1 - models.encoder.look(fight[0]).whole @ exact)


def test_stored_sight_gives_exactly_the_same_look(models):
    *earlier, last = list(videos.scene(2, size=(224, 224)))[::5]
    sight, packing = Sight(), TypeAdapter(Sight)
    for each in earlier:
        models.encoder.look(each, sight=sight)
    stored = packing.dump_json(sight)
    assert len(stored) < 400_000
    again = models.encoder.look(last, sight=packing.validate_json(stored))
    assert (again.whole == models.encoder.look(last, sight=sight).whole).all()


@given(st.lists(st.sets(st.integers(0, 15)), max_size=2 * MOST_GLANCES))
def test_every_change_is_encoded_soon_and_few_glances_are_kept(changes):
    sight, patches = Sight(), np.zeros((4, 4, 3), np.uint8)
    for places in [*changes, (), ()]:
        patches.reshape(16, 3)[list(places)] ^= 255
        sight.glance(patches.repeat(16, 0).repeat(16, 1), 16)
        assert len(sight.glances) <= MOST_GLANCES
    seen = {place: patch[0] for each in sight.glances for place, patch in zip(each.places, each.patches, strict=True)}
    assert [seen[place] for place in range(16)] == patches[..., 0].ravel().tolist()


def test_folder_has_the_fingerprint_of_the_name_it_came_from(cache):
    assert Checkpoint.find(str(cache.checkpoint.folder)).fingerprint == cache.checkpoint.fingerprint


def test_another_kind_of_model_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "clip"}))
    (tmp_path / "model.safetensors").write_bytes(b"")
    with pytest.raises(OddsightError, match=r"SigLIP.*clip"):
        Checkpoint.find(str(tmp_path))
