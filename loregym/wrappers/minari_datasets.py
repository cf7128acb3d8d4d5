"""Reading and writing Minari's datasets, the format that offline RL libraries take.

A dataset is a folder whose `data` holds `metadata.json` and the episodes. An episode has one more
observation, and one more of each of its `infos`, than it has steps.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.typing import NDArray

from loregym.envs.registry import family_of, is_registered
from loregym.errors import LoregymError, validating
from loregym.storage import FilePath, read_text, scratch_folder
from loregym.wrappers.origin import Origin, Start
from loregym.wrappers.states import flatten

Arrays = Mapping[str, NDArray[Any]]  # by their names in `Demonstrations`

_METADATA = "metadata.json"
_DATASET_FILES = re.compile(r"metadata\.json|main_data\.hdf5|\d+")  # Arrow has a folder an episode.
_ORIGIN = "loregym_origin"
_MASK = "action_mask"
_HEAD = "discriminator_head"


def import_minari() -> Any:
    """Return the module `minari`, or say how to get it."""
    try:
        import h5py  # noqa: F401
        import minari
    except ImportError as error:
        raise LoregymError(
            "Minari datasets need an extra: in loregym's folder, run pip install '.[minari]'"
        ) from error
    return minari


def find_dataset(name: FilePath) -> Path | None:
    """Return the `data` of a dataset that is named by its folder or its id, or None for a file."""
    folder = Path(name) if Path(name).exists() else _root() / name
    if not folder.is_dir():
        return None
    for data in (folder / "data", folder):
        if (data / _METADATA).is_file():
            return data
    raise LoregymError(f"the folder is no Minari dataset, since it has no data/{_METADATA}")


def read_dataset(data: Path) -> dict[str, Any]:
    """Return the arguments of `Demonstrations`. Nothing that the dataset names is imported."""
    minari = import_minari()
    try:
        metadata = json.loads(read_text(data / _METADATA))
    except (json.JSONDecodeError, RecursionError) as error:
        raise LoregymError(f"its {_METADATA} is not JSON: {error}") from error
    for space in ("observation_space", "action_space"):
        if not isinstance(metadata, dict) or space not in metadata:
            # Minari would make the env that the dataset names, and so run its code, to ask it.
            raise LoregymError(f"its {_METADATA} does not give the {space}")
    try:
        dataset = minari.MinariDataset(data)
        if not isinstance(dataset.action_space, gym.spaces.Discrete):
            raise LoregymError(f"its actions are {dataset.action_space}, and not Discrete")
        episodes = [_read_episode(episode, dataset.observation_space) for episode in dataset]
        resets = list(dataset.storage.get_episode_metadata(range(len(episodes))))
    except LoregymError:
        raise
    except Exception as error:  # Minari checks a dataset by assertions, or not at all.
        raise LoregymError(
            f"Minari fails on its {_METADATA} or its episodes, with {error!r}"
        ) from error
    if not episodes:
        raise LoregymError("it has no episodes")
    names = [name for name in episodes[0] if all(name in episode for episode in episodes)]
    arrays = {name: np.concatenate([episode[name] for episode in episodes]) for name in names}
    return arrays | {"origin": _read_origin(metadata, dataset.env_spec, resets)}


def _read_episode(episode: Any, space: gym.Space) -> dict[str, Any]:
    observations = flatten(space, episode.observations)
    steps = len(episode.actions)
    if not steps or len(observations) != steps + 1:
        raise LoregymError(
            f"episode {episode.id} has {steps} actions and {len(observations)} observations"
        )
    arrays = {
        "observations": observations[:-1],
        "actions": episode.actions,
        "rewards": episode.rewards,
        "episode_lengths": [steps],
        "terminated": episode.terminations[-1:],
        "truncated": episode.truncations[-1:],
        "final_observations": observations[-1:],
    }
    infos = episode.infos or {}
    if len(infos.get(_MASK, ())) == steps + 1:
        arrays["masks"] = infos[_MASK][:-1]
        arrays["final_masks"] = infos[_MASK][-1:]
    if len(infos.get(_HEAD, ())) == steps + 1:
        arrays["heads"] = infos[_HEAD][:-1]
    return arrays


def _read_origin(metadata: dict[str, Any], spec: Any, resets: list[dict[str, Any]]) -> Origin:
    with validating("wrong origin:"):
        origin = Origin.model_validate(metadata.get(_ORIGIN, {}))
        if len(origin.starts) == len(resets):  # Otherwise another tool has added episodes.
            return origin
        starts = []
        for reset in resets:
            options = dict(reset.get("options") or {})
            options.pop("minari_autoseed", None)
            starts.append(Start.of(reset.get("seed"), options))
        split = spec.kwargs.get("split") if spec else None
        return Origin(
            env=spec.id if spec else None,
            agent=metadata.get("algorithm_name"),
            starts=tuple(starts),
            split=split if isinstance(split, str) else None,
            split_settings=_split_settings(spec),
        )


def _split_settings(spec: Any) -> dict[str, Any]:
    """Return what decided the held-out data of the env that another tool recorded."""
    if spec is None or not is_registered(spec.id):
        return {}
    defaults = family_of(spec.id).split_by
    return {name: spec.kwargs.get(name, default) for name, default in defaults.items()}


def check_replaceable(folder: Path) -> None:
    """Refuse a folder whose `data` holds anything but a dataset."""
    data = folder / "data"
    if not os.path.lexists(data):
        return
    is_dataset = (data / _METADATA).is_file()
    if not is_dataset or not all(_DATASET_FILES.fullmatch(path.name) for path in data.iterdir()):
        raise LoregymError(f"{data} holds more than a Minari dataset; write somewhere else")


def write_dataset(folder: Path, arrays: Arrays, origin: Origin | None, env: gym.Env) -> str:
    """Write whole episodes of `env`, all or nothing, and return the dataset's id."""
    minari = import_minari()
    from minari.dataset.minari_storage import MinariStorage

    check_replaceable(folder)
    metadata = {"dataset_id": _dataset_id(folder), "minari_version": minari.__version__}
    if origin:
        metadata[_ORIGIN] = origin.model_dump(mode="json", exclude_defaults=True)
        metadata["algorithm_name"] = origin.agent or "unknown"
    with scratch_folder(folder.absolute()) as scratch:  # Minari fails on a relative path.
        spaces = (env.observation_space, env.action_space)
        storage = MinariStorage.new(scratch / "new", *spaces, _stored(env), jpeg_encoding=False)
        storage.update_episodes(_buffers(arrays, origin, env.observation_space))
        storage.update_metadata(metadata)
        if (folder / "data").exists():
            (folder / "data").rename(scratch / "old")
        (scratch / "new").rename(folder / "data")
    return metadata["dataset_id"]


