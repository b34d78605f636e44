"""A beam search of width 10, against pyctcdecode and flashlight-text, and with a trigram.

The input is 200 synthetic posteriors of 40 steps and 1,116 classes, shaped like a trained model's.
flashlight-text runs over all classes, and also held to each step's top 10. ``decode-lm`` compares
mmslr's search with and without a trigram of 7,100 synthetic sentences.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import groupby

import jiwer
import numpy as np
from scipy.special import log_softmax

from benchmarks import Options
from benchmarks._timing import Row, row, time_interleaved
from mmslr.decoding.language_model import LanguageModel, NGram, count_grams
from mmslr.decoding.search import BeamSearchDecoder
from mmslr.safety import InputError
from mmslr.safety.notices import tell
from mmslr.structures import BLANK

Search = Callable[[np.ndarray], list[int]]

_STEPS, _CLASSES, _WIDTH = 40, 1116, 10
_INSTALL = 'pip install --no-deps flashlight-text pyctcdecode pygtrie'
# Searches that prune differently may settle a near tie differently.
_EQUAL_WER = 0.1


def run(options: Options) -> list[Row]:
    clips, references = invent_posteriors(5 if options.quick else 200)
    rows = compare(clips, references, options)
    return [*rows, _language_model_row(clips, references, options)]


def _language_model_row(
    clips: Sequence[np.ndarray], references: Sequence[Sequence[int]], options: Options
) -> Row:
    """The text is as long as PHOENIX-2014T's, and has half of the clips' sentences in it."""
    shares = 1 / np.arange(1, _CLASSES)
    size = (70 if options.quick else 7000, 8)
    text = 1 + np.random.default_rng(0).choice(_CLASSES - 1, size, p=shares / shares.sum())
    ngram = NGram(count_grams([*text.tolist(), *references[::2]], 3), _CLASSES)
    decoders = {'plain': BeamSearchDecoder(_WIDTH), 'mmslr': BeamSearchDecoder(_WIDTH)}
    decoders['mmslr'].language_model = LanguageModel(ngram, weight=0.5, bonus=1.5)
    jobs = {name: partial(_search_all, decoder, clips) for name, decoder in decoders.items()}
    timings = time_interleaved(jobs, options)
    ratio = timings['mmslr'].seconds / timings['plain'].seconds
    return row(
        'decode-lm', ratio, 2.0, at_most=True, plain=timings['plain'], mmslr=timings['mmslr']
    )


def compare(
    clips: Sequence[np.ndarray], references: Sequence[Sequence[int]], options: Options
) -> list[Row]:
    """On S×C float32 log-probabilities. A row is met if mmslr is faster at no higher WER."""
    searches: dict[str, Search] = {'mmslr': BeamSearchDecoder(_WIDTH)}
    searches |= _peers(clips[0].shape[1])
    jobs = {name: partial(_search_all, search, clips) for name, search in searches.items()}
    truth = [' '.join(map(str, reference)) for reference in references]
    wer = {name: round(100 * jiwer.wer(truth, job()), 2) for name, job in jobs.items()}
    timings = time_interleaved(jobs, options, warm_up=False)
    figures = {
        name: {'ms_per_clip': round(1e3 * timing.seconds / len(clips), 3), 'wer': wer[name]}
        for name, timing in timings.items()
    }
    rows = []
    for peer in list(searches)[1:]:
        ratio = timings[peer].seconds / timings['mmslr'].seconds
        rows.append(row(f'decode-{peer}', ratio, 1.0, mmslr=figures['mmslr'], peer=figures[peer]))
        rows[-1]['met'] &= wer['mmslr'] <= wer[peer] + _EQUAL_WER
    return rows


def _search_all(search: Search, clips: Sequence[np.ndarray]) -> list[str]:
    return [' '.join(map(str, search(clip))) for clip in clips]


def invent_posteriors(count: int) -> tuple[list[np.ndarray], list[list[int]]]:
    """Like a trained model's: blanks, and a spike for each gloss, some weak or with rivals."""
    generator = np.random.default_rng(0)
    clips, references = [], []
    for _ in range(count):
        logits = generator.normal(0, 1, (_STEPS, _CLASSES))
        logits[:, BLANK] = generator.normal(14, 2, _STEPS)
        glosses = generator.integers(1, _CLASSES, 8)
        for step, gloss in zip(range(2, _STEPS, 5), glosses, strict=True):
            logits[step : step + 2, BLANK] = 10
            logits[step : step + 2, gloss] = generator.normal(13, 2.5) - np.array([0, 2])
            logits[step, generator.integers(1, _CLASSES, 3)] = generator.normal(8, 2, 3)
        clips.append(log_softmax(logits, axis=1).astype(np.float32))
        references.append(glosses.tolist())
    return clips, references


def _peers(classes: int) -> dict[str, Search]:
    peers = {}
    if find_spec('pyctcdecode') and find_spec('pygtrie'):
        peers['pyctcdecode'] = _pyctcdecode(classes)
    if find_spec('flashlight'):
        peers['flashlight'] = _flashlight(classes, classes)
        peers['flashlight-top10'] = _flashlight(classes, _WIDTH)
    if not peers:
        raise InputError(f'this compares with other decoders. Run: {_INSTALL}')
    if len(peers) < 3:
        tell(f'One decoder is left out. To add it, run: {_INSTALL}')
    return peers


def _pyctcdecode(classes: int) -> Search:
    from pyctcdecode import build_ctcdecoder

    # It decodes to text, so each gloss becomes one character.
    first = ord('一')
    decoder = build_ctcdecoder(['', *(chr(first + label) for label in range(1, classes))])
    return lambda clip: [ord(letter) - first for letter in decoder.decode(clip, _WIDTH)]


def _flashlight(classes: int, candidates: int) -> Search:
    from flashlight.lib.text import decoder as flashlight

    settings = flashlight.LexiconFreeDecoderOptions(
        beam_size=_WIDTH,
        beam_size_token=candidates,
        beam_threshold=10,
        lm_weight=0,
        sil_score=0,
        log_add=True,
        criterion_type=flashlight.CriterionType.CTC,
    )
    decoder = flashlight.LexiconFreeDecoder(settings, flashlight.ZeroLM(), BLANK, BLANK, [])

    def search(clip: np.ndarray) -> list[int]:
        path = decoder.decode(clip.ctypes.data, len(clip), classes)[0].tokens
        return [label for label, _ in groupby(path) if label != BLANK]

    return search
