"""Training, running and storing each kind of model."""

import io
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from safetensors.numpy import save

from models import metrics, model_files
from models.container import ModelError
from models.heads import missiongnn
from models.heads.layers import elu, standardise
from models.missions import trained
from models.training.fit import fit
from tests.support import videos
from tests.support.analysis import DEFAULTS, analyse
from tests.support.lessons import made_up
from workers.lab import tracing
from workers.pipeline import Options, Pipeline

KINDS = [("missiongnn", False), ("mlp", False), ("pca_rf", False), ("rtfm", False)]


def fitted(models, kind="missiongnn", paper=False, count=32, seed=0, steps=30, **lesson):
    graphs = {name: models.mission.graphs[name] for name in DEFAULTS}
    return fit(
        kind, *made_up(models, count, **lesson), graphs, paper=paper, steps=steps, seed=seed, report=lambda _: None
    )


@pytest.fixture(scope="module")
def model(models):
    return cache(lambda kind="missiongnn", paper=False: fitted(models, kind, paper, steps=3 if paper else 30))


@pytest.mark.parametrize("kind", [kind for kind, _ in KINDS])
def test_video_labels_alone_teach_which_videos_and_when(models, model, kind):
    head, (unseen, labels) = models.mission.bind(model(kind)), made_up(models, 20, seed=1)
    scores = np.array([head.logits_of(each.steps)["fighting"] for each in unseen])
    fights = np.array(labels) == "fighting"
    assert metrics.auc(fights, scores.max(axis=1)) > 95
    assert metrics.auc(np.tile(np.arange(40) >= 20, 10), scores[fights].ravel()) > 85
    assert (scores[~fights].max(axis=1) >= 0).mean() <= 0.3


@pytest.mark.parametrize(("kind", "paper"), [*KINDS, ("missiongnn", True), ("rtfm", True)])
def test_stored_model_scores_frames_as_it_scores_their_features(models, model, running, kind, paper):
    loaded = model_files.load(model(kind, paper).dump())
    live = analyse(models.trained(loaded), running)
    steps, _, step_of = tracing._trace(running, Pipeline(models, Options(DEFAULTS, trace=True)), lambda: None)
    logits = np.max(list(models.mission.bind(loaded).logits_of(steps).values()), axis=0)
    assert loaded.version == model(kind, paper).version
    assert live.score == pytest.approx(1 / (1 + np.exp(-logits[step_of])), abs=2e-4)


def test_correction_leaves_untaught_missions_exactly_as_they_were(models, model, running):
    before, after = (analyse(each, running).rows[:, 2:-1] for each in (models, models.trained(model())))
    assert [name for name, same in zip(DEFAULTS, (before == after).all(axis=0), strict=True) if not same] == [
        "fighting"
    ]


@pytest.mark.parametrize("lesson", [{"count": 8}, {"signal": 0, "obvious": True}], ids=["too-few", "nothing-to-gain"])
def test_correction_that_has_not_proved_itself_counts_for_nothing(models, lesson):
    assert fitted(models, steps=10, **lesson).manifest.strength == 0


def test_training_is_seeded(models):
    versions = [fitted(models, "mlp", steps=3, seed=seed).version for seed in (1, 1, 2)]
    assert versions[0] == versions[1] != versions[2]


def test_message_passing_is_equation_3_node_by_node(models, model):
    head, look = models.mission.bind(model()), made_up(models, 2)[0][0].steps.looks[:1]
    weights, m = head.file.weights, DEFAULTS.index("fighting")
    graph, frame = head.graphs["fighting"], standardise(weights, look[0])

    def phi(level, x):
        return elu(x @ weights[f"level{level}.w"][m] + weights[f"level{level}.b"][m, 0])

    def text(phrase):
        return (graph.vocabulary.vectors[phrase] - graph.vocabulary.normal.mean(axis=0)) * len(frame) ** 0.5 / 100

    associations = [
        np.mean(
            [phi(2, (1 + phi(1, text(end))) * phi(1, text(start) * frame)) for start, to in graph.links if to == end],
            axis=0,
        )
        for end in {end for _, end in graph.links}
    ]
    expected = np.mean([phi(3, each) for each in associations], axis=0)
    assert head.embed(look).reshape(-1, missiongnn.NODE)[m] == pytest.approx(expected, abs=1e-4)