def _buffers(arrays: Arrays, origin: Origin | None, space: gym.Space) -> Iterator[Any]:
    from minari.data_collector import EpisodeBuffer

    lengths = arrays["episode_lengths"]
    starts = origin.starts if origin and origin.starts else [Start()] * len(lengths)
    for number, end in enumerate(lengths.cumsum()):
        rows = slice(end - lengths[number], end)
        flat = [*arrays["observations"][rows], arrays["final_observations"][number]]
        observations = [gym.spaces.unflatten(space, row) for row in flat]
        is_last = np.arange(rows.start, end) == end - 1
        infos = {}
        if "masks" in arrays and "final_masks" in arrays:
            infos[_MASK] = np.vstack([arrays["masks"][rows], arrays["final_masks"][number]])
        if "heads" in arrays:
            infos[_HEAD] = np.append(arrays["heads"][rows], 0)
        yield EpisodeBuffer(
            seed=starts[number].seed,
            options=starts[number].options,
            observations=concatenate(space, observations, create_empty_array(space, len(flat))),
            actions=list(arrays["actions"][rows]),
            rewards=list(arrays["rewards"][rows]),
            terminations=list(is_last & arrays["terminated"][number]),
            truncations=list(is_last & arrays["truncated"][number]),
            infos=infos,
        )


def _stored(env: gym.Env) -> Any:
    """Return the env's spec, with which Minari can make it again, if that can be stored."""
    try:
        return env.spec if env.spec and env.spec.to_json() else None
    except (TypeError, ValueError):
        return None


def _root() -> Path:
    """Return the folder in which Minari looks up an id."""
    return Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets")


def _dataset_id(folder: Path) -> str:
    """Return the folder's place under Minari's root, or its name, as a well-formed id."""
    place = folder.resolve()
    root = _root().resolve()
    name = place.relative_to(root).as_posix() if root in place.parents else place.name
    if name.rfind("/") == 1:  # A namespace needs two letters.
        name = place.name
    name = re.sub(r"[^-\w/]", "-", name)
    return name if re.search(r".-v\d+$", name) else f"{name}-v0"
