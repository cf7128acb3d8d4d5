"""The entry points of `EventExtractionQuery-v0`, which is extraction under `QueryAction`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from loregym.envs.events.family import EXTRACTION_QUERY
from loregym.envs.events.questions import (
    ANSWER_SIZE,
    LABELS,
    Place,
    QueryArguments,
    Questionnaire,
    pending_place,
)
from loregym.envs.events.single import ExtractionEnv
from loregym.envs.events.vector import ExtractionVectorEnv
from loregym.wrappers.query_action import (
    QueryEntryPoint,
    Reply,
    answer_in_words,
    encoded_reply,
    forfeit_reward,
    query_name,
    with_room_for_answers,
)


class _AskedExtractionEnv(ExtractionEnv):
    family = EXTRACTION_QUERY


class ExtractionQuery(QueryEntryPoint):
    """Extract events, and pay to ask an oracle whether a label is right before you give it.

    This is `EventExtraction-v0` under `QueryAction`, with the same decisions and scores. Where the
    agent is unsure whether "fired" triggers an Attack, it can take the action `query type:Attack`.
    The *oracle* answers yes or no, and the agent then makes that same decision.

    ## Actions

    `Discrete`: those of `EventExtraction-v0`, and then a *query* for each of them but "none". With
    `n` actions of extraction, query `n + a - 1` asks about action `a`. It costs `price` and leaves
    the decision pending.

    A query is legal once for each decision, and only if its label is legal there. An illegal query
    tells nothing and gives the decision away: it acts as action 0, costs `price`, and is never
    paid for being right. So every episode ends, also for an agent that ignores the masks.

    ## Observations

    The flat `Box` of `EventExtraction-v0`, and then four flags for each query: `asked`, `known`,
    `yes` and `no`. They are about the pending decision. An oracle that is unsure sets only `asked`.

    ## Rewards

    Those of `EventExtraction-v0`, less `price` for each query. A right decision pays +1 and a wrong
    one -1. So a true answer is worth a `price` of 0.2 if it saves one mistake in ten.

    The expert knows the gold and never asks, and no policy earns more than it does.

    ## Episode end

    As in `EventExtraction-v0`. `info["queries"]` counts the episode's queries, illegal ones too.
    `loregym.evaluate` adds `questions` and `questions_per_sentence` to the F1 scores.

    ## Arguments

    Those of `EventExtraction-v0`, and:

    - `price=0.2`: what a query costs, 0 or more.
    - `oracle="annotator"`: who answers. The annotator is simulated from the gold labels, so it
      **reveals gold**, and `evaluate` says so. Any other value is the name or folder of a UnifiedQA
      or flan-t5 model. That reads only the sentence and the schema's names, and reveals nothing.
    - `unsure=0.0`: the share of questions to which the annotator has no answer.
    - `noise=0.0`: the share of the annotator's answers that are wrong.

    The same question about the same text always gets the same answer, whatever the seed.
    """

    metadata = ExtractionEnv.metadata
    family = EXTRACTION_QUERY

    def __init__(self, **arguments: Any) -> None:
        asking = QueryArguments.taken_from(arguments)
        env = _AskedExtractionEnv(**arguments)
        self.questionnaire = Questionnaire(env.task, asking)
        super().__init__(env, self.questionnaire.questions, price=asking.price)
        _describe_queries(self, self.questionnaire)

    def render(self) -> Any:
        """Show the text, the decisions so far, and the question with its answers."""
        return self.questionnaire.task.render(0, self.answers_in_words())


def _describe_queries(env: Any, questionnaire: Questionnaire) -> None:
    """Set the attributes in which both forms of the env differ from plain extraction."""
    task = questionnaire.task
    count = len(task.action_names)
    env.action_names = (*task.action_names, *map(query_name, questionnaire.questions))
    env.discriminator_actions = [
        [*actions, *(count + action - 1 for action in actions if action)]
        for actions in task.head_actions
    ]
    env.reveals = questionnaire.oracle.reveals


class ExtractionQueryVectorEnv(ExtractionVectorEnv):
    """Plays as a `SyncVectorEnv` of `ExtractionQuery` envs would, but faster."""

    family = EXTRACTION_QUERY

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        asking = QueryArguments.taken_from(arguments)
        super().__init__(num_envs, autoreset_mode, **arguments)
        self.questionnaire = Questionnaire(self.task, asking)
        self._moves = len(self.task.action_names)  # the number of actions that are no query
        _describe_queries(self, self.questionnaire)
        self.oracle_provenance = self.questionnaire.oracle.provenance
        self.query_actions = tuple(range(self._moves, len(self.action_names)))

        # [asked, known, *labels] of each question about the pending decision of each env.
        self._answers = np.zeros((num_envs, len(self.query_actions), ANSWER_SIZE), np.float32)
        space = with_room_for_answers(self.single_observation_space, self._answers[0].size)
        self.single_observation_space = space
        self.single_action_space = Discrete(len(self.action_names))
        self.observation_space = batch_space(space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        # The replies of this episode, for each env that has asked: by place, and then by action.
        self._replies: dict[int, dict[Place | None, dict[int, Reply]]] = {}
        self._queries = np.zeros(num_envs, np.int64)

    def _begin(self, env: int, options: dict[str, Any] | None = None) -> None:
        super()._begin(env, options)
        self._replies.pop(env, None)
        self._queries[env] = 0

    def _play(self, actions: NDArray[np.int64]) -> tuple[NDArray[np.float64], list[int]]:
        is_query = actions >= self._moves
        is_legal = self.action_masks()[np.arange(self.num_envs), actions]
        held = is_query & is_legal
        askers = held.nonzero()[0].tolist()
        self._ask(askers, (actions[askers] - self._moves + 1).tolist())
        self._queries += is_query
        rewards, ended = self.task.step(actions * ~is_query, held)
        rewards = np.where(is_query, forfeit_reward(rewards) - self.questionnaire.price, rewards)
        return rewards, ended

    def _ask(self, envs: list[int], labels: list[int]) -> None:
        """Ask, for each of these envs, about the action that gives a label."""
        places: list[Any] = [pending_place(self.task.batch, env) for env in envs]
        replies = self.questionnaire.replies(list(zip(places, labels, strict=True)))
        for env, place, action, reply in zip(envs, places, labels, replies, strict=True):
            self._replies.setdefault(env, {}).setdefault(place, {})[action] = reply

    def _current_replies(self, env: int) -> dict[int, Reply]:
        """Return the replies about an env's pending decision, by the label's action."""
        if env not in self._replies:
            return {}
        batch = self.task.batch
        replies = self._replies[env].get(pending_place(batch, env), {})
        return {action: reply for action, reply in replies.items() if batch.masks.item(env, action)}

    def _observe(self) -> NDArray[np.float32]:
        observations = super()._observe()
        self._answers[:] = 0
        for env in self._replies:
            for action, reply in self._current_replies(env).items():
                self._answers[env, action - 1] = encoded_reply(LABELS, reply)
        return np.concatenate((observations, self._answers.reshape(self.num_envs, -1)), 1)

    def _shared_info(self, flagged: NDArray[np.bool_]) -> dict[str, Any]:
        counts = {"queries": self._queries * flagged, "_queries": flagged.copy()}
        return super()._shared_info(flagged) | counts

    def _outcome(self, env: int) -> dict[str, Any]:
        legal = sum(map(len, self._replies.get(env, {}).values()))
        rates = {"query_relevance": np.array([legal, self._queries[env]])}
        return super()._outcome(env) | {"rates": rates}

    def _text(self, env: int) -> dict[str, Any]:
        text = " ".join([super()._text(env)["text"], *self._answers_in_words(env)])
        return {"text": text, "action_names": list(self.action_names)}

    def _answers_in_words(self, env: int) -> Sequence[str]:
        questions = self.questionnaire.questions
        replies = sorted(self._current_replies(env).items())
        return [answer_in_words(questions[action - 1], reply) for action, reply in replies]

    def render(self) -> tuple[Any, ...]:
        """Show each env's episode, with the answers about its pending decision."""
        envs = range(self.num_envs)
        return tuple(self.task.render(env, self._answers_in_words(env)) for env in envs)

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the legal actions and the queries that can be asked: (envs, actions)."""
        masks = self.task.started().masks
        return np.concatenate((masks, masks[:, 1:] & (self._answers[:, :, 0] == 0)), 1)
