"""The extraction env for `gym.make`: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.envs.checks import ResetNeeded, checked_action
from loregym.envs.events.batch import ON_PATH
from loregym.envs.events.family import EXTRACTION
from loregym.envs.events.task import ExtractionTask
from loregym.envs.rendering import METADATA


class ExtractionEnv(gym.Env):
    """Read a piece of text and mark the events in it, one decision at a time.

    An *event* has a *trigger* (the words that express it), a type, and *arguments* (the spans that
    take part in it, each in a *role*). In "Acme hired Kim", "hired" could trigger a Hire event with
    "Acme" as its Employer. An *entity* is a typed span, such as a person, that may be an argument.

    An episode is one *window* of a corpus: a sentence, or a few. It has three stages:

    1. The agent tags each token, marking triggers and entities.
    2. It gives each of its triggers an event type.
    3. It finds each event's arguments.

    `EventDetection-v0` stops after the types, and `ArgumentExtraction-v0` is given the typed
    triggers. A *pass* is one run of decisions, such as the tags of all tokens. Spans that overlap
    are tagged in separate passes, called *layers*.

    ## Actions

    `Discrete`, named by `action_names`: "none" (action 0, always legal), BIO tags, event types and
    roles. A B tag begins a span, an I tag continues it, and "none" leaves a token outside. Type
    "none" withdraws a trigger.

    `action_masks()` and `info["action_mask"]` flag the legal actions. An illegal action has the
    effect of action 0 and counts as a mistake.

    ## Observations

    A flat `Box`. It depends only on the text, what the id gives, the agent's own actions and the
    *schema*, which is the set of types and roles in the training split.

    It starts with the features of four tokens: the first of the span in question, those before and
    after the span, and the trigger (or, with no trigger, the window's mean). Then come flags for:

    - the kind of decision, the layer and the event type;
    - the entity or trigger known to stand there, and an earlier layer's action there;
    - the last action, the distance from the trigger, and the actions taken in this pass.

    ## Rewards

    Both built-in rewards come from the *gold* annotations, the corpus's right answers. The
    *expert* is the policy that follows them, and `expert_action()` gives its action.

    `reward="decision"` pays +1 for the expert's action and -1 for any other. A decision that the
    expert never faces, such as one under a false trigger or about a false entity, pays 0 in place
    of +1.

    `reward="sparse"` pays only at the end: the F1 (0 to 1) over the window's TC and AC+ keys, or
    those of them that the id decides. A TC key is a trigger with its type, and an AC+ key is an
    argument with its role, its trigger and the event's type. Rightly finding nothing pays 1. An
    episode `n` steps shorter than the expert's earns at most `0.99 ** n`, so that dropping an event
    to be paid sooner does not beat the expert.

    Under these two, no policy beats the expert's return, undiscounted or at a discount of 0.99.
    Report the scores of `loregym.evaluate`, not returns.

    `reward=` also takes a function of your own, which changes no score. One of `(decision)` pays
    for each step, as in `lambda decision: decision.correct`. One of `(predicted, gold)`, two tuples
    of events, pays at the end, as in `lambda predicted, gold: predicted == gold`.

    ## Episode end

    An episode terminates after the last decision, with an observation of zeros, and is never
    truncated. `info` then has `window_id`, and the predicted `events` and `entities`.

    It also has `is_success`, the episode's F1 as the sparse reward counts it, whose mean SB3 logs
    as `rollout/success_rate`. An episode that rightly finds nothing has no such key, so that mean
    is 0 for an agent that never finds anything.

    `gym.make_vec` steps many episodes together, in any of Gymnasium's three autoreset modes. With
    autoreset disabled, `reset(options={"reset_mask": terminated})` restarts only the flagged envs.

    ## Arguments

    - `corpus="embedded"`: a catalog name, a path or a `Corpus`.
    - `format=None`: a reader's name, such as `"brat"`; by default it is told from the files.
    - `corpus_options=None`: options of the reader, such as `{"window_sentences": 3}`.
    - `split="train"`: `train`, `dev`, `test` or `all`.
    - `schema=None`: a `Schema` in place of the training split's, to run an agent on another corpus.
    - `unseen_pairs=None`: `True` makes a role legal for event and entity types that never have it
      in training, unless the corpus's `annotation.conf` forbids that. `False` keeps it illegal, and
      so does `None`, unless a given `schema` allows it.
    - `answer_spans=False`: `True` has the agent tag the arguments that are no entity, if some role
      is mostly filled by those. That adds two actions.
    - `gold_entities=False`: **reveal the gold entities**, which are then not tagged.
    - `encoder="lexical"`: what gives the tokens' features; or a Hugging Face encoder's name or
      folder, or a `Featurizer`.
    - `reward="decision"`: or `"sparse"`, a function, or a function's name as `"module:function"`.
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
        task = ExtractionTask(1, **arguments)
        self.task = task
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
        """Start an episode, on the window `options["window"]` if that is given."""
        super().reset(seed=seed)
        if seed is not None:
            self.task.rewind(0)
        self.task.begin(0, self.np_random, options)
        self._running = True
        return self._observe()

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Make the current decision."""
        if not self._running:
            raise ResetNeeded
        action = checked_action(action, len(self.action_names))
        rewards, ended = self.task.step(np.array([action]))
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
        """Show the text, the decisions so far and the question."""
        return self.task.render(0)

    def action_masks(self) -> NDArray[np.bool_]:
        """Flag the legal actions, as sb3-contrib's `MaskablePPO` expects."""
        return self.task.started().masks[0].copy()

    def expert_action(self) -> int:
        """Return the best action by the gold annotations."""
        return self.task.started().expert.item()

    def discriminator_head(self) -> int:
        """Return the head of a GAIL discriminator that judges this decision."""
        return self.task.started().heads(0)

    def teaches_discriminator(self) -> bool:
        """Tell whether the expert's action here is one to learn from."""
        return self.task.started().teaching(0)

    def on_expert_path(self) -> bool:
        """Tell whether the expert's episode has this decision. It reveals gold labels."""
        return bool(self.task.started().now[0, ON_PATH])
