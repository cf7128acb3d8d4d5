"""A language model as a policy that plays in text."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym

from loregym.agents.lm.completions import CachedModel, ChatModel, Message, Request, digest
from loregym.agents.lm.examples import choose_examples
from loregym.agents.lm.served import ServedModel
from loregym.agents.lm.settings import LMSettings
from loregym.envs.registry import env_attribute
from loregym.wrappers.text_game import TextGame


def language_model(env: gym.Env, /, **settings: Any) -> "LanguageModelPolicy":
    """Return the policy of the agent `lm`. An env with no expert has no examples to show."""
    checked = LMSettings.checked(settings)
    if env_attribute(env, "expert_action") is None:
        checked = checked.model_copy(update={"examples": 0})
    return LanguageModelPolicy(checked)


class LanguageModelPolicy:
    """Prompts a model with the instructions, the examples and the current observation.

    It keeps no history and reads no reward, since each observation says all that a player knows.
    """

    plays_text = True

    def __init__(self, settings: LMSettings) -> None:
        model = _chat_model(settings)
        self.concurrency = model.concurrency
        self._settings = settings
        self._model = CachedModel(model)
        self._examples: list[Message] = []
        self._instructions = ""
        self._seed = 0

    def study(self, make_game: Callable[[], TextGame], seed: int) -> None:
        """Draw the examples from a game on the training split."""
        self._seed = seed
        self._examples = []
        if not self._settings.examples:
            return
        with closing(make_game()) as game:
            for text, reply, *_ in choose_examples(game, self._settings.examples, seed):
                self._examples += [_message("user", text), _message("assistant", reply)]

    def __call__(self, text: str, info: dict[str, Any]) -> str:
        """Return the model's reply to an observation."""
        self._instructions = info["instructions"]
        legal_replies = info["legal_replies"]
        if legal_replies and len(legal_replies) == 1:
            return legal_replies[0]
        settings = self._settings
        system = _message("system", info["instructions"])
        messages = [system, *self._examples, _message("user", text)]
        # With one seed for all prompts, each would be sampled with the same random numbers.
        seed = int(digest([self._seed, text])[:7], 16)
        request = Request(
            messages,
            settings.max_tokens,
            settings.temperature,
            seed=None if settings.temperature == 0 else seed,
            schema=info["reply_schema"] if settings.constrain else None,
            legal_replies=legal_replies if settings.constrain else None,
        )
        return self._model.complete(request).text

    def usage(self) -> dict[str, Any]:
        """Describe the model, the prompt and the cost. Each distinct request counts once.

        Those from the cache count too, so a run that was killed reports what a whole one would.
        """
        used = self._model.used.values()
        return {
            "model": self._settings.model,
            "model_version": ", ".join(sorted({each.model_version for each in used})),
            "prompt_hash": digest([self._instructions, self._examples])[:16],
            "examples": len(self._examples) // 2,
            "requests": len(used),
            "prompt_tokens": sum(each.prompt_tokens for each in used),
            "completion_tokens": sum(each.completion_tokens for each in used),
            "cut_off_replies": sum(each.is_cut_off for each in used),
        }


def _chat_model(settings: LMSettings) -> ChatModel:
    if settings.base_url:
        return ServedModel(settings)
    from loregym.agents.lm.local import LocalModel  # It needs torch, which is slow to import.

    return LocalModel(settings)


def _message(role: str, content: str) -> Message:
    return {"role": role, "content": content}
