"""What the benchmarks train and evaluate with."""

from functools import cache, partial

from app.settings import Settings, cores
from app.store.blobs import Blobs
from models.missions import mission
from workers.lab.tracing import Bench
from workers.loaded import Models


def bench_of(missions=None, features_dir=None):
    settings, known = Settings(), missions or mission.bundled()
    load = cache(partial(Models.load, settings.encoder, settings.cache_dir, known, threads=1))
    return Bench(load, known, Blobs(str(features_dir or settings.cache_dir)), cores(), lambda *_: None)
