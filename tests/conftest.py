import os
from pathlib import Path

import pytest
from hypothesis import settings

from app.settings import Settings
from models.missions import mission
from tests.support import street, videos
from tests.support.service import Service
from tests.support.streams import Relay
from workers.loaded import Models

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("SVT_LOG", "1")


@pytest.fixture(scope="session")
def footage():
    folder = Path(__file__).parents[2] / "shared" / "footage"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the labelled footage is not in ../shared/footage")
    return folder


@pytest.fixture(scope="session")
def models():
    defaults = Settings()
    return Models.load(defaults.encoder, defaults.cache_dir, mission.bundled(), threads=1)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    related = ("spray_paint", "vandalism", "ghost", "piece")
    (edges := tmp_path_factory.mktemp("conceptnet") / "assertions.csv").write_text(
        "".join(f'/a/x\t/r/RelatedTo\t/c/en/graffiti\t/c/en/{each}\t{{"weight": 1.0}}\n' for each in related)
    )
    with Service(
        tmp_path_factory.mktemp("service"),
        max_upload_bytes=20_000_000,
        learning_s=5,
        conceptnet=edges,
        cors_origins="https://dashboard.example",
    ) as running:
        yield running


@pytest.fixture(scope="session")
def film(tmp_path_factory):
    """Writes frames to a new file."""
    return lambda frames: videos.write(
        tmp_path_factory.mktemp("videos") / "video.mp4", frames, options={"bf": "0", "g": "10"}
    )


@pytest.fixture(scope="session")
def walking(film):
    """A minute of what is normal in the street."""
    return film(street.frames(60))


@pytest.fixture(scope="session")
def running(film):
    """Ten seconds in the street, of which a runner takes from the third to about the sixth."""
    return film(street.frames(10, [street.RUNNER], seed=1))


@pytest.fixture(scope="session")
def relay(tmp_path_factory):
    with Relay(tmp_path_factory.mktemp("relay")) as running:
        yield running


@pytest.fixture(scope="session")
def short_video(tmp_path_factory):
    """Four calm seconds at ten frames a second."""
    return videos.write(tmp_path_factory.mktemp("videos") / "short.mp4", videos.scene(4))


@pytest.fixture(scope="session")
def long_video(tmp_path_factory):
    """Two minutes, which take several seconds to analyse."""
    folder = tmp_path_factory.mktemp("videos")
    return videos.repeat(videos.write(folder / "part.mp4", videos.scene(20)), folder / "long.mp4", 6)
