"""Recording the episodes of any agent that `evaluate` takes."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode, SyncVectorEnv

from loregym.agents.presets import tuned_defaults
from loregym.envs.registry import (
    env_spec,
    family_of,
    family_of_env,
    import_env_module,
    make_envs,
    member_envs,
)
from loregym.errors import LoregymError
from loregym.evaluation import policies
from loregym.evaluation.checks import check_episodes_and_seed, check_outside_corpus, input_files
from loregym.evaluation.episodes import play
from loregym.evaluation.evaluator import trained_agent
from loregym.outputs import check_file, check_folder
from loregym.storage import FilePath
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.minari_datasets import check_replaceable, import_minari
from loregym.wrappers.recorder import Recorder, WithoutRepeats

if TYPE_CHECKING:
    from loregym.runs.trained import TrainedAgent

FORMATS = ("safetensors", "minari")


def record(
    env_id: str,
    out: FilePath,
    *,
    agent: Any = "expert",
    episodes: int = 100,
    seed: int = 0,
    format: str = "safetensors",
    env_arguments: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Demonstrations:
    """Play an agent's episodes, write them to `out` in one of `FORMATS`, and return them."""
    check_episodes_and_seed(episodes, seed)
    if format not in FORMATS:
        raise LoregymError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    import_env_module(env_id)
    trained = trained_agent(agent)
    arguments = _env_arguments(env_id, trained, env_arguments or {})
    _check_output(Path(out), format, overwrite, agent, arguments.get("corpus"))

    with closing(make_envs(env_id, 1, **arguments)) as single:
        env = member_envs(single)[0]
        if trained:  # Its episodes would carry what it learned of another split's test.
            family_of_env(env).check_same_split(env, trained.config.env_arguments)
        recorder = Recorder(env)
        envs = SyncVectorEnv(
            [lambda: WithoutRepeats(recorder)], autoreset_mode=AutoresetMode.SAME_STEP
        )
        act = policies.bind(trained.policy(envs) if trained else agent, envs, seed)
        for done, _ in enumerate(play(envs, act, episodes, seed), 1):
            progress(done, episodes)
        recorded = Demonstrations(**recorder.fields(_name(agent, trained)))
        if format == "minari":
            recorded.save_minari(out, env)
        else:
            recorded.save(out)
    return recorded


def _env_arguments(
    env_id: str, trained: "TrainedAgent | None", given: Mapping[str, Any]
) -> dict[str, Any]:
    """A run plays as it was trained. What is left open is as in `train`, which can then read it."""
    spec = env_spec(env_id)
    family = family_of(spec.id, **given)
    arguments = dict(given)
    if trained:
        arguments = trained.env_arguments(spec, given)
        if trained.config.training_schema and given.keys() & {"corpus", "split"}:
            arguments["schema"] = trained.config.training_schema
        if not trained.config.has_own_encoder:
            return arguments
    chosen = family.training_arguments(spec, {}) if "corpus" not in arguments else {}
    facts = {**chosen, **arguments, "agent": "ppo", "family": family.name, "env": spec.id}
    return tuned_defaults(facts).env_arguments | chosen | arguments


def _check_output(out: Path, format: str, overwrite: bool, agent: Any, corpus: Any) -> None:
    check_outside_corpus(out, corpus)
    if format == "minari":
        import_minari()
        check_replaceable(out)
        check_folder(out, overwrite=overwrite, loss="any dataset in it")
    else:
        check_file(out, overwrite=overwrite, inputs=input_files(agent, corpus))


def _name(agent: Any, trained: "TrainedAgent | None") -> str:
    """Name the agent, without any path of the user's."""
    if trained:
        return f"a run of {trained.config.agent}"
    return agent if isinstance(agent, str) else "a function"
