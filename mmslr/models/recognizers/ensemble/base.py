"""What the ensembles of isolated and of continuous models share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.model import BaseModel
from torch import nn

from mmslr.checkpoints import build_model, load_state
from mmslr.models.recognizers.ensemble.members import (
    Member,
    named_members,
    read_member,
    shared_glosses,
)
from mmslr.safety import InputError
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import SignDataSample


class Ensemble(BaseModel):
    """Trained models with one vocabulary, each fed by its own pipeline.

    Attributes:
        pipeline: The config of the test pipeline, which holds each member's own.
    """

    reads_sentences = False

    def __init__(
        self, members: Mapping[str, Mapping[str, Any] | None], vocabulary: Sequence[str] | None
    ) -> None:
        super().__init__()
        self.members = nn.ModuleDict()
        self.entries: dict[str, Member] = {}
        for name, entry in named_members(members).items():
            self.entries[name], state = read_member(name, entry, vocabulary, self.reads_sentences)
            self.spec = DataSpec(shared_glosses(self.entries))
            self.members[name] = build_model(self.entries[name].model, self.entries[name].spec)
            # A test never calls init_weights, so weights named in an init_cfg would stay random.
            if state is not None:
                load_state(self.members[name], state, entry['checkpoint'])
        pipelines = {
            name: {'pipeline': member.pipeline, 'fps': member.fps, 'layout': member.layout}
            for name, member in self.entries.items()
        }
        self.pipeline: list[dict[str, Any]] = [{'type': 'MemberInputs', 'members': pipelines}]
        self.eval()

    def stored_config(self) -> dict[str, Any]:
        """A config that builds this model again and names no file."""
        members = {name: m.stored_entry(self.spec.glosses) for name, m in self.entries.items()}
        return {'type': type(self).__name__, 'members': members}

    def forward(
        self,
        inputs: Mapping[str, Any],
        data_samples: Sequence[SignDataSample],
        mode: str = 'predict',
    ) -> Sequence[SignDataSample]:
        """``inputs`` has, by member, the batch as that member's pipeline made it."""
        if mode != 'predict':
            raise InputError('An ensemble only predicts. Train each member with its own config.')
        return self.predict(inputs, data_samples)

    @abstractmethod
    def predict(
        self, inputs: Mapping[str, Any], data_samples: Sequence[SignDataSample]
    ) -> Sequence[SignDataSample]:
        """The samples, with the members' joint result."""
