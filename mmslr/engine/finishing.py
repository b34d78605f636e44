"""What a run adds to ``best.pth`` after its last epoch: a language model, and calibration."""

from dataclasses import replace

from mmengine.device import get_device

from mmslr.checkpoints import (
    build_model,
    load_state,
    read_checkpoint,
    without_pretrained,
    write_checkpoint,
)
from mmslr.decoding.language_model import NGram, count_ngram, read_sentences, sentences_of
from mmslr.engine.calibrating import with_calibration, with_framing, with_stillness
from mmslr.engine.language_models import (
    check_labelled,
    describe_fit,
    fit_language_model,
    language_model_options,
    run_trial,
    with_language_model,
)
from mmslr.engine.recipes import build_dataset, dataset_configs
from mmslr.engine.saving_runner import SavingRunner
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.safety import InputError
from mmslr.structures import Vocabulary


def count_ngram_for_run(runner: SavingRunner) -> NGram | None:
    """The n-gram that the config asks for. A fault in it stops the run before its first step."""
    cfg, options = runner.cfg, language_model_options(runner.cfg.model)
    if options is None:
        return None
    if cfg.get('val_dataloader'):
        check_labelled(build_dataset(cfg.val_dataloader.dataset, runner.spec))
    elif options.weight is None:
        raise InputError(
            "The language model's weight is tuned on dev, and this run has no validation. Set "
            'model.head.decoder.language_model.weight.'
        )
    if options.text:
        encoding = dataset_configs(cfg, 'train_dataloader')[0].get('encoding')
        sentences = read_sentences(options.text, encoding)
    else:
        sentences = sentences_of(build_dataset(cfg.train_dataloader.dataset, runner.spec).clips)
    where = options.text or 'the training split'
    return count_ngram(sentences, Vocabulary(runner.spec.glosses), options.order, where)


def add_language_model_to_best(runner: SavingRunner, ngram: NGram) -> None:
    """This follows training, so validation and the choice of the best epoch go without it."""
    cfg, options, trial = runner.cfg, language_model_options(runner.cfg.model), None
    assert options is not None
    best = read_checkpoint(runner.files.best)
    if cfg.get('val_dataloader'):
        recognizer = build_model(without_pretrained(cfg.to_dict()['model']), runner.spec)
        load_state(recognizer, best.state_dict, best.path)
        recognizer.eval().to(get_device())
        trial = run_trial(recognizer, runner.val_dataloader.dataset, cfg.val_evaluator)
    model, figures = fit_language_model(ngram, options, trial)
    write_checkpoint(runner.files.best, with_language_model(best, model))
    runner.files.update_record(language_model=figures)
    runner.logger.info(describe_fit(figures))


def calibrate_best(runner: SavingRunner) -> None:
    best = replace(read_checkpoint(runner.files.best), own_config=True)
    training = runner.train_dataloader.dataset.clips
    best = with_stillness(best, training)
    if not is_continuous(runner.cfg.model):
        dev = runner.val_dataloader.dataset.clips if runner.cfg.get('val_dataloader') else []
        best = with_calibration(best, training, dev, get_device())
    if runner.cfg.get('record_framing', True):
        best = with_framing(best, training)
    write_checkpoint(runner.files.best, best)
