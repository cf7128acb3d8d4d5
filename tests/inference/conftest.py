import pytest

import loregym
from loregym.agents.rollouts import Move, Rollout
from loregym.corpora import Schema, Span, text_windows
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.envs.events.decisions import Kind
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.inference.extractor import TextExtractor

CONFIDENCES = {Kind.TAG: 0.9, Kind.TYPE: 0.5, Kind.ROLE: 0.8}


@pytest.fixture(scope="session")
def run(toy, quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extracting") / "run"
    arguments = {"corpus": toy, "encoder": "lexical"}
    loregym.train(
        "EventExtraction-v0", folder, agent="ppo", env_arguments=arguments, settings=quick
    )
    return folder


@pytest.fixture(scope="session")
def extractor(run):
    return loregym.load_extractor(run)


class Reciter:
    """Answers as the expert on the sentences it knows, with one confidence for a kind of pass."""

    def __init__(self, known):
        self.process = DecisionProcess(Schema.from_windows(known))
        self.known = {window.tokens: window for window in known}

    def play(self, windows):
        return [self.rollout(window) for window in windows]

    def rollout(self, window):
        episode = Episode(self.process, window)
        moves = []
        expert = Expert(self.process, self.known.get(window.tokens, window))
        while episode.asked:
            asked = episode.asked
            actions = list(expert.advise(asked)[0])[: len(asked.starts)]
            moves.append(Move(asked, actions, [CONFIDENCES[asked.kind]] * len(actions)))
            episode.answer(actions)
        return Rollout(episode, moves)


@pytest.fixture
def reciter():
    """An extractor that knows a text. An event is a list of (words, label), its trigger first."""

    def make(text, events, entities=()):
        def mentions(pairs):
            return [
                Mention(Span(text.index(words), text.index(words) + len(words)), label)
                for words, label in pairs
            ]

        draft = RawAnnotations(mentions(entities), list(map(mentions, events)))
        return TextExtractor(Reciter(text_windows("known", text, draft)))

    return make
