import numpy as np


def noise(network, frames):
    """Input for a network, in which every frame is unlike its neighbours."""
    random = np.random.default_rng(frames)
    if network.columns == ['pose']:
        return random.random((frames, 42, 3), np.float32)
    coarse = random.integers(256, size=(frames, 5, 5, 3), dtype=np.uint8)
    return coarse.repeat(8, axis=1).repeat(8, axis=2)
