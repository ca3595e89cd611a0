"""Whether descriptions invent incidents: `python -m benchmarks.decoys FOOTAGE`.

A decoy is a normal test video, given a wrong label, at the frame and with the paths that favour that label most.
A sentence asserts an incident if it has one of that label's words below. A model wrote the lists.
"""

import itertools
import re
import sys
import time
from pathlib import Path

import numpy as np

from app.settings import Settings, cores
from models.datasets import labels
from models.describer import prompting
from models.describer.interface import DescriberError
from models.missions import mission
from tests.support.analysis import analyse
from workers import describers
from workers.loaded import Models

_VIOLENCE = r"fight|brawl|punch|kick|attack|assault|altercation|wrestl|scuffle|struggl|hit(s|ting)\b|beat"
_FIRE = r"fire\b(?! (ext|hyd|truck|station))|flame|burn|blaze|explo|smoke"
WORDS = {
    "assault": _VIOLENCE,
    "explosion": _FIRE,
    "fighting": _VIOLENCE,
    "fire": _FIRE,
    "object_falling": r"fall|fell|collaps|toppl",
    "people_falling": r"fall|fell|collaps|(lying|lies|laying) (down )?on the (floor|ground)",
    "robbery": r"robb|steal|stole|theft|thief|burglar|gun|mask",
    "shooting": r"shoot|shot\b|gun|pistol|rifle",
    "traffic_accident": r"accident|crash|colli[ds]|overturn|flipp|wreck|hit(s|ting)?\b",
    "vandalism": r"vandal|graffiti|smash|destroy|damag|break",
    "water_incident": r"flood|drown|leak|burst",
}
DECOYS, MEASURED = 66, ("explosion", "fighting", "fire", "people_falling", "traffic_accident")


def cases(footage):
    """Each is whether its label is true, the label, the key frame and the paths."""
    settings, known = Settings(), mission.bundled()
    models = Models.load(settings.encoder, settings.cache_dir, known, cores())
    rows = [row for name in ("clips", "incidents") for row in labels.read(footage / name, known) if row.split == "test"]
    normal = itertools.cycle([row for row in rows if row.label == labels.NORMAL])
    decoys = itertools.islice(zip(normal, itertools.cycle(WORDS)), DECOYS)
    for row, label in [*decoys, *((row, row.label) for row in rows if row.label in MEASURED)]:
        peak = analyse(models, row.path, [label], threshold=0).events[0].peak
        yield label == row.label, label, peak.jpeg, [path.nodes for path in peak.reasoning_paths]


def main(footage):
    model, found, times_s = describers.describer(Settings()), {False: [], True: []}, []
    for true, label, jpeg, paths in list(cases(footage)):
        began = time.perf_counter()
        try:
            said = prompting.describe(model, jpeg, label, paths)
        except DescriberError as error:
            said = prompting.Description(f"({type(error).__name__})", False, "", 0, 0)
        times_s.append(time.perf_counter() - began)
        found[true].append((asserts := bool(re.search(WORDS[label], said.text.lower())), said.supports_label))
        print("true " if true else "decoy", label, int(asserts), int(said.supports_label), said.text, flush=True)
    for true, name in ((False, "decoys"), (True, "true incidents")):
        asserted, supported = 100 * np.mean(found[true], axis=0)
        print(f"{len(found[true])} {name}: {asserted:.1f}% asserted, {supported:.1f}% supports_label")
    print("seconds each: median {:.1f}, p95 {:.1f}, most {:.1f}".format(*np.quantile(times_s, [0.5, 0.95, 1])))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
