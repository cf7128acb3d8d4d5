"""The questions of extraction: one for each label, about the decision that is pending."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from loregym.corpora.annotations import Span, Window
from loregym.envs.events.batch import CURSOR, WINDOW, EpisodeBatch
from loregym.envs.events.decisions import Kind
from loregym.envs.events.oracles import ANNOTATOR, Claim, Part, YesOrNo, load_event_oracle
from loregym.envs.events.task import ExtractionTask
from loregym.errors import validating

PRICE = 0.2
LABELS = ("yes", "no")
ANSWER_SIZE = 2 + len(LABELS)  # An observation has [asked, known, *labels] for each question.

Rate = Annotated[float, Field(ge=0, le=1, strict=True)]


@dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False))
class QueryArguments:
    """The keyword arguments that asking adds to an extraction env's."""

    price: Annotated[float, Field(ge=0, strict=True)] = PRICE
    oracle: Annotated[str, Field(min_length=1)] = ANNOTATOR
    noise: Rate = 0.0
    unsure: Rate = 0.0

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> "QueryArguments":
        """Remove these arguments from all of an env's, and check them."""
        given = {name: arguments.pop(name) for name in vars(cls()) if name in arguments}
        with validating("wrong env argument"):
            return cls(**given)


class Place(NamedTuple):
    """What a decision is about. The layers of one token, or a trigger's types, share a place."""

    window: int  # its index in the split
    kind: Kind
    span: Span
    trigger: Span
    event_type: str


def pending_place(batch: EpisodeBatch, env: int) -> Place | None:
    """Return the place of an env's current decision, or None if its episode is over."""
    asked = batch.episodes[env].asked
    if asked is None:
        return None
    cursor = batch.now.item(env, CURSOR)
    span = Span(asked.starts[cursor], asked.ends[cursor])
    event_type = batch.process.event_type(asked) if asked.event_type else ""
    return Place(batch.now.item(env, WINDOW), asked.kind, span, asked.trigger, event_type)


def first_query(action_count: int) -> int:
    """Return the first query among all the actions. Each label has one, and "none" has not."""
    return (action_count + 1) // 2


def answer_in(observation: Any, action: int, moves: int) -> tuple[bool, YesOrNo]:
    """Read whether an action's label was asked about, and the answer.

    `moves` is the number of the env's actions that are no query.
    """
    first = len(observation) - ANSWER_SIZE * (moves - action)
    asked, known, yes, _ = observation[first : first + ANSWER_SIZE]
    return bool(asked), bool(yes) if known else None


class Questionnaire:
    """A task's questions, with the oracle that answers them and the price of each."""

    def __init__(self, task: ExtractionTask, arguments: QueryArguments) -> None:
        self.task = task
        self.price = arguments.price
        rates = (arguments.noise, arguments.unsure)
        self.oracle = load_event_oracle(arguments.oracle, *rates, task.schema)
        self.action_numbers = {name: action for action, name in enumerate(task.action_names)}
        self._inside = frozenset(task.batch.process.actions.inside)
        self.questions = [LabelQuestion(self, action) for action in range(1, task.action_space.n)]

    def claim(self, place: Place, action: int) -> Claim:
        """Return what it would say to take this action at this place."""
        part: Part = "whole"
        if action in self._inside:
            part = "later"
        elif action + 1 in self._inside:
            part = "first"
        label = self.task.batch.process.actions.labels[action]
        return Claim(place.kind, place.span, label, part, place.trigger, place.event_type)

    def replies(self, asked: Sequence[tuple[Place, int]]) -> list[tuple[str] | None]:
        """Put a question for each place and action to the oracle, all at once."""
        questions: list[tuple[Window, Claim]] = [
            (self.task.windows[place.window], self.claim(place, action)) for place, action in asked
        ]
        return list(map(_as_reply, self.oracle.answers(questions)))


def _as_reply(answer: YesOrNo) -> tuple[str] | None:
    return None if answer is None else (LABELS[not answer],)


class LabelQuestion:
    """A `Question` for `QueryAction`: is this action's label right for the pending decision?"""

    labels = LABELS

    def __init__(self, questionnaire: Questionnaire, action: int) -> None:
        self._questionnaire = questionnaire
        self._action = action
        self.name = questionnaire.task.action_names[action]
        self.provenance = questionnaire.oracle.provenance

    def subject(self, env: Any) -> Place | None:
        """Return the pending decision's place, if the label is legal there."""
        batch = env.task.batch
        return pending_place(batch, 0) if batch.masks.item(0, self._action) else None

    def answer(self, subject: Place) -> tuple[str] | None:
        """Return yes or no, or None if the oracle is unsure."""
        return self._questionnaire.replies([(subject, self._action)])[0]

    def matters(self, env: Any, subject: Place) -> bool:
        """A legal label can always be chosen, so its answer always bears on the choice."""
        return True
