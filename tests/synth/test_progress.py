from panosynth.progress import progress


def test_a_slow_start_does_not_stretch_the_estimate(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr("time.monotonic", lambda: now)
    with progress("Working", 250, done=50) as advance:
        for wait, count in [(40, 1), (30, 60), (30, 139)]:
            now += wait
            advance(count)
    assert [line.partition("Working: ")[2] for line in capsys.readouterr().err.splitlines()] == [
        "51/250",
        "111/250, 2.0 samples/s, 0:01:10 left",
        "250/250, 2.0 samples/s",
    ]
