import json

import cv2
import numpy as np

from tests.support.service import command


def test_train_and_eval_on_another_encoders_features(tmp_path):
    rng, lines = np.random.default_rng(0), ["file,scene,split,label,spans,duration_s"]
    for index in range(32):
        np.save(tmp_path / f"{index}.npy", rng.normal(size=(10, 16)) + 3 * (index % 2) * (np.arange(10) >= 5)[:, None])
        split, label = "test" if index >= 24 else "train", "fire,10-20" if index % 2 else "normal,"
        lines.append(f"{index}.npy,s{index % 3},{split},{label},20")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    model, out = tmp_path / "models/fire.safetensors", tmp_path / "report"
    assert "Wrote missiongnn-" in command("train", "missiongnn", tmp_path, "--out", model, "--steps", 40).stdout
    report = json.loads(command("eval", tmp_path, "--model", model, "--json", "--out", out).stdout)
    assert min(report[name] for name in ("frame_auc", "macro_auc", "video_auc", "ap", "mauc")) > 85
    assert (report["protocol"], list(report["classes"]), len(report["scenes"])) == ("causal", ["fire"], 3)
    assert all(cv2.imread(out / f"{name}.png").shape[1] > 500 for name in ("roc", "scores"))
    assert "papers' protocol" in command("eval", tmp_path, "--model", model, "--protocol", "paper").stdout
    assert "line 26: 24.npy: these are another encoder's" in command("eval", tmp_path).stderr


def test_eval_scores_a_scene_against_its_normal_train_rows(tmp_path, walking, running):
    rows = [f"{walking},street,train,normal,", f"{running},street,test,anomaly,3.3-7"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,scene,split,label,spans", *rows]))
    assert json.loads(command("eval", tmp_path, "--json").stdout)["frame_auc"] > 90
