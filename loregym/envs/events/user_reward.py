"""A user's function as the reward of an extraction env: of each decision, or of each episode."""

import inspect
import math
import re
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Event, Span, Window, merge_events
from loregym.corpora.nesting import in_order
from loregym.envs.events import batch as columns
from loregym.envs.events.batch import EpisodeBatch
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import Episode
from loregym.envs.user_code import describe_failure, import_attribute
from loregym.errors import LoregymError

_FORMS = "a reward function takes `(decision)` or `(predicted, gold)`"
# Two parameters with such a name were meant for a step, and would misread the events in silence.
_STEP_PARAMETER = re.compile(r"(?<![a-z])(action|decision|info|obs|observation|state)(?![a-z])")


@dataclass(slots=True)
class Decision:
    """One step of an extraction env, as a reward function sees it.

    Attributes:
        kind: What was asked for: a token's `"tag"`, a trigger's `"type"` or a `"role"`. It is
            `"nothing"` in the one step of a window that has nothing to decide.
        action: The agent's action, where 0 is "none".
        action_name: Its name, such as `"B-trigger"`.
        expert_action: The expert's action, by the gold annotations.
        expert_action_name: Its name.
        legal: Whether the agent's action was legal. An illegal one has the effect of action 0.
        on_expert_path: Whether the expert's own episode has this decision. One under a false
            trigger, or about a false entity, it has not.
        span: The tokens in question.
        trigger: For a role, the trigger of its event, and otherwise None.
        event_type: For a role, the type of its event, and otherwise None.
        window: The episode's window, with its `tokens` and its gold `events` and `entities`.
    """

    kind: str
    action: int
    action_name: str
    expert_action: int
    expert_action_name: str
    legal: bool
    on_expert_path: bool
    span: Span
    trigger: Span | None
    event_type: str | None
    window: Window = field(repr=False)

    @property
    def correct(self) -> bool:
        """Whether the agent took the expert's action."""
        return self.action == self.expert_action

    @property
    def text(self) -> str:
        """The words in question."""
        return " ".join(self.window.tokens[self.span.start : self.span.end])


def is_user_reward(reward: Any) -> bool:
    """Tell whether an env's `reward` argument is a function or a `module:function`."""
    return callable(reward) or (isinstance(reward, str) and ":" in reward)


def reward_name(reward: Any) -> str:
    """Return a user's reward as `module:function`, without importing anything."""
    if isinstance(reward, str):
        return reward
    if isinstance(reward, partial):
        return reward_name(reward.func)
    named = reward if hasattr(reward, "__qualname__") else type(reward)
    return f"{named.__module__}:{named.__qualname__}"


def nearest_built_in(reward: Any) -> str:
    """Name the built-in reward that pays at the same steps as a user's, whose presets suit it."""
    return "sparse" if UserReward(reward).per_episode else "decision"


class UserReward:
    """Pays what a user's function returns. Its parameters tell what it is to be given."""

    def __init__(self, reward: Callable[..., Any] | str) -> None:
        self.name = reward_name(reward)
        self._function = reward if callable(reward) else _imported(reward)
        parameters = _checked_parameters(self._function, self.name)
        self.per_episode = len(parameters) == 2
        # Scikit-learn's metrics have taught many to put the gold first.
        self._gold_first = self.per_episode and (
            parameters[0].startswith("gold") or "pred" in parameters[1]
        )

    def step(
        self, batch: EpisodeBatch, actions: NDArray[np.int64], held: NDArray[np.bool_] | None
    ) -> tuple[NDArray[np.float64], list[int]]:
        """Step the batch as `EpisodeBatch.step` does, with this reward in place of its own."""
        rewards = np.zeros(len(actions))
        if not self.per_episode:
            for env, decision in _decisions(batch, actions).items():
                if held is None or not held[env]:
                    rewards[env] = self._pay(decision.window, decision)
        _, ended = batch.step(actions, held)
        if self.per_episode:
            try:
                for env in ended:
                    rewards[env] = self._pay_episode(batch.episodes[env])
            except LoregymError:
                batch.episodes.clear()  # The step is half done, so only a reset may follow.
                raise
        return rewards, ended

    def _pay_episode(self, episode: Episode) -> float:
        predicted = _comparable(episode, episode.found.events)
        gold = _gold_events(episode)
        if self._gold_first:
            return self._pay(episode.window, gold, predicted)
        return self._pay(episode.window, predicted, gold)

    def _pay(self, window: Window, *given: Any) -> float:
        try:
            value = self._function(*given)
        except Exception as error:
            raise self._failure(window, f"raised {describe_failure(error)}") from error
        if getattr(value, "ndim", None) == 0:  # a scalar of NumPy or torch
            value = value.item()
        if not isinstance(value, float | Real) or not math.isfinite(value):
            raise self._failure(window, f"returned {reprlib.repr(value)}, not a finite number")
        return float(value)

    def _failure(self, window: Window, cause: str) -> LoregymError:
        return LoregymError(f"on the window {window.id!r}, the reward {self.name} {cause}")


def _imported(name: str) -> Callable[..., Any]:
    function = import_attribute(name, f"the reward {name!r}")
    if not callable(function):
        raise LoregymError(f"the reward {name!r} is not a function; {_FORMS}")
    return function


def _checked_parameters(function: Callable[..., Any], name: str) -> list[str]:
    """Return the names of a reward function's required parameters, which are one or two."""
    try:
        signature = inspect.signature(function)
        required = [
            parameter.name
            for parameter in signature.parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ]
        signature.bind(*required)
    except (TypeError, ValueError) as error:
        raise LoregymError(f"cannot call the reward {name}: {error}; {_FORMS}") from error
    is_for_a_step = any(map(_STEP_PARAMETER.search, required))
    if len(required) not in (1, 2) or (len(required) == 2 and is_for_a_step):
        raise LoregymError(
            f"the reward {name} takes ({', '.join(required)}), and {_FORMS}; a decision has "
            "`action`, `expert_action` and more"
        )
    return required


def _decisions(batch: EpisodeBatch, actions: NDArray[np.int64]) -> dict[int, Decision]:
    """Describe each env's step. An env that is only waiting for its autoreset has none."""
    names = batch.process.actions.names
    event_types = (None, *batch.process.schema.roles)
    rows = zip(batch.now.tolist(), actions.tolist(), batch.expert.tolist(), strict=True)
    decisions = {}
    for env, (now, action, expert) in enumerate(rows):
        episode = batch.episodes[env]
        asked = episode.asked
        if asked is None:
            continue
        decisions[env] = Decision(
            kind=asked.kind.name.lower(),
            action=action,
            action_name=names[action],
            expert_action=expert,
            expert_action_name=names[expert],
            legal=batch.masks.item(env, action),
            on_expert_path=bool(now[columns.ON_PATH]),
            span=Span(max(0, now[columns.START]), now[columns.END]),
            trigger=asked.trigger if asked.kind is Kind.ROLE else None,
            event_type=event_types[asked.event_type],
            window=episode.window,
        )
    return decisions


def _gold_events(episode: Episode) -> Sequence[Event]:
    """Return the gold in the form of a perfect prediction, so that the two can be compared."""
    events = episode.window.events
    if episode.process.goal == "triggers":
        events = tuple(Event(event.trigger, event.type) for event in events)
    return _comparable(episode, events)


def _comparable(episode: Episode, events: Sequence[Event]) -> tuple[Event, ...]:
    """Sort the events, and merge those of one trigger and type unless the task keeps them apart."""
    return in_order(events) if episode.process.schema.nesting else merge_events(events)
