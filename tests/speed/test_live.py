"""That the live benchmarks count what they say. No time is asserted."""

from benchmarks import Options, live, live_memory
from mmslr.structures.glosses import TimedGloss
from tests.inference.colours import video, write_colour_model


def test_a_delay_runs_from_a_signs_end_to_the_first_right_gloss_on_it():
    truth = [TimedGloss('A', 0, 1, 1), TimedGloss('B', 1, 2, 1), TimedGloss('A', 5, 6, 1)]
    settled = [('A', 0.2, 0.8, 1.5), ('C', 1, 2, 2.5), ('A', 5, 5.4, 5.75), ('A', 5.4, 6, 7)]
    found = [(TimedGloss(*span, 1), moment) for *span, moment in settled]
    assert live.delays_of(truth, found) == [0.5, -0.25]


def test_a_film_is_sent_once_in_real_time_or_over_and_over(tmp_path, monkeypatch):
    monkeypatch.setattr('mmslr.media.live._BACKLOG', 1000)
    model, film = write_colour_model(tmp_path / 'a.pth'), video(tmp_path / 'a.mp4', '.RR...')
    delay, pace = live.watch('live', model, film, [TimedGloss('RED', 0.16, 0.48, 1)], Options())
    assert delay['delays'] == [delay['ratio']] and delay['ratio'] > 0
    assert (pace['seen'], pace['skipped'], pace['ratio']) == (24, 0, 1)

    memory = live_memory.watch(Options(quick=True), model, film)
    assert memory['glosses'] >= 1 and len(memory['peak_mb']) == 12
