"""The extraction env for `gym.make`: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.envs.checks import ResetNeeded, checked_action
from loregym.envs.events.batch import GOLD
from loregym.envs.events.family import EXTRACTION
from loregym.envs.events.task import METADATA, ExtractionTask


class ExtractionEnv(gym.Env):
    """Extract the events of one window of text, a decision at a time.

    The agent tags each token, marking triggers and entities; gives each of its triggers a type;
    then finds each event's arguments. `EventDetection-v0` stops after the types, and
    `ArgumentExtraction-v0` is given the typed triggers.

    ## Actions

    `Discrete`, named by `action_names`: "none" (action 0, always legal), BIO tags, event types and
    roles. Type "none" withdraws a trigger. An illegal action has the effect of action 0 and counts
    as a mistake.

    ## Observations

    A flat `Box`, which depends only on the text, what the id gives, the training schema and the
    agent's own actions. First the features of four tokens: the first of the span in question, those
    before and after the span, and the trigger (or, with no trigger, the window's mean). Then flags
    for the kind of decision, the layer, the event type, the entity or trigger known to stand there,
    an earlier layer's action there, the last action, the distance from the trigger, and the actions
    taken in this pass.

    ## Rewards

    `reward="decision"`: +1 for the expert's action and -1 for any other. A decision that the expert
    never faces, such as one under a false trigger or about a false entity, pays 0 in place of +1.

    `reward="sparse"`: at the end, the F1 (0 to 1) over the window's TC and AC+ keys, or those of
    them that the id decides; 1 for rightly finding nothing. An episode `n` steps shorter than the
    expert's earns at most `0.99 ** n`, so that dropping an event to be paid sooner does not beat
    the expert.

    No policy beats the expert's return, undiscounted or at a discount of 0.99. Report the scores of
    `loregym.evaluate`, not returns.

    ## Episode end

    Terminates after the last decision, with an observation of zeros; never truncates. `info` then
    has `window_id`, and the predicted `events` and `entities`.

    ## Arguments

    - `corpus="embedded"`: a catalog name, a path or a `Corpus`.
    - `format=None`: a reader's name, such as `"brat"`; by default it is told from the files.
    - `corpus_options=None`: options of the reader, such as `{"window_sentences": 3}`.
    - `split="train"`: `train`, `dev`, `test` or `all`.
    - `schema=None`: a `Schema` in place of the training split's, to run an agent on another corpus.
    - `gold_entities=False`: **reveal the gold entities**, which are then not tagged.
    - `encoder="lexical"`: or a Hugging Face encoder's name or folder, or a `Featurizer`.
    - `reward="decision"`: or `"sparse"`.
    - `shuffle=True`: draw windows at random; `False` plays them in order, from the first when
      seeded.
    - `text=False`: add `text` and `action_names` to `info`.
    - `render_mode=None`: `"ansi"` or `"rgb_array"`: the sentence, the decisions so far and the
      question.

    `reset(options={"window": ...})` starts on the window with that id or index. An env can be
    copied or pickled in mid-episode.
    """

    metadata = METADATA
    family = EXTRACTION

    def __init__(self, **arguments: Any) -> None:
        self.task = task = ExtractionTask(1, **arguments)
        self.observation_space = task.observer.space
        self.action_space = task.action_space
        self.action_names = task.action_names
        self.discriminator_heads = len(task.head_actions)
        self.discriminator_actions = task.head_actions
        self.render_mode = task.arguments.render_mode
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.task.rewind(0)
        self.task.begin(0, self.np_random, options)
        self._running = True
        return self._observe()

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded
        action = checked_action(action, len(self.action_names))
        rewards, ended = self.task.batch.step(np.array([action]))
        observation, info = self._observe()
        if ended:
            self._running = False
            observation[:] = 0
            info.update(self.task.outcome(0))
        return observation, rewards.item(), bool(ended), False, info

    def _observe(self) -> tuple[NDArray[np.float32], dict[str, Any]]:
        task = self.task
        task.batch.refresh()
        info = {"action_mask": self.action_masks()}
        if task.arguments.text:
            info.update(task.text_info(0))
        return task.observer.observe(task.batch)[0], info

    def render(self) -> Any:
        return self.task.render(0)

    def action_masks(self) -> NDArray[np.bool_]:
        return self.task.started().masks[0].copy()

    def expert_action(self) -> int:
        return self.task.started().expert.item()

    def discriminator_head(self) -> int:
        return self.task.started().heads().item()

    def teaches_discriminator(self) -> bool:
        return self.task.started().teaching().item()

    def on_expert_path(self) -> bool:
        """Whether the expert's own episode has this decision. It tells of the gold labels."""
        return bool(self.task.started().now[0, GOLD])
