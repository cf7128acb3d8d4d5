"""An extractor's decisions, overruled wherever a yes or a no has been given.

An answer changes only what it says. A yes marks its span, in place of whatever overlaps it in that
pass. A no takes one label away. The extractor makes all the other decisions, such as those on the
arguments of an event that a yes has added.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from loregym.agents.extractors.batches import Answers, Decisions, Floats, Ints
from loregym.agents.extractors.extractor import Decide
from loregym.corpora.annotations import Argument, Proposal, Span
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import DecisionProcess

Verdicts = Mapping[Proposal, bool]  # the answers about one window


class Forced:
    """Decides as `decide` does, but for the answers. It serves one batch of windows, once.

    `answers` has an item for each row of the batch. A yes to an argument is also one to its event.
    A yes that the process cannot express, such as one to an unknown type, changes nothing.
    """

    def __init__(self, decide: Decide, answers: Sequence[Verdicts]) -> None:
        self._decide = decide
        self._answers = answers
        # The yeses that an earlier pass has marked: the row, the pass's event, and what was marked.
        self._marked: set[tuple[int, Span, int, Argument]] = set()

    def __call__(self, encoding: Any, decisions: Decisions) -> Answers:
        """Return the actions and their confidences. What a yes decides has a confidence of 1."""
        actions, confidences = self._decide(encoding, decisions)
        for index, (row, asked) in enumerate(zip(decisions.rows, decisions.passes, strict=True)):
            if not self._answers[row]:
                continue
            first = decisions.firsts[index]
            places = slice(first, first + len(asked.starts))
            plan = _Plan(decisions.process, asked, actions[places], confidences[places])
            if asked.kind is Kind.TYPE:
                self._correct_type(encoding, row, plan)
            else:
                self._correct_spans(row, plan)
        return actions, confidences

    def _correct_spans(self, row: int, plan: "_Plan") -> None:
        asked = plan.asked
        wanted, refused = _verdicts_on_spans(plan.process, asked, self._answers[row])
        for first, end, action in list(plan.runs()):
            span = Span(asked.starts[first], asked.ends[end - 1])
            if Argument(span, plan.process.actions.labels[action]) in refused:
                plan.clear(first, end)
        for labelled in wanted:
            key = (row, asked.trigger, asked.event_type, labelled)
            if key not in self._marked and plan.mark(*labelled):
                self._marked.add(key)

    def _correct_type(self, encoding: Any, row: int, plan: "_Plan") -> None:
        """A trigger's types are given in the order of their actions, one in each pass."""
        process = plan.process
        trigger = Span(plan.asked.starts[0], plan.asked.ends[0])
        answers = self._answers[row]
        action = int(plan.actions[0])
        while action and answers.get(Proposal(trigger, process.actions.labels[action])) is False:
            further = process.type_pass(trigger, action)
            action = 0
            if further:
                actions, confidences = self._decide(encoding, Decisions(process, [row], [further]))
                action = int(actions[0])
                plan.confidences[0] = confidences[0]
        plan.actions[0] = action

        confirmed = [event.type for event in _confirmed_events(answers) if event.trigger == trigger]
        offered = process.offered[plan.asked.menus[0]]
        wanted = [process.types[name] for name in confirmed if name in process.types]
        first_wanted = min((each for each in wanted if offered[each]), default=0)
        waits = process.schema.multi_type and 0 < action < first_wanted
        if first_wanted and not waits:
            plan.actions[0] = first_wanted
            plan.confidences[0] = 1


def _confirmed_events(answers: Verdicts) -> list[Proposal]:
    """List the events with a yes to them or to an argument. A no to the event outweighs those."""
    events = {proposal.event for proposal, is_yes in answers.items() if is_yes}
    return sorted(event for event in events if answers.get(event, True))


def _verdicts_on_spans(
    process: DecisionProcess, asked: Pass, answers: Verdicts
) -> tuple[list[Argument], list[Argument]]:
    """Return the labelled spans that a pass for tags or for roles must mark, and must not."""
    if asked.kind is Kind.TAG:
        known = [event for event in _confirmed_events(answers) if event.type in process.types]
        return [Argument(event.trigger, TRIGGER) for event in known], []
    event = Proposal(asked.trigger, process.event_type(asked))
    arguments = {
        proposal.argument: is_yes
        for proposal, is_yes in answers.items()
        if proposal.argument and proposal.event == event
    }
    wanted = sorted(argument for argument, is_yes in arguments.items() if is_yes)
    return wanted, [argument for argument, is_yes in arguments.items() if not is_yes]


class _Plan:
    """The actions that are planned for one pass, with their confidences. It edits both in place."""

    def __init__(
        self, process: DecisionProcess, asked: Pass, actions: Ints, confidences: Floats
    ) -> None:
        self.process = process
        self.asked = asked
        self.actions = actions
        self.confidences = confidences
        self._fixed = np.zeros(len(actions), bool)  # the decisions that a yes has made

    def runs(self) -> Iterator[tuple[int, int, int]]:
        """Yield each marked span's first decision, the one after its last, and its first action."""
        return self.process.actions.runs(self.actions.tolist())

    def clear(self, first: int, end: int) -> None:
        """Take away whatever is marked in or across these decisions."""
        for start, stop, _ in list(self.runs()):
            if start < end and first < stop:
                self.actions[start:stop] = 0
                self.confidences[start:stop] = 1

    def mark(self, span: Span, label: str) -> bool:
        """Give a span a label, and tell whether this pass could."""
        labels = self.process.actions.labels
        inside = self.process.actions.inside
        # What has the label already keeps its place and its action, such as the slot `Theme#2`.
        extents = sorted(self._extents(span), key=lambda run: labels[self.actions[run[0]]] != label)
        for first, end in extents:
            offered = self.process.offered[self.asked.menus[first]].nonzero()[0].tolist()
            fitting = [each for each in offered if labels[each] == label]
            action = min(fitting, default=0)
            if self.actions[first] in fitting and self.actions[first] not in inside:
                action = int(self.actions[first])
            if action and not self._fixed[first:end].any():
                self.clear(first, end)
                self.actions[first] = action
                self.actions[first + 1 : end] = action + 1  # An I tag comes after its B tag.
                self.confidences[first:end] = 1
                self._fixed[first:end] = True
                return True
        return False

    def _extents(self, span: Span) -> list[tuple[int, int]]:
        """List the runs of decisions that are about exactly this span."""
        asked = self.asked
        if asked.kind is Kind.ROLE and self.process.schema.strategy != "tagging":
            spans = zip(asked.starts, asked.ends, strict=True)
            return [(i, i + 1) for i, each in enumerate(spans) if each == span]
        first = span.start - asked.starts[0]
        end = span.end - asked.starts[0]
        return [(first, end)] if 0 <= first < end <= len(self.actions) else []
