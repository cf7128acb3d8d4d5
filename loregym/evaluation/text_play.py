"""Playing a text policy through `TextGame`, with several episodes side by side if it allows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Any

import gymnasium as gym

from loregym.envs.family import EpisodeResult
from loregym.envs.registry import env_spec, family_of, sharing
from loregym.errors import LoregymError
from loregym.evaluation.policies import caller
from loregym.wrappers.text_game import TextGame

_COUNTS = ("unreadable_replies", "illegal_replies")


class _Seat:
    """One game, and the episode that is being played in it."""

    def __init__(self, env: gym.Env, first_seed: int) -> None:
        self.game = TextGame(env)
        self.number = -1  # of its episode
        self.reward = 0.0  # of the last reply
        self._first_seed = first_seed

    def begin(self, number: int) -> None:
        """Reset until that episode, since each follows from the one seed of the first."""
        while self.number < number:
            self.number += 1
            seed = None if self.number else self._first_seed
            self.text, self.info = self.game.reset(seed=seed)
        self.actions: list[int] = []
        self.total = 0.0

    def play(self, reply: str) -> bool:
        """Play a reply, and tell whether the episode has ended."""
        instructions = self.info["instructions"]
        self.text, self.reward, terminated, truncated, info = self.game.step(reply)
        self.info = info | {"instructions": instructions}
        self.actions += info["actions"]
        self.total += info.get("true_reward", self.reward)
        return terminated or truncated


class TextPlay:
    """A text policy on one split. Its episodes hold the env's own actions, as any policy's do.

    Beside `plays_text`, the policy may have these attributes:

    - `concurrency`: how many calls it takes at once, from threads and about different episodes.
    - `study(make_game, seed)`: is called first. `make_game()` gives a game on the training split.
    - `usage()`: returns figures to report beside the scores.
    """

    def __init__(self, policy: Any, env_id: str, arguments: Mapping[str, Any], seed: int) -> None:
        self._policy = policy
        self._call = caller(policy)
        self._env_id = env_id
        self._arguments = arguments
        self._seed = seed
        self._family = family_of(env_id, **arguments)
        self._counts = Counter(dict.fromkeys(("replies", *_COUNTS), 0))
        self._first_actions: list[int] = []  # of the first episode

    def episodes(self, env: gym.Env, count: int, first_seed: int) -> Iterator[EpisodeResult]:
        """Yield the episodes that `env` alone would play, in its order."""
        # Another env's steps may draw random numbers, and so change the episodes that follow.
        spec = env_spec(self._env_id)
        is_built_in = str(spec.entry_point).startswith("loregym.") and not spec.additional_wrappers
        concurrency = getattr(self._policy, "concurrency", 1) if is_built_in else 1
        with ExitStack() as stack:
            with sharing():
                if hasattr(self._policy, "study"):
                    self._policy.study(self._training_game, self._seed)
                seats = [_Seat(env, first_seed)]
                for _ in range(1, min(concurrency, count)):
                    other = stack.enter_context(closing(gym.make(self._env_id, **self._arguments)))
                    seats.append(_Seat(other, first_seed))
            submit: Callable[..., Future[str]] = _run_now
            if len(seats) > 1:
                submit = stack.enter_context(ThreadPoolExecutor(len(seats))).submit
            yield from self._play(seats, count, submit)

    def report(self) -> dict[str, Any]:
        """Return how many replies were played, and any figures of the policy's own."""
        usage = self._policy.usage() if hasattr(self._policy, "usage") else {}
        return {**usage, **self._counts}

    def replay(self) -> Callable[[Any], int]:
        """Return a policy that takes the first episode's actions again."""
        actions = iter(self._first_actions)
        return lambda _: next(actions)

    def _play(
        self, seats: list[_Seat], count: int, submit: Callable[..., Future[str]]
    ) -> Iterator[EpisodeResult]:
        """Only the policy runs in other threads. The games stay in this one."""
        waiting: dict[Future[str], _Seat] = {}
        finished: dict[int, EpisodeResult] = {}
        numbers = iter(range(count))

        def ask(seat: _Seat) -> None:
            is_start = not seat.actions
            waiting[submit(self._call, seat.text, seat.info, is_start, seat.reward)] = seat

        def begin_next(seat: _Seat) -> None:
            number = next(numbers, None)
            if number is not None:
                seat.begin(number)
                ask(seat)

        for seat in seats:
            begin_next(seat)
        for number in range(count):
            while number not in finished:
                future = wait(waiting, return_when=FIRST_COMPLETED).done.pop()
                seat = waiting.pop(future)
                self._counts["replies"] += 1
                if not seat.play(future.result()):
                    ask(seat)
                    continue
                self._counts.update({name: seat.info[name] for name in _COUNTS})
                finished[seat.number] = EpisodeResult(seat.actions, seat.total, seat.info)
                begin_next(seat)
            if number == 0:
                self._first_actions = finished[0].actions
            yield finished.pop(number)

    def _training_game(self) -> TextGame:
        arguments = self._family.split_arguments("train", self._arguments)
        if "shuffle" in arguments:
            arguments["shuffle"] = True
        env = gym.make(self._env_id, **arguments)
        split = self._family.split_of(env)
        if split not in (None, "train"):
            env.close()
            raise LoregymError(
                f"{self._env_id} was given split='train' but plays its {split} split, so it has "
                "no examples to show; it must pass its keyword arguments on"
            )
        return TextGame(env)


def _run_now(function: Callable[..., str], *arguments: Any) -> Future[str]:
    future: Future[str] = Future()
    future.set_result(function(*arguments))
    return future
