# MSKA for CSL-Daily, whose pictures are larger than PHOENIX's and have square pixels.
#
# It departs from the authors as mska.py lists. The signer of a video is moved to where PHOENIX's
# signers stand, which is assumed for CSL-Daily too.
_base_ = './mska.py'

_base_.train_dataloader.dataset.pipeline[3].update(size=(512, 512), pixel_aspect=1)
_base_.val_dataloader.dataset.pipeline[2].update(size=(512, 512), pixel_aspect=1)
_base_.test_dataloader.dataset.pipeline[2].update(size=(512, 512), pixel_aspect=1)
