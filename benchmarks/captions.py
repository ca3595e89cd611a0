"""The method of PV-VTT's Table III: `python -m benchmarks.captions FOOTAGE`. It needs `pip install '.[captions]'`.

Each incident video is described three ways. A description is scored against each of that video's captions that
overlaps the incident, and keeps its best score.
"""

import sys
from pathlib import Path

import cv2
import nltk
import numpy as np
import sacrebleu
from bert_score import BERTScorer
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

from app.settings import Settings, cores
from models import hub
from models.datasets import captions, labels
from models.describer import prompting
from models.describer.interface import Tokens
from models.missions import mission
from tests.support import videos
from tests.support.analysis import analyse
from workers import describers
from workers.loaded import Models

FRAMES = 8
ASK = "Describe what is happening in this video in one short sentence."


def described(model, models, row):
    """Each method's sentence and prompt tokens."""
    pictures = videos.pictures(row.path, max(row.spans[0][0] - 2, 0), row.spans[-1][1], every=3)
    chosen = np.linspace(0, len(pictures) - 1, FRAMES).astype(int)
    jpegs = [cv2.imencode(".jpg", pictures[at][..., ::-1])[1].tobytes() for at in chosen]
    for name, hint in (("frames", ""), ("frames and label", f"It shows an incident: {row.label.replace('_', ' ')}. ")):
        text = prompting.first_sentence(model.show(jpegs, spent := Tokens()).answer(hint + ASK))
        yield name, text, spent.prompt
    peak = analyse(models, row.path, [row.label], threshold=0).events[0].peak
    ours = prompting.describe(model, peak.jpeg, row.label, [path.nodes for path in peak.reasoning_paths])
    yield "one frame and paths", ours.text, ours.prompt_tokens


def main(folder):
    settings, known, found = Settings(), mission.bundled(), {}
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError:
        sys.exit("METEOR needs WordNet: python -m nltk.downloader wordnet")
    models, model = Models.load(settings.encoder, settings.cache_dir, known, cores()), describers.describer(settings)
    bert = BERTScorer(model_type=str(hub.locate("FacebookAI/roberta-base")), num_layers=10)
    said = captions.read(folder, rows := labels.read(folder, known))
    for row in rows:
        own = [each for each in said if each.path == row.path]
        references = [each.text for each in own if any(each.start_s < b and each.end_s > a for a, b in row.spans)]
        for method, text, tokens in described(model, models, row) if references else ():
            print(f"{row.path.name}, {method}: {text}", flush=True)
            words = [nltk.wordpunct_tokenize(each) for each in (text, *references)]
            scores = [
                sacrebleu.sentence_bleu(text, references, lowercase=True).score,
                100 * RougeScorer(["rougeL"], use_stemmer=True).score_multi(references, text)["rougeL"].fmeasure,
                100 * meteor_score(words[1:], words[0]),
                100 * float(bert.score([text], [references])[2]),
                tokens,
            ]
            found.setdefault(method, []).append(scores)
    print("BLEU-4, ROUGE-L, METEOR, BERTScore, prompt tokens")
    for method, scores in found.items():
        print(f"{method}, {len(scores)} videos: {np.mean(scores, axis=0).round(1).tolist()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "incidents")
