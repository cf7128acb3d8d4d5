"""Queries as actions: the query paper's way to let an agent decide when to ask."""

import json
import math
from collections.abc import Collection, Hashable, Sequence
from numbers import Real
from typing import Any, Protocol, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from loregym.envs.checks import ResetNeeded, check_flags, checked_action
from loregym.errors import LoregymError

Reply = Collection[str] | None  # The labels that hold, or None if the source does not know.


class Question(Protocol):
    """Something to ask about whatever the agent faces. `env` is the unwrapped env.

    It may also have `evidence(subject)`, which returns passages to quote in `info["text"]`.
    """

    @property
    def name(self) -> str:
        """What the question is called in `info["text"]` and `info["action_names"]`."""

    @property
    def labels(self) -> Sequence[str]:
        """All that an answer can hold."""

    @property
    def provenance(self) -> str:
        """Where the answers come from."""

    def subject(self, env: Any) -> Hashable | None:
        """Return what a query would now be about, or None if there is nothing."""

    def answer(self, subject: Any) -> Reply:
        """Return the labels that hold for a subject, or None if the source does not know."""

    def matters(self, env: Any, subject: Any) -> bool:
        """Tell whether a true answer bears on the agent's choice, for `query_relevance`."""


class QueryAction(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Lets an agent choose when to ask, by adding one action for each `Question` to an env.

    The env's actions must be `Discrete`. A *query* is such an action. Its *subject* is what the
    question is about at that step, such as the nearest monster.

    ## Actions

    The env's own, then `query_actions`. A query plays `idle_action`, so it costs a real step. One
    with no subject is illegal: it costs the step and tells nothing.

    On an env with no idle action, a query leaves the env as it is, with its decision pending. It is
    then illegal to repeat one. An illegal query plays the env's first legal action, and earns at
    most 0 for that, so no policy can ask for ever.

    ## Observations

    Each question adds `[asked, known, *labels]` about the current subject, which are zeros until it
    has been asked. An answer lasts the episode and shows whenever its subject is back.

    These values are appended to a flat Box. A Dict gains the key `answers`, and any other space
    becomes a Dict of `observation` and `answers`.

    ## Rewards

    The rewards are the env's, less `price` for each query.

    ## Episode end

    An episode ends when the env's does. `info["queries"]` counts the episode's queries. The last
    `info["rates"]["query_relevance"]` is `[hits, queries]`, where a hit is the first query about a
    subject for which the answer matters.

    ## Arguments

    - `questions`: by default the env's attribute `questions`.
    - `idle_action`: the env's action that lets a step pass; by default its attribute `idle_action`.
    - `ask_once=False`: a question is illegal once it has been asked of its subject.
    - `masked=()`: the names of questions that are never legal. They keep their actions and their
      place in the observation, so that a trained agent can play without them. Asked all the same,
      they answer that the source does not know.
    - `price`: what a query costs, 0 or more. An env with no idle action needs one.
    """

    def __init__(
        self,
        env: gym.Env,
        questions: Sequence[Question] | None = None,
        idle_action: int | None = None,
        ask_once: bool = False,
        masked: Collection[str] = (),
        price: float | None = None,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self,
            questions=questions,
            idle_action=idle_action,
            ask_once=ask_once,
            masked=masked,
            price=price,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        if not isinstance(env.action_space, gym.spaces.Discrete) or env.action_space.start != 0:
            raise LoregymError(
                f"QueryAction needs Discrete actions that start at 0, not {env.action_space}"
            )
        self._moves = int(env.action_space.n)  # the number of the env's own actions
        self._informed = self._inner("informed_action") if questions is None else None
        self._expert = self._inner("expert_action")
        self._masks = self._inner("action_masks")
        questions = questions or self._inner("questions") or ()
        self._questions: tuple[Question, ...] = tuple(questions)
        if idle_action is None:
            idle_action = self._inner("idle_action")
        if not self._questions or (idle_action is None and price is None):
            raise LoregymError(
                "QueryAction needs `questions`, and either the `idle_action` that a query plays or "
                "the `price` of a query that takes no step"
            )
        self._idle = None if idle_action is None else checked_action(idle_action, self._moves)
        self._price = _checked_price(0.0 if price is None else price)
        self._base = env.unwrapped
        self._names = [question.name for question in self._questions]
        check_flags(ask_once=ask_once)
        if isinstance(masked, str) or not set(masked) <= set(self._names):
            raise LoregymError(f"masked must be a list of some of {self._names}, not {masked!r}")
        self._ask_once = ask_once or self._idle is None
        self._offered = [name not in masked for name in self._names]

        self._action_count = self._moves + len(self._questions)
        self.query_actions = tuple(range(self._moves, self._action_count))
        self.action_space = gym.spaces.Discrete(self._action_count)
        sources = dict.fromkeys(question.provenance for question in self._questions)
        self.oracle_provenance = "; ".join(sources)

        # A question's part of the observation is [asked, known, *labels].
        widths = [2 + len(question.labels) for question in self._questions]
        self._blanks = [np.zeros(width, np.float32) for width in widths]
        self.observation_space = with_room_for_answers(env.observation_space, sum(widths))
        self._flat = isinstance(self.observation_space, gym.spaces.Box)
        self._subjects: list[Hashable | None] = []  # of each question, in the current state

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env, and forget all answers."""
        # For each question, by subject: the reply, and its part of the observation.
        self._replies: list[dict[Hashable, Reply]] = [{} for _ in self._questions]
        self._encoded: list[dict[Hashable, NDArray[np.float32]]] = [{} for _ in self._questions]
        parts = (self._questions, self._encoded, self._blanks, self._offered)
        self._slots = list(zip(*parts, strict=True))
        self.query_counts = dict.fromkeys(self._names, 0)  # the legal ones of this episode
        self._queries = 0
        self._relevant = 0
        return self._observe(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Play one of the env's actions, or ask a question."""
        action = checked_action(action, self._action_count)
        self._check_started()
        if action < self._moves:
            observation, reward, terminated, truncated, info = self.env.step(action)
        else:
            observation, reward, terminated, truncated, info = self._query(action - self._moves)
        observation, info = self._observe(observation, info)
        if terminated or truncated:
            relevance = np.array([self._relevant, self._queries])
            info["rates"] = {**info.get("rates", {}), "query_relevance": relevance}
        return observation, reward, terminated, truncated, info

    def _query(self, index: int) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Ask a question, and return what the env does meanwhile."""
        self._ask(index)
        if self._idle is not None:
            observation, reward, terminated, truncated, info = self.env.step(self._idle)
        elif self._askable[index]:
            observation, info = self._pending
            return observation, -self._price, False, False, info
        else:
            first_legal = int(np.argmax(self._masks())) if self._masks else 0
            observation, reward, terminated, truncated, info = self.env.step(first_legal)
            reward = forfeit_reward(float(reward))
        return observation, float(reward) - self._price, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the env's legal actions, and the queries that can be asked."""
        self._check_started()
        mask = np.empty(self._action_count, np.bool_)
        mask[: self._moves] = self._masks() if self._masks else True
        mask[self._moves :] = self._askable
        return mask

    def expert_action(self) -> int:
        """Ask about each new subject, and otherwise play as the env's expert.

        An env that brings its own questions may define `informed_action(answers)`. It gets the
        replies about the current subjects by question name, and returns its action or a question's
        name. Without that, an expert does not pay a price for what it knows.
        """
        self._check_started()
        if self._informed:
            # To the expert, a masked question is one that had nothing to say.
            silent = zip(self._names, self._offered, strict=True)
            replies: dict[str, Reply] = {name: () for name, offered in silent if not offered}
            for question, _, reply in self.current_replies():
                replies.setdefault(question.name, reply)
            choice = self._informed(replies)
            if not isinstance(choice, str):
                return choice
            return self.query_actions[self._names.index(choice)]
        if not self._expert:
            raise LoregymError(f"{self._base} has no expert_action for QueryAction to extend")
        for index, subject in enumerate(self._subjects):
            is_new = self._askable[index] and subject not in self._replies[index]
            if is_new and self._idle is not None and not self._price:
                return self.query_actions[index]
        return self._expert()

    def answers_in_words(self) -> list[str]:
        """Return a sentence for each question that has been asked of its current subject."""
        self._check_started()
        return [answer_in_words(question, reply) for question, _, reply in self.current_replies()]

    def _check_started(self) -> None:
        if not self._subjects:
            raise ResetNeeded

    def _inner(self, name: str) -> Any:
        """Return an attribute of the wrapped env, or None if it has none."""
        return self.env.get_wrapper_attr(name) if self.env.has_wrapper_attr(name) else None

    def _ask(self, index: int) -> None:
        question = self._questions[index]
        subject = self._subjects[index]
        self._queries += 1
        self.query_counts[question.name] += self._askable[index]
        if subject is None or subject in self._replies[index]:
            return
        reply = question.answer(subject) if self._offered[index] else None
        self._replies[index][subject] = reply
        self._encoded[index][subject] = np.array(encoded_reply(question.labels, reply), np.float32)
        self._relevant += self._offered[index] and question.matters(self._base, subject)

    def _observe(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._pending = (observation, info)  # the env's own
        self._subjects = []
        self._askable = []
        answers = []
        for question, encoded, blank, offered in self._slots:
            subject = question.subject(self._base)
            answer = encoded.get(subject, blank)
            is_spent = self._ask_once and answer is not blank
            self._subjects.append(subject)
            self._askable.append(offered and subject is not None and not is_spent)
            answers.append(answer)
        info = {**info, "action_mask": self.action_masks(), "queries": self._queries}
        if "text" in info:
            info["text"] = " ".join([info["text"], *self.answers_in_words(), *self._quotations()])
        if "action_names" in info:
            queries = map(query_name, self._questions)
            info["action_names"] = [*info["action_names"], *queries]
        if self._flat:
            dtype = self.observation_space.dtype
            return np.concatenate([observation, *answers], dtype=dtype), info
        if not isinstance(self.env.observation_space, gym.spaces.Dict):
            observation = {"observation": observation}
        return {**observation, "answers": np.concatenate(answers)}, info

    def current_replies(self) -> list[tuple[Question, Hashable, Reply]]:
        """Return each question that has been asked of its current subject, with both."""
        return [
            (self._questions[index], subject, self._replies[index][subject])
            for index, subject in enumerate(self._subjects)
            if subject in self._replies[index]
        ]

    def _quotations(self) -> list[str]:
        """Return the evidence for the current answers, from the questions that have any."""
        quotations = []
        for question, subject, reply in self.current_replies():
            passages = getattr(question, "evidence", None)
            if passages and reply is not None and passages(subject):
                quoted = json.dumps(passages(subject), ensure_ascii=False)
                quotations.append(f'The source says on "{question.name}": {quoted}')
        return quotations


class QueryEntryPoint(QueryAction):
    """The base of an id's entry point.

    An id cannot list the wrapper in its spec, as `gym.make_vec` then refuses a batched form.
    """

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The id's spec. Its entry point already makes this wrapper."""
        return self.env.spec


def _checked_price(price: Any) -> float:
    if not isinstance(price, Real) or not 0 <= float(price) < math.inf:
        raise LoregymError(f"the price of a query must be a number, 0 or more, not {price!r}")
    return float(price)


def forfeit_reward(reward: Any) -> Any:
    """Return what an illegal query earns for the action that it plays, which is at most 0."""
    return np.minimum(reward, 0.0)


def query_name(question: Question) -> str:
    """Return the name of the action that asks a question."""
    return f"query {question.name}"


def encoded_reply(labels: Sequence[str], reply: Reply) -> list[bool]:
    """Return a reply's part of the observation: [asked, known, *labels]."""
    return [True, reply is not None, *(label in (reply or ()) for label in labels)]


def answer_in_words(question: Question, reply: Reply) -> str:
    """Return a reply as a sentence."""
    if reply is None:
        answer = "unknown"
    else:
        held = ", ".join(label for label in question.labels if label in reply)
        answer = held or f"none of {', '.join(question.labels)}"
    return f'The answer to "{question.name}" is: {answer}.'


def with_room_for_answers(space: gym.Space, size: int) -> gym.Space:
    """Return an observation space with room for `size` values of answers."""
    answers = gym.spaces.Box(0, 1, (size,), np.float32)
    if isinstance(space, gym.spaces.Box) and len(space.shape) == 1:
        low = np.append(space.low, answers.low)
        high = np.append(space.high, answers.high)
        return gym.spaces.Box(low, high, dtype=low.dtype.type)
    spaces = space.spaces if isinstance(space, gym.spaces.Dict) else {"observation": space}
    if "answers" in spaces:
        raise LoregymError(
            "the observation already has `answers`; give one QueryAction all the questions"
        )
    return gym.spaces.Dict({**spaces, "answers": answers})
