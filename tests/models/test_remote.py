import base64
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

from app.settings import Settings
from models import hub
from models.describer import prompting
from models.describer.interface import DescriberError, Tokens
from models.describer.remote import RemoteModel
from models.errors import OddsightError
from tests.support import videos
from tests.support.chat import chat_server, says
from tests.support.service import eventually, free_port
from workers import describers

PATHS = [["a fire", "flames"]]


@pytest.fixture
def chat():
    with chat_server() as running:
        yield running


def remote(chat, blur=bytes):
    return RemoteModel("model", chat.url, "secret-key", 0.5, blur)


def jpeg_of(picture):
    return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()


@pytest.mark.parametrize(
    ("reply", "cause", "final"),
    [
        ((429, "{}"), "rate limit", False),
        ((503, "down"), "503", False),
        ((401, '{"error": {"message": "secret-key is wrong"}}'), "DESCRIBER_KEY", True),
        ((200, "<html>Sign in</html>"), "not a chat completion", True),
        ((200, '{"choices": []}'), "not a chat completion", True),
        ((200, "{broken"), "not a chat completion", True),
        (says(None, refusal="No."), "refused", True),
        (says("I'm sorry, but I can't describe people."), "refused", True),
        (says(""), "no sentence", True),
        (says("la la la la la la la la"), "no sentence", True),
        (says("A man aims a gun."), "withheld", True),
    ],
)
def test_server_that_misbehaves_gives_a_cause_and_never_a_description(chat, reply, cause, final):
    chat.reply = lambda _: reply
    with pytest.raises(OddsightError, match=cause) as raised:
        prompting.describe(remote(chat), b"picture", "fire", PATHS)
    assert (isinstance(raised.value, DescriberError), "secret-key" in str(raised.value)) == (final, False)


def test_slow_server_times_out(chat):
    chat.delay_s = 2
    with pytest.raises(OddsightError, match="did not answer within"):
        prompting.describe(remote(chat), b"picture", "fire", PATHS)


def test_tokens_count_even_if_the_answer_is_useless(chat):
    chat.reply, spent = lambda _: says("?"), Tokens()
    with pytest.raises(DescriberError):
        prompting.describe(remote(chat), b"picture", "fire", PATHS, spent)
    assert spent == Tokens(200, 14)


def test_nothing_is_sent_if_blurring_fails(chat):
    model = describers.describer(Settings(describer_url=chat.url, blurrer=str(Path(__file__).parent)))
    with pytest.raises(DescriberError, match="nothing was sent"):
        prompting.describe(model, jpeg_of(next(videos.scene(1))), "fire", PATHS)
    assert not chat.requests


def detail(picture, box):
    x0, y0, x1, y1 = (np.array(box) * (picture.shape[1::-1] * 2)).astype(int)
    return np.abs(cv2.Laplacian(cv2.cvtColor(picture[y0:y1, x0:x1], cv2.COLOR_RGB2GRAY), cv2.CV_32F)).mean()


def test_people_are_blurred_before_a_frame_leaves_and_the_rest_is_not(chat, footage):
    [picture] = videos.pictures(footage / "quiet/town-centre-1080p.mp4", 4, 4.01)
    settings = Settings(describer_url=chat.url)
    prompting.describe(describers.describer(settings), jpeg := jpeg_of(picture), "fire", PATHS)
    [url] = {each["messages"][0]["content"][0]["image_url"]["url"] for each in chat.requests}
    before, sent = (
        cv2.imdecode(np.frombuffer(each, np.uint8), 1) for each in (jpeg, base64.b64decode(url.split(",")[1]))
    )
    boxes = np.array(describers.blurrer(settings.blurrer).find(picture)) / (picture.shape[1::-1] * 2)
    assert len(boxes) > 10
    assert np.median([detail(sent, box) / detail(before, box) for box in boxes.clip(0, 1)]) < 0.4
    assert 0.5 < (cv2.absdiff(before, sent).max(axis=2) < 8).mean() < 0.98


def test_whatever_moves_between_searched_frames_is_blurred():
    pictures = [np.full((120, 160, 3), 100, np.uint8) for _ in range(5)]
    pictures[2][40:70, 60:90] = np.random.default_rng(0).integers(0, 255, (30, 30, 1))
    blurred = list(describers.blurrer(Settings().blurrer).film(zip(np.arange(5) / 10, pictures, strict=True)))
    assert blurred[2][1][40:70, 60:90].std() < pictures[2][40:70, 60:90].std() / 3


def test_real_server_describes_a_fire(footage, tmp_path):
    port, folder = free_port(), str(hub.locate("HuggingFaceTB/SmolVLM2-256M-Video-Instruct"))
    [picture] = videos.pictures(footage / "incidents/Arson016.mp4", 46, 46.01)
    serve = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    # Split into tiles, one picture would take minutes on two cores.
    (small := tmp_path / "model").mkdir()
    for path in Path(folder).iterdir():
        if path.name == "preprocessor_config.json":
            (small / path.name).write_text(
                path.read_text().replace('"do_image_splitting": true', '"do_image_splitting": false')
            )
        else:
            (small / path.name).symlink_to(path.resolve())
    with subprocess.Popen(serve) as server:
        try:
            eventually(is_up)
            settings = Settings(
                describer=str(small), describer_url=f"http://127.0.0.1:{port}/v1", describer_timeout_s=200
            )
            said = prompting.describe(describers.describer(settings), jpeg_of(picture), "fire", [])
        finally:
            server.terminate()
    assert len(said.text.split()) > 3
    assert said.prompt_tokens > 128
    assert said.completion_tokens > 3
