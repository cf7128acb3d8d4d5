"""Worker processes that each hold a few envs, and the stand-ins through which those are used."""

import copyreg
import io
import os
import pickle
import select
import socket
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.errors import LoregymError

_SECONDS_TO_EXIT = 5
_CONNECTIONS: "weakref.WeakSet[Connection]" = weakref.WeakSet()  # to this process's workers


class Worker:
    """A process that keeps a list of envs and calls functions on it, one at a time.

    It sleeps until it is sent a function, and exits when its connection closes, however the parent
    ends. It is a new interpreter and not a fork, so it inherits no threads and does not run the
    user's script again.
    """

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.setblocking(True)  # whatever `socket.setdefaulttimeout` was given
            theirs.setblocking(True)
            code = f"from {__name__} import serve; serve({theirs.fileno()})"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", code],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                process_group=0,  # Ctrl-C then reaches only the parent, which may want to go on.
            )
            self._connection = Connection(ours.detach())
        _CONNECTIONS.add(self._connection)
        self._poll = select.poll()
        self._poll.register(self._connection, select.POLLIN)
        self._owes_reply = False
        self._mid_message = False
        self.close = weakref.finalize(self, _stop, self._process, self._connection)

    def send(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Have the worker start on `function(envs, *arguments)`."""
        try:
            message = _pickled((function, arguments))
        except Exception as error:
            raise LoregymError(
                f"cannot send that to a worker process ({error}); pass processes=1"
            ) from error
        if self._owes_reply:  # An error or Ctrl-C came between the last request and its reply.
            self._read_reply()
        self._check_usable()
        self._mid_message = True
        try:
            self._connection.send_bytes(message)
        except OSError:
            raise self._death() from None
        self._owes_reply = True
        self._mid_message = False

    def receive(self) -> Any:
        """Wait for the function's result. Raise its error, if it had one."""
        result, error = pickle.loads(self._read_reply())
        if error is not None:
            raise error
        return result

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the result of `function(envs, *arguments)` in the worker."""
        self.send(function, *arguments)
        return self.receive()

    def _read_reply(self) -> bytes:
        self._check_usable()
        self._poll.poll()  # Ctrl-C loses nothing here, as it could while reading.
        self._mid_message = True
        try:
            reply = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise self._death() from None
        self._owes_reply = False
        self._mid_message = False
        return reply

    def _check_usable(self) -> None:
        if self._connection.closed:
            raise LoregymError(
                "this batch's worker processes have ended, or belong to the process that made it; "
                "make a new batch"
            )
        if self._mid_message:
            raise LoregymError("a message to a worker process was interrupted; make a new batch")

    def _death(self) -> LoregymError:
        self.close()
        return LoregymError(
            f"a worker process ended with status {self._process.returncode}, and its games are "
            "lost; make a new batch"
        )


class RemoteEnv(gym.Env[Any, Any]):
    """Stands in for env `index` of a worker. `twin` is an env of the same kind in this process."""

    def __init__(self, worker: Worker, index: int, twin: gym.Env) -> None:
        self._worker = worker
        self._index = index
        self.observation_space = twin.observation_space
        self.action_space = twin.action_space
        self.metadata = twin.metadata
        self.render_mode = twin.render_mode
        self.spec = twin.spec
        # What the batch's last step brought along, which saves asking. None once it may be stale.
        self.known_mask: NDArray[np.bool_] | None = None
        self.known_expert_action: int | None = None

    def forget(self) -> None:
        """Drop what is known of the env, which is about to change."""
        self.known_mask = None
        self.known_expert_action = None

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> Any:
        return self._call("reset", seed=seed, options=options)

    def step(self, action: Any) -> Any:
        return self._call("step", action)

    def render(self) -> Any:
        return self._call("render")

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the env's legal actions."""
        if self.known_mask is None:
            return self._call("action_masks")
        return self.known_mask.copy()

    def expert_action(self) -> int:
        """Return the action of the env's expert."""
        if self.known_expert_action is None:
            return self._call("expert_action")
        return self.known_expert_action

    def has_wrapper_attr(self, name: str) -> bool:
        return self._worker.call(_call_method, self._index, "has_wrapper_attr", (name,), {})

    def get_wrapper_attr(self, name: str) -> Any:
        """Return a copy of the env's attribute, or a function that calls its method."""
        if name in ("action_masks", "expert_action"):
            return getattr(self, name)
        is_method, value = self._worker.call(_attribute, self._index, name)
        return partial(self._call, name) if is_method else value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get_wrapper_attr(name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        return self._call("set_wrapper_attr", name, value, force=force)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        self.forget()
        return self._worker.call(_call_method, self._index, name, args, kwargs)


def _attribute(envs: list[gym.Env], index: int, name: str) -> tuple[bool, Any]:
    value = envs[index].get_wrapper_attr(name)
    return (True, None) if callable(value) else (False, value)


def _call_method(envs: list[gym.Env], index: int, name: str, args: tuple, kwargs: dict) -> Any:
    return envs[index].get_wrapper_attr(name)(*args, **kwargs)


def serve(descriptor: int) -> None:
    """Be a worker: answer the parent's requests until its connection closes."""
    connection = Connection(descriptor)
    envs: list[gym.Env] = []
    with suppress(EOFError, OSError):
        while True:
            connection.send_bytes(_reply(envs, connection.recv_bytes()))
    for env in envs:
        env.close()


def _reply(envs: list[gym.Env], request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
    except Exception as error:
        return _refusal(error)
    reply: tuple[Any, Exception | None]
    try:
        reply = (function(envs, *arguments), None)
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        reply = (None, error)
    try:
        return _pickled(reply)
    except Exception as error:
        return _refusal(error)


def _refusal(cause: Exception) -> bytes:
    error = LoregymError(f"that cannot pass between processes ({cause}); pass processes=1")
    return _pickled((None, error))


def _reduce_array(array: NDArray) -> Any:
    """Say how to pickle an array. NumPy's own way takes several times as long on a small one."""
    if array.dtype.kind not in "biuf":
        return array.__reduce__()
    return np.ndarray, (array.shape, array.dtype.str, bytearray(array.tobytes()))


def _pickled(value: Any) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {**copyreg.dispatch_table, np.ndarray: _reduce_array}
    pickler.dump(value)
    return file.getvalue()


def _stop(process: subprocess.Popen, connection: Connection) -> None:
    connection.close()
    try:
        process.wait(_SECONDS_TO_EXIT)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _leave_workers_to_the_parent() -> None:
    """Close a fork's copies of the connections, which would keep the workers alive."""
    for connection in _CONNECTIONS:
        connection.close()


os.register_at_fork(after_in_child=_leave_workers_to_the_parent)