def test_transformer_is_the_last_step_of_pytorchs_encoder_layer(model):
    weights = {name: torch.tensor(each) for name, each in model().weights.items()}
    layer = torch.nn.TransformerEncoderLayer(missiongnn.INNER, missiongnn.HEADS, missiongnn.INNER, 0, batch_first=True)
    names = {"self_attn.out_proj": "attended", "linear1": "widen", "linear2": "narrow"}
    state = {
        f"{theirs}.{part}": weights[f"{ours}.{part[0]}"].t()
        for theirs, ours in names.items()
        for part in ("weight", "bias")
    }
    state["self_attn.in_proj_weight"] = torch.cat([weights[f"{each}.w"].T for each in ("query", "key", "value")])
    state["self_attn.in_proj_bias"] = torch.nn.functional.pad(weights["query.b"], (0, 2 * missiongnn.INNER))
    layer.load_state_dict(state, strict=False)
    window = torch.randn(3, missiongnn.WINDOW, missiongnn.INNER, generator=torch.Generator().manual_seed(0))
    expected = layer(window + weights["position.b"])[:, -1] @ weights["out.w"] + weights["out.b"]
    assert missiongnn.classify(model().weights, window.numpy()) == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_trained_paths_are_faithful_and_differ_between_a_fire_and_a_fight(models, model, footage, film):
    taught, tops = models.trained(model()), []
    for name, from_s in (("Fighting033", 21), ("Arson016", 45)):
        pipeline = Pipeline(taught, Options(["fighting"], threshold=0))
        clip = film(videos.pictures(footage / f"incidents/{name}.mp4", from_s, from_s + 2, every=3))
        list(tracing.run(clip, pipeline, lambda: None))
        memory, graph = pipeline.memory.mission, taught.head.graphs["fighting"]
        paths = pipeline.detectors[0].explain(type("Reading", (), {"label": "fighting"}))
        steps = trained.Steps.of(memory.recent)
        left = {
            link: trained.logit_with(taught.head, steps, "fighting", graph.without(link), memory.seen.frame)
            for link in graph.links
        }
        assert tuple(paths[0].nodes) == min(left, key=left.get)
        assert 1 > paths[0].impact >= paths[1].impact >= paths[2].impact > 0
        assert sum(trained.path_weights(taught.head, memory.recent, "fighting", memory.seen.frame, "norm")) > 1
        tops.append([path.nodes for path in paths])
    assert tops[0] != tops[1]


def torch_file():
    torch.save({}, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: pickle.dumps({}), "pickle"),
        (lambda _: torch_file(), "pickle"),
        (lambda _: b"", "no model file"),
        (lambda good: good.dump()[:-9], "cut short"),
        (lambda good: good.dump()[:-1] + b"\x01", "checksum"),
        (lambda good: save(dict(good.weights)), "no Oddsight manifest"),
        (lambda good: replace(good, manifest=good.manifest.model_copy(update={"format": 2})).dump(), "newer"),
        (lambda good: replace(good, manifest=good.manifest.model_copy(update={"kind": "rtfm"})).dump(), "not those of"),
        (
            lambda good: replace(good, manifest=good.manifest.model_copy(update={"encoder": "abc"})).dump(),
            "another encoder",
        ),
    ],
)
def test_bad_file_is_refused_with_its_cause(models, model, spoil, cause):
    with pytest.raises(ModelError, match=cause):
        models.trained(model_files.load(spoil(model("mlp"))))
