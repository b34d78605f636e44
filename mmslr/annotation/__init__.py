"""A linguist's loop: annotate a long recording, correct it in ELAN, and learn from that.

    recording --> signers --> track of landmarks --> proposed spans --> suggestions --> ELAN
                               tracks                 segments           suggestions

``corrections`` takes what a person made of that file back into the enrolled signs, and ``search``
finds the stretches of some tracks that are like an example. None of it needs torch.
"""
