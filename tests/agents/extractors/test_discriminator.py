import random

import pytest
import torch

from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.paper import PaperNetwork
from loregym.agents.extractors.settings import PaperSettings
from loregym.agents.extractors.trainer import Trainer
from loregym.corpora import Event, Span, Window, score
from loregym.corpora.annotations import Syntax
from loregym.corpora.schema import Schema
from loregym.envs.events.process import DecisionProcess

COMMON = ["attack", "hire", "marry", "travel"]
RARE = ["acquit", "convict", "divorce", "elect", "fine", "merge", "pardon", "sue"]
SYNTAX = Syntax(tags=("NOUN", "VERB", "NOUN"), heads=(1, 1, 1), relations=("nsubj", "ROOT", "obj"))


def sentences(verbs, rng):
    """Each verb is an event type of its own, and stands between words that tell nothing."""
    windows = []
    for number, verb in enumerate(verbs):
        tokens = (f"person{rng.randrange(20)}", verb, f"person{rng.randrange(20)}")
        events = (Event(Span(1, 2), verb),)
        windows.append(Window(str(number), str(number), tokens, (), events, syntax=SYNTAX))
    return windows


@pytest.mark.slow
def test_the_papers_agent_finds_rare_types_under_gail():
    """The discriminator is narrow, as it is for CG's 40 types. Without its shortcut, TC is 0."""
    rng = random.Random(0)
    training = sentences(40 * COMMON + 3 * RARE, rng)
    unseen = sentences(5 * RARE, rng)
    process = DecisionProcess(Schema.from_windows(training), "triggers")
    settings = PaperSettings(
        epochs=12,
        encoder="lexical",
        hidden=64,
        learning_rate=3e-3,
        batch_tokens=48,
        epoch_tokens=0,
        gail=PaperSettings().gail.model_copy(update={"hidden": 8, "head_start": 4}),
    )
    torch.manual_seed(0)
    extractor = Extractor.untrained(PaperNetwork, process, settings, training)
    trainer = Trainer(extractor, settings, training, "gail")
    for epoch in range(settings.epochs):
        trainer.train_to_checkpoint(epoch, lambda: None)

    episodes = [rollout.episode for rollout in extractor.play(unseen)]
    found = {episode.window.id: episode.found.events for episode in episodes}
    assert score(unseen, found)["TC"]["f1"] >= 80
