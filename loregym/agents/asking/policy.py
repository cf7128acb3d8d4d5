"""A rule and an extractor as one policy, which asks its questions through the env."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loregym.agents.asking.readings import CachedExtractor, Summary, decision_key
from loregym.agents.asking.rules import Case, Marking, Rule, answered
from loregym.agents.interfaces import EnvPolicy
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.actions import write_tags
from loregym.envs.events.batch import CURSOR, WINDOW
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.envs.events.questions import Questionnaire, answer_in
from loregym.envs.registry import env_attribute, member_envs
from loregym.errors import LoregymError

READ_AHEAD = 256  # The extractor reads this many windows of the split at a time.


def questionnaires_of(env: Any, extractor: CachedExtractor) -> list[Questionnaire]:
    """Return those of each env within, whose labels must be the extractor's."""
    found = [env_attribute(member, "questionnaire") for member in member_envs(env)]
    if None in found:
        raise LoregymError("the asker plays only EventExtractionQuery-v0, where it can ask")
    if _labels(found[0].task.batch.process) != _labels(extractor.process):
        raise LoregymError(
            "the asker's extractor has other labels than this env, or is given other annotations; "
            "use the corpus and the gold_entities that it was trained with"
        )
    return found


def _labels(process: DecisionProcess) -> tuple[Any, ...]:
    given_triggers = process.goal == "arguments"
    return given_triggers, process.gold_entities, process.schema.without_unseen_pairs()


class Asker(EnvPolicy):
    """Lets a rule choose the triggers, questions and types, and an extractor all else."""

    def __init__(self, extractor: CachedExtractor, rule: Rule) -> None:
        self.extractor = extractor
        self.rule = rule

    def policy(self, env: Any) -> Callable[[Any], Any]:
        """Return a function from observations to actions in this env, single or batched."""
        questionnaires = questionnaires_of(env, self.extractor)
        slots = [(each, i) for each in questionnaires for i in range(len(each.task.batch.now))]
        windows = questionnaires[0].task.windows
        summaries: dict[int, Summary] = {}
        players: dict[int, _EpisodePlayer] = {}

        def summary(window: int) -> Summary:
            if window not in summaries:
                first = window - window % READ_AHEAD
                read = self.extractor.read(windows[first : first + READ_AHEAD])
                summaries.update(enumerate(read, first))
            return summaries[window]

        def act(observations: Any) -> Any:
            actions = np.zeros(len(slots), np.int64)
            for number, observation in enumerate(np.atleast_2d(observations)):
                questionnaire, i = slots[number]
                batch = questionnaire.task.batch
                episode = batch.episodes[i]
                if number not in players or players[number].episode is not episode:
                    read = summary(batch.now.item(i, WINDOW))
                    players[number] = _EpisodePlayer(self, questionnaire, episode, read)
                cursor = batch.now.item(i, CURSOR)
                actions[number] = players[number].act(observation, cursor, batch.masks[i])
            return actions if np.ndim(observations) == 2 else actions.item()

        return act


class _EpisodePlayer:
    """Turns one interview, and the extractor's other decisions, into an episode's actions."""

    def __init__(
        self, asker: Asker, questionnaire: Questionnaire, episode: Episode, summary: Summary
    ) -> None:
        self.episode = episode
        self._process = episode.process
        self._extractor = asker.extractor
        self._questionnaire = questionnaire
        self._actions = summary.actions
        self._has_roles_of = {each.proposal for each in summary.events if each.found}
        self._marking = Marking()
        case = Case(episode.window, summary.events, self._process.schema.multi_type)
        self._interview = asker.rule.interview(case, self._marking, questionnaire.price)
        self._question = next(self._interview, None)

        layers = [TRIGGER in layer for layer in self._process.tag_layers]
        self._trigger_layer = layers.index(True)
        triggers = [(span, TRIGGER) for span in self._marking.triggers]
        self._tags = write_tags([0] * len(episode.window.tokens), triggers, self._process.tags)

    def act(self, observation: np.ndarray, cursor: int, legal: np.ndarray) -> int:
        """Return the action for the decision at `cursor` in the pending pass."""
        asked = self.episode.asked
        if asked is None or asked.kind is Kind.NOTHING:
            return 0
        if asked.kind is Kind.TYPE:
            return self._ask_or_type(observation, asked, legal)
        if asked.kind is Kind.ROLE and not self._has_roles_of.issuperset(self._marking.kept):
            (again,) = self._extractor.read([self.episode.window], [self._marking.kept])
            self._actions = again.actions
            self._has_roles_of = set(self._marking.kept)
        name = self._actions.get(decision_key(self._process, asked, cursor), "none")
        action = self._questionnaire.action_numbers.get(name, 0)
        if asked.kind is Kind.TAG and asked.layer == self._trigger_layer:
            action = self._tags[cursor] or action
        return action if legal[action] else 0

    def _ask_or_type(self, observation: np.ndarray, asked: Pass, legal: np.ndarray) -> int:
        trigger = (asked.starts[0], asked.ends[0])
        types = self._process.types
        while self._question and self._question.trigger == trigger:
            action = types[self._question.type]
            is_asked, answer = answer_in(observation, action, len(legal))
            if legal[action] and not is_asked:
                return len(legal) + action - 1
            self._question = answered(self._interview, answer)
        kept = [types[each.type] for each in self._marking.kept if each.trigger == trigger]
        return min((action for action in kept if legal[action]), default=0)
