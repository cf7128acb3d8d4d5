"""What an extractor might mark under a lowered threshold, and what it marks after a yes or a no."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from loregym.agents.confidence import Confidences
from loregym.agents.extractors.batches import Decisions
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.forcing import Forced, Verdicts
from loregym.agents.rollouts import Player, Rollout
from loregym.corpora.annotations import Argument, Proposal, Span, Window
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind, Pass
from loregym.errors import LoregymError

FLOOR = 0.02  # Anything less likely is no candidate.

Probabilities = dict[Proposal, float]


class Candidate(NamedTuple):
    """An event or an argument that the extractor has found, or has considered."""

    proposal: Proposal
    probability: float  # raw, as in `Confidences`: an argument's takes its event for granted
    found: bool


class Reading(NamedTuple):
    """An extractor's finished rollout on a window, and the candidates that have no answer yet."""

    rollout: Rollout
    candidates: list[Candidate]  # in the order of the text


def as_extractor(player: Player) -> Extractor:
    """Return the player if it has candidates and can take answers, or else refuse it."""
    if not isinstance(player, Extractor):
        raise LoregymError(
            "only a run of the transformer or the paper agent has candidates to ask about"
        )
    return player


def play(player: Player, windows: Sequence[Window], answers: Sequence[Verdicts]) -> list[Rollout]:
    """Play the windows as `player.play` does, but for the answers about each. See `Forced`."""
    extractor = as_extractor(player)

    def play_batch(indices: Sequence[int], rollouts: Sequence[Rollout]) -> None:
        decide = Forced(extractor.network.decode, [answers[i] for i in indices])
        extractor.roll_out(rollouts, decide)

    return extractor.play_batches(extractor.process, windows, play_batch)


def read(
    player: Player,
    windows: Sequence[Window],
    answers: Sequence[Verdicts] | None = None,
    floor: float = FLOOR,
) -> list[Reading]:
    """Play the windows as `play` does, and list each one's candidates.

    They are all that was found, and all that is likelier than `floor`: events, and arguments of the
    found events. Candidates may overlap. A yes rules out those that overlap it, and a no makes them
    likelier. The paper agent considers only what it finds.
    """
    extractor = as_extractor(player)
    given = answers or [{} for _ in windows]
    considered: dict[int, Probabilities] = {}

    def play_batch(indices: Sequence[int], rollouts: Sequence[Rollout]) -> None:
        decide = Forced(extractor.network.decode, [given[i] for i in indices])
        encoding = extractor.roll_out(rollouts, decide)
        alternatives = _Alternatives(extractor, encoding, rollouts, floor)
        considered.update(zip(indices, alternatives.probabilities(), strict=True))

    rollouts = extractor.play_batches(extractor.process, windows, play_batch)
    return [
        Reading(rollout, _candidates(rollout, considered[i], given[i]))
        for i, rollout in enumerate(rollouts)
    ]


class _Alternatives:
    """Scores the passes of a played batch again, for all that they could have marked."""

    def __init__(
        self, extractor: Extractor, encoding: Any, rollouts: Sequence[Rollout], floor: float
    ) -> None:
        self._extractor = extractor
        self._process = extractor.process
        self._encoding = encoding
        self._rollouts = rollouts
        self._floor = floor

    def probabilities(self) -> list[Probabilities]:
        """Return, for each window, the proposals that are likelier than the floor."""
        tagged: dict[tuple[int, Span, bool], float] = {}  # by row, span and "is a trigger"
        for row, _, span, label, probability in self._options(self._played(Kind.TAG)):
            key = (row, span, label == TRIGGER)
            tagged[key] = max(probability, tagged.get(key, 0.0))
        found: list[Probabilities] = [{} for _ in self._rollouts]

        def add(row: int, proposal: Proposal, probability: float) -> None:
            if probability > found[row].get(proposal, self._floor):
                found[row][proposal] = probability

        triggers = [(row, span) for row, span, is_trigger in tagged if is_trigger]
        typings = [(row, self._process.type_pass(span)) for row, span in triggers]
        for row, _, span, label, probability in self._options(typings):
            add(row, Proposal(span, label), tagged[row, span, True] * probability)
        among_entities = self._process.schema.strategy != "tagging"
        for row, asked, span, label, probability in self._options(self._played(Kind.ROLE)):
            of_entity = tagged.get((row, span, False), 1.0) if among_entities else 1.0
            event_type = self._process.event_type(asked)
            proposal = Proposal(asked.trigger, event_type, Argument(span, label))
            add(row, proposal, of_entity * probability)
        return found

    def _played(self, kind: Kind) -> list[tuple[int, Pass]]:
        return [
            (row, move.asked)
            for row, rollout in enumerate(self._rollouts)
            for move in rollout.moves
            if move.asked.kind is kind
        ]

    def _options(
        self, passes: Sequence[tuple[int, Pass | None]]
    ) -> Iterator[tuple[int, Pass, Span, str, float]]:
        """Yield each likely span of these passes, after its row and its pass."""
        rows = [row for row, asked in passes if asked]
        if not rows:
            return
        decisions = Decisions(self._process, rows, [asked for _, asked in passes if asked])
        options = self._extractor.network.options(self._encoding, decisions, self._floor)
        for probability, first, end, action in options:
            index = decisions.pass_index.item(first)
            span = Span(decisions.start.item(first), decisions.end.item(end - 1))
            label = self._process.actions.labels[action]
            yield rows[index], decisions.passes[index], span, label, probability


def _candidates(rollout: Rollout, considered: Probabilities, answers: Verdicts) -> list[Candidate]:
    found = _found(rollout)
    probabilities = found | considered
    multi_type = rollout.episode.process.schema.multi_type
    candidates = []
    for proposal in sorted(probabilities.keys() - answers.keys(), key=_place):
        rivals = [other for other in answers if are_rivals(proposal, other, multi_type)]
        if proposal not in found and any(answers[rival] for rival in rivals):
            continue
        probability = probabilities[proposal]
        ruled_out = sum(considered.get(rival, 0.0) for rival in rivals if not answers[rival])
        probability /= max(1 - ruled_out, probability)
        candidates.append(Candidate(proposal, probability, proposal in found))
    return candidates


def _found(rollout: Rollout) -> Probabilities:
    confidences = Confidences.of(rollout)
    found = {}
    for event in rollout.episode.found.typed_triggers:
        found[Proposal(event.trigger, event.type)] = confidences.event(event)
        for argument in event.arguments:
            proposal = Proposal(event.trigger, event.type, argument)
            found[proposal] = confidences.argument(event, argument)
    return found


def _place(proposal: Proposal) -> tuple[Any, ...]:
    return proposal.trigger, proposal.type, proposal.argument or ()


def are_rivals(one: Proposal, other: Proposal, multi_type: bool) -> bool:
    """Tell whether two proposals are readings of the same words, of which at most one is right."""
    if one.argument and other.argument:
        same_slot = one.event == other.event and one.argument.role == other.argument.role
        return same_slot and overlap(one.argument.span, other.argument.span)
    if one.argument or other.argument:
        return False
    return not multi_type if one.trigger == other.trigger else overlap(one.trigger, other.trigger)


def overlap(one: Span, other: Span) -> bool:
    """Tell whether two spans share a token."""
    return one.start < other.end and other.start < one.end
