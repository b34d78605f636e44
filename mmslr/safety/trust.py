"""Whether the user lets a model's file do what a stranger's may not."""

import os

TRUST_VARIABLE = 'MMSLR_TRUST_CHECKPOINTS'
TRUST_ADVICE = f'If you trust its author, pass --trust-checkpoint or set {TRUST_VARIABLE}=1.'


def is_trusted() -> bool:
    return os.environ.get(TRUST_VARIABLE) == '1'
