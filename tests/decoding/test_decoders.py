import subprocess
import sys


def test_our_decoders_are_built_and_run_without_torch_or_openmmlab():
    script = (
        'import sys, numpy; from mmslr.decoding.search import build_decoder;'
        'log_probs = numpy.log([[0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]);'
        'print(build_decoder()(log_probs), build_decoder({"type": "GreedyDecoder"})(log_probs),'
        '{"torch", "mmengine", "mmaction", "mmcv"} & set(sys.modules))'
    )
    printed = subprocess.check_output([sys.executable, '-c', script], text=True)
    assert printed.strip() == '[1, 2] [1, 2] set()'
