import threading

from tests.support.service import eventually
from workers import turns
from workers.turns import Turns


def test_camera_goes_on_without_a_look_while_the_encoder_is_busy():
    encoder = Turns()
    with encoder.desk(0), encoder.take(1) as first, encoder.desk(0), encoder.take(9) as second:
        assert (first, second) == (True, False)


def test_most_overdue_look_goes_first(monkeypatch):
    monkeypatch.setattr(turns, "WAIT_S", 60)
    encoder, answers = Turns(), {}

    def look(urgency):
        with encoder.desk(0), encoder.take(urgency) as granted:
            answers[urgency] = granted

    with encoder.desk(0), encoder.take(1):
        for urgency in (2, 5, 3):
            threading.Thread(target=look, args=(urgency,)).start()
        eventually(lambda: len(answers) == 2)
    assert eventually(lambda: len(answers) == 3 and answers) == {2: False, 3: False, 5: True}
