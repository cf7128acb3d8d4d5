"""What is put to a person, and what they can reply."""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from loregym.corpora.annotations import Proposal, Window

Reply = Literal["yes", "no", "skip", "back", "quit"]
REPLIES: tuple[Reply, ...] = get_args(Reply)


class Question(NamedTuple):
    """A question asks whether a proposal about a window is right. It is `number` of `total`."""

    window: Window
    proposal: Proposal
    number: int
    total: int


Annotator = Callable[[Question], Reply]
