"""Registers the decoders of ``mmslr.decoding``."""

from mmaction.registry import TASK_UTILS

from mmslr.decoding.decoders import DEFAULT_DECODER, BeamSearchDecoder, GreedyDecoder

__all__ = ['DEFAULT_DECODER', 'BeamSearchDecoder', 'GreedyDecoder']

TASK_UTILS.register_module(module=GreedyDecoder)
TASK_UTILS.register_module(module=BeamSearchDecoder)
