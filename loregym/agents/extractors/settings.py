"""The extractors' settings. The defaults are tuned, and `presets.toml` has the other sizes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from loregym.devices import Device, Precision
from loregym.envs.events.decisions import Kind
from loregym.wrappers.objective import Objective

Rate = Annotated[float, Field(ge=0, lt=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Rule = Literal["q", "paper", "bounded", "weighted"]  # see losses.py


class WindowDiscriminatorSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Holds the settings under `gail`, which shape an extractor's discriminator."""

    objective: Objective = "steady"
    hidden: PositiveInt = 96
    dropout: Rate = 0.1
    learning_rate: PositiveFloat = 3e-3
    head_start: NonNegativeInt = 3  # epochs on the expert's episodes before the agent plays
    # Types are judged from the trigger's own words too, and the heads have no hidden layer.
    shortcut: bool = False


class ExtractorSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Holds the settings that both extractors have. Each gives its own defaults."""

    epochs: PositiveInt
    batch_tokens: PositiveInt = 400
    # An epoch repeats a smaller corpus until it has read this many tokens.
    epoch_tokens: NonNegativeInt = 40_000
    # An epoch reads a sample of a corpus that is larger than this; see epochs.py.
    max_epoch_tokens: PositiveInt | None = None
    # An epoch repeats the windows of a type or role that has fewer examples than this.
    rare_examples: Annotated[int, Field(ge=0, le=10_000)] = 0
    encoder: str
    hidden: PositiveInt
    dropout: Rate
    word_dropout: Rate
    learning_rate: PositiveFloat
    decay: bool = True  # the learning rates warm up, then fall to 0
    # What is scored and kept is a running mean of the weights, with this decay at each update.
    averaging: Rate = 0.0
    tag_rule: Rule
    choice_rule: Rule  # for types and roles
    epsilon: Probability
    gamma: Rate = 0.01
    ent_coef: NonNegativeFloat = 0.0
    tag_weight: PositiveFloat = 1.0  # of tags and types in the loss, against roles
    entity_labels: bool = True  # whether given entities are shown to the step that tags triggers
    # Taken from the log-odds of a role that training never shows with these types.
    unseen_penalty: NonNegativeFloat = 5.0
    device: Device = "auto"
    gail: WindowDiscriminatorSettings = WindowDiscriminatorSettings()

    def rule(self, kind: Kind) -> Rule:
        """Return the learning rule for that kind of decision."""
        return self.tag_rule if kind is Kind.TAG else self.choice_rule

    @property
    def policy_penalty(self) -> float:
        """The `unseen_penalty` of the policy's scores. Q values are no log-odds, and have none."""
        return 0.0 if self.choice_rule == "q" else self.unseen_penalty

    @property
    def learns_values(self) -> bool:
        """Whether any of the network's scores are Q values."""
        return "q" in (self.tag_rule, self.choice_rule)

    def unused(self) -> set[str]:
        """Name the settings that have no effect, given the others."""
        return set()


class TransformerSettings(ExtractorSettings, frozen=True):
    """Holds the settings of the `transformer` agent."""

    # Which of the presets the other settings came from. A run of format 1 has none.
    size: Literal["small", "base", "large"] | None = "base"
    epochs: PositiveInt = 6
    max_epoch_tokens: PositiveInt | None = 100_000
    rare_examples: Annotated[int, Field(ge=0, le=10_000)] = 30
    encoder: str = "FacebookAI/roberta-base"
    # How many of the encoder's lowest layers are kept; by default three quarters.
    encoder_layers: PositiveInt | None = None
    # How many of the highest kept layers are trained; by default a third.
    tuned_layers: NonNegativeInt | None = None
    # The rank of the adapters through which those layers are trained; 0 trains them whole.
    adapter_rank: NonNegativeInt = 32
    encoder_learning_rate: PositiveFloat = 1e-4
    precision: Precision = "auto"  # of the encoder in training
    hidden: PositiveInt = 128
    dropout: Rate = 0.3
    word_dropout: Rate = 0.1
    learning_rate: PositiveFloat = 2e-3
    tag_rule: Rule = "weighted"
    choice_rule: Rule = "weighted"
    epsilon: Probability = 0.0
    averaging: Rate = 0.995
    tag_weight: PositiveFloat = 2.0
    gail: WindowDiscriminatorSettings = WindowDiscriminatorSettings(head_start=4)
    # What a trigger that is spelled as a type's name first adds to that type's log-odds.
    name_weight: NonNegativeFloat = 6.0
    # A span is marked if its probability is over this.
    threshold: Annotated[float, Field(ge=0.01, lt=1)] = 0.34
    answers: str | None = None  # a file from `extract --ask`, to learn from beside the corpus

    def unused(self) -> set[str]:
        """Name the settings that have no effect, given the others."""
        of_tuning = {"adapter_rank", "encoder_learning_rate"}
        if self.encoder == "lexical":
            return of_tuning | {"encoder_layers", "tuned_layers", "precision"}
        return of_tuning if self.tuned_layers == 0 else set()


class PaperSettings(ExtractorSettings, frozen=True):
    """Holds the settings of the `paper` agent."""

    epochs: PositiveInt = 8
    # The pretrained vectors: a model's table, or a word2vec file.
    encoder: str = "intfloat/e5-small-v2"
    # The spaCy pipeline for text that comes without POS and dependencies.
    parser: str = "en_core_web_sm"
    hidden: PositiveInt = 256
    dropout: Rate = 0.0
    word_dropout: Rate = 0.05
    learning_rate: PositiveFloat = 1e-3
    decay: bool = False
    tag_rule: Rule = "q"
    choice_rule: Rule = "weighted"
    epsilon: Probability = 0.1
    ent_coef: NonNegativeFloat = 0.01
    gail: WindowDiscriminatorSettings = WindowDiscriminatorSettings(shortcut=True)
