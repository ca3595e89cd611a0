import pickle

import numpy as np
import pytest

from models.datasets import features, importers, labels
from models.errors import OddsightError
from models.missions import mission

MISSIONS = mission.bundled()
CLEAN = "file,scene,split,label,spans\nclips/é.mp4,01,train,normal,\nb.mp4,01,test,traffic_accident,1.5-3;62-65\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("clips/é.mp4", "b.mp4", "c.npy"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        rows = labels.read(tmp_path, MISSIONS, **options)
        return [(row.path.name, row.scene, row.split, row.label, row.spans) for row in rows]

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN, each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(
            (text, "utf-8")
            for text in (
                *(CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\n\n,,,,\n", ",,\n")),
                *(CLEAN.replace(",", each) for each in (";", "\t", " , ")),
                CLEAN.replace(",", ";").replace("1.5-3;62-65", '"1,5-3;62-65"'),
                CLEAN.replace("é", "e\u0301").replace("normal", "OK").replace("62-65", "6.2E+01-65"),
                "sep=,\nSite labels, May\n\n" + CLEAN,
                CLEAN.replace("file,scene,split,label", '"File","Scene",SPLIT,Label ').replace("test", "Testing"),
                CLEAN.replace("traffic_accident", "Traffic Accident").replace("clips/", "clips\\"),
                CLEAN.replace("1.5-3;62-65", '"1.5s \u2013 3s, 1:02-01:05"').replace("normal,", "normal,N/A"),
                CLEAN.replace("b.mp4,01", "b.mp4,1").replace("normal,", "normal"),
            )
        ),
    ],
)
def test_labels_as_people_save_them_read_like_clean_ones(read, text, encoding):
    assert read(text, encoding) == [
        ("é.mp4", "01", "train", "normal", ()),
        ("b.mp4", "01", "test", "traffic_accident", ((1.5, 3), (62, 65))),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("absent.mp4,,test,fire,", "no file absent.mp4"),
        ("b.mp4,,train,fire,", "on line 3 too"),
        ("c.npy,,val,fire,", "train or test"),
        ("c.npy,,test,,", "label is empty"),
        ("c.npy,,test,fightng,", "Is it fighting"),
        ("c.npy,,test,1,", "label is normal"),
        ("c.npy,,test,normal,1-2", "no spans"),
        ("c.npy,,test,fire,3-2", "end after"),
        ("c.npy,,test,fire,2-Mar", "spans are seconds"),
        ('c.npy,,test,fire,"1-2,3-4"', "spans are seconds"),
        ("c.npy,,test,fire,1,5-2,5", "more cells"),
        ("c.npy,,test,fire,1-2", "duration_s"),
        ('c.npy,,test,"fire', "quote"),
        ("../b.mp4,,test,fire,", "outside"),
    ],
)
def test_bad_row_is_named_by_its_line(read, row, cause):
    with pytest.raises(OddsightError, match=f"line 5: .*{cause}"):
        read(f"{CLEAN}\n{row}\n", confined=True)


def test_utf_8_is_never_taken_for_another_encoding(read):
    assert read(CLEAN.replace("01", "剪党旷摧" * 3))[0][1] == "剪党旷摧" * 3


@pytest.mark.parametrize("shape", [(7, 4), (7, 10, 4), (10, 7, 4)])
def test_features_cover_their_duration_evenly_and_crops_are_averaged(tmp_path, shape):
    np.savez(tmp_path / "a.npz", rgb=np.ones(shape, np.float16), fps=25)
    found = features.load(tmp_path / "a.npz", duration_s=14)
    assert (found.encoder, found.steps.looks.shape) == ("features-4", (7, 4))
    assert (found.step_of == found.frames_s // 2).all()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(pickle.dumps([1])), "pickle"),
        (lambda path: np.save(path, np.array([{}], object)), "pickle"),
        (lambda path: np.save(path, np.full((2, 2), np.nan)), "finite"),
        (lambda path: np.save(path, np.ones(5)), "steps × width"),
        (lambda path: path.touch(), "not a readable"),
    ],
)
def test_bad_features_are_refused_with_the_cause(tmp_path, write, cause):
    write(tmp_path / "a.npy")
    with pytest.raises(OddsightError, match=cause):
        features.load(tmp_path / "a.npy")


def imported(folder, reader, annotation, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, np.ones((20, 4))) if name.endswith(".npy") else (folder / name).touch()
    (source := folder / "annotation.txt").write_text(annotation)
    rows, absent = importers.rows(source, list(reader(source)), folder, MISSIONS, lambda _: 10, None)
    labels.write(folder, rows)
    return [
        (row.split, row.label, row.spans, row.scenario, row.duration_s) for row in labels.read(folder, MISSIONS)
    ], absent


def test_ucf_crime_annotation_becomes_test_rows_and_other_videos_train_rows(tmp_path):
    annotation = (
        "Arson011_x264.mp4  Arson  151  200  281  300  \r\n\nNormal_Videos_003_x264.mp4\tNormal\t-1\t-1\t-1\t-1\n"
    )
    names = ["Arson/Arson011_x264_i3d.npy", "Normal_Videos_003_x264.mp4", "RoadAccidents/RoadAccidents005_x264.mp4"]
    assert imported(tmp_path, importers.ucf_crime, annotation + "Abuse028_x264.mp4 Abuse 1 2 -1 -1", names) == (
        [
            ("test", "fire", ((15, 20), (28, 30)), "", 32),
            ("test", "normal", (), "", None),
            ("train", "traffic_accident", (), "", None),
        ],
        ["Abuse028_x264.mp4"],
    )


def test_msad_annotation_gives_scenarios_and_follows_the_folders(tmp_path):
    annotation = "Name;Scenario;Total frames;Starting frame of anomaly;Ending frame of anomaly\n"
    annotation += "People_falling_1;shop;400;51;400\nFire_2;road;1,000;1.0;90\n"
    names = ["test/People_falling_1.npy", "test/MSAD_normal_testing_4.mp4", "train/Fire_2.mp4"]
    assert imported(tmp_path, importers.msad, annotation, names)[0] == [
        ("test", "normal", (), "", None),
        ("test", "people_falling", ((5, 40),), "shop", 40),
        ("train", "fire", ((0, 9),), "road", None),
    ]


def test_bad_annotation_is_named_by_its_line(tmp_path):
    with pytest.raises(OddsightError, match="line 2: 'x' is not a frame"):
        imported(tmp_path, importers.ucf_crime, "a.mp4 Arson 1 2 -1 -1\nb.mp4 Arson 1 x -1 -1", [])
