"""The settings of the SB3 agents. Their tuned values are in `presets.toml`."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from loregym.devices import Precision

Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
# A constant, or a pair that moves linearly from the run's start to its end.
Schedule = NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat]


def value_at(schedule: Schedule, progress: float) -> float:
    """A schedule's value when the share `progress` of the run is done."""
    if isinstance(schedule, tuple):
        start, end = schedule
        return start + min(progress, 1.0) * (end - start)
    return schedule


class SB3Settings(BaseModel):
    """The settings of `ppo` and `dqn`. Any other name is an argument of the SB3 class."""

    model_config = ConfigDict(frozen=True, extra="allow")

    steps: PositiveInt
    n_envs: PositiveInt
    checkpoints: PositiveInt = 10  # how often dev is scored and the run is saved
    dev_episodes: PositiveInt | None = None  # by default, as `evaluate`
    net_arch: list[PositiveInt]
    value_arch: list[PositiveInt] | None = None  # ppo's value network, if not as net_arch
    features: Literal["flat", "page_lstm", "token_focus", "wand_order"] = "flat"
    context_scale: PositiveFloat = 0.25  # token_focus: of the features of the other tokens
    flag_scale: PositiveFloat = 3.0  # token_focus
    learning_rate: Schedule = 3e-4
    weight_decay: NonNegativeFloat = 0.0
    precision: Precision = "auto"
    ent_coef: Schedule = 0.0  # ppo
    epsilon: Schedule = 0.05  # dqn
    temperature: Schedule = 0.0  # dqn: of a softmax over Q in training; 0 is greedy
    loss: Literal["huber", "mse"] = "huber"  # dqn
    action_bonus: dict[str, FiniteFloat] = {}  # added to the reward, by a pattern of action names
    # On EventExtractionQuery-v0: a return ends with the pending decision, and not the episode.
    per_decision: bool = False
    forced_query: Share = 0.0  # the share of actions that are forced queries at the start
    forced_query_end: PositiveShare = 0.5  # the share of the run over which that falls to 0
    query_weight: PositiveShare = 1.0  # multiplies each query's odds in training
    demonstrations: str | None = None  # a file for the GAIL reward, in place of the live expert
    cloning_updates: NonNegativeInt = 0  # with demonstrations: of cloning alone, before GAIL starts
    cloning_weight: Schedule = 0.0  # with demonstrations: of the cloning loss in each update
    gail: dict[str, Any] = {}  # the fields of GAILSettings
