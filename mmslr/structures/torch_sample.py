"""``SignDataSample``. Importing it loads torch."""

from mmaction.structures import ActionDataSample


class SignDataSample(ActionDataSample):
    """One clip's labels and predictions.

    Meta information: the manifest's ``id``, ``view``, ``source``, ``signer`` and ``extra`` columns.

    Fields, each where it applies:
        gt_glosses, pred_glosses: The reference and the hypothesis, as tuples of text.
        gt_label: The reference's classes, in training.
        twin_inputs: The same moments from the anchor view, until the teacher has seen them.
        teacher_logits: S×C, in the student's classes.
    """
