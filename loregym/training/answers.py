"""Which of a person's answers a run trains on, beside its corpus."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from loregym.corpora.annotations import Proposal
from loregym.corpora.answers import Answer, AnswerIndex, apart_from
from loregym.corpora.formats.answer_lines import read_answers
from loregym.envs.family import TrainingData
from loregym.errors import LoregymError


def with_answers(data: TrainingData, path: Path) -> TrainingData:
    """Add the answers in a file to the data, but for those that are held out or of no use."""
    if not path.exists():  # `--from` may have brought the name from another machine.
        raise LoregymError(
            f"there is no file of answers at {path}; say where it is with --answers, or start a "
            "run without it with --set answers=null"
        )
    given = AnswerIndex(read_answers(path)).settled()
    new_to_held_out = apart_from((*data.dev, *data.test), given)
    new = apart_from(data.train, new_to_held_out)
    usable = [answer for answer in new if _is_decided(answer.proposal, data)]
    left_out = {
        "dev or test has their text": len(given) - len(new_to_held_out),
        "train has their text, fully labelled": len(new_to_held_out) - len(new),
        "the task has no such label": len(new) - len(usable),
    }
    notes = [f"{count:,} since {cause}" for cause, count in left_out.items() if count]
    # A corpus that has grown over its answers is no mistake, and `--from` inherits their file.
    is_outgrown = len(new) < len(new_to_held_out)
    if not usable and not is_outgrown:
        cause = f"all are left out: {'; '.join(notes)}" if notes else "it has no yes and no no"
        raise LoregymError(f"{path} has no answers to train on, as {cause}")
    if notes:
        logging.getLogger("loregym").warning(
            "%s: Left out of its %s answers: %s.", path, f"{len(given):,}", "; ".join(notes)
        )
    return data._replace(answers=tuple(usable))


def _is_decided(proposal: Proposal, data: TrainingData) -> bool:
    """Tell whether the task has a decision that gives this label."""
    schema = data.schema
    if proposal.type not in schema.roles:
        return False
    if proposal.argument is None:
        return data.goal != "arguments"
    return data.goal != "triggers" and proposal.argument.role in schema.role_names


def answers_digest(answers: Sequence[Answer]) -> str | None:
    """Return a hash of the answers with their text, or None if there are none."""
    if not answers:
        return None
    facts = [(window.tokens, window.entities, *said) for window, *said in answers]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
