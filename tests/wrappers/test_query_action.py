import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from loregym import LoregymError
from loregym.envs.nethack.questions import NearestMonster
from loregym.wrappers import QueryAction

STAY, NEXT, COLOUR, SIZE = range(4)


class Doors(gym.Env):
    """Walks past a row of doors. Each step costs 1."""

    ROW = ("oak", None, "iron", "oak")
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Box(0, 9, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place += action
        info = {
            "text": "A door.",
            "action_names": ["stay", "next"],
            "rates": {"own": np.array([1, 2])},
        }
        return np.float32([self.place]), -1.0, self.place == 3, False, info

    def action_masks(self):
        return np.array([self.place != 1, True])

    def expert_action(self):
        return NEXT


class Ask:
    provenance = "a list"

    def __init__(self, name, labels, replies):
        self.name, self.labels, self.answer = name, labels, replies.get

    def subject(self, env):
        return Doors.ROW[getattr(env, "place", 0)]

    def matters(self, env, subject):
        return subject == "oak"


QUESTIONS = [
    Ask("colour", ["red", "brown"], {"oak": {"brown"}}),
    Ask("size", ["big"], {"oak": (), "iron": ["big"]}),
]


@pytest.fixture
def env():
    env = QueryAction(Doors(), QUESTIONS, STAY)
    env.reset(seed=0)
    return env


def test_a_query_spends_a_step_and_its_answer_returns_with_its_subject(env):
    assert (env.action_space.n, env.query_actions, env.oracle_provenance) == (4, (2, 3), "a list")
    observation, reward, *_, info = env.step(COLOUR)
    assert (observation.tolist(), reward) == ([0, 1, 1, 0, 1, 0, 0, 0], -1)
    assert info["text"] == 'A door. The answer to "colour" is: brown.'
    assert info["action_names"] == ["stay", "next", "query colour", "query size"]
    assert [env.step(NEXT)[0][1:5].tolist() for _ in range(3)] == [[0] * 4, [0] * 4, [1, 1, 0, 1]]
    assert not env.reset()[0].any()


def test_an_unknown_answer_differs_from_an_empty_one(env):
    observation, *_, info = env.step(SIZE)
    assert observation[5:].tolist() == [1, 1, 0]
    assert info["text"].endswith("none of big.")
    observation, *_, info = [env.step(action) for action in (NEXT, NEXT, COLOUR)][-1]
    assert observation[1:5].tolist() == [1, 0, 0, 0]
    assert info["text"].endswith("unknown.")


def test_masks_extend_the_envs(env):
    assert env.action_masks().tolist() == [True] * 4
    assert env.step(NEXT)[4]["action_mask"].tolist() == [False, True, False, False]


def test_repeated_idle_and_pointless_queries_count_but_are_not_relevant(env):
    info = [env.step(action) for action in (COLOUR, COLOUR, NEXT, COLOUR, NEXT, SIZE, NEXT)][-1][4]
    assert info["queries"] == 4
    assert {name: rate.tolist() for name, rate in info["rates"].items()} == {
        "own": [1, 2],
        "query_relevance": [1, 4],
    }


def test_the_expert_asks_each_question_once_about_each_subject(env):
    actions = []
    while env.unwrapped.place < 3:
        actions.append(env.expert_action())
        env.step(actions[-1])
    assert actions == [COLOUR, SIZE, NEXT, NEXT, COLOUR, SIZE, NEXT]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("env_id", "kind"), [("CartPole-v1", gym.spaces.Box), ("FrozenLake-v1", gym.spaces.Dict)]
)
def test_it_wraps_other_observation_spaces(env_id, kind):
    env = QueryAction(gym.make(env_id), QUESTIONS, idle_action=0)
    assert isinstance(env.observation_space, kind)
    check_env(env, skip_render_check=True)
    assert env.action_masks().all()
    with pytest.raises(LoregymError, match="no expert_action"):
        env.expert_action()


def test_misuse_is_explained():
    with pytest.raises(LoregymError, match="needs Discrete actions"):
        QueryAction(gym.make("Pendulum-v1"), QUESTIONS, 0)
    with pytest.raises(LoregymError, match="needs `questions`"):
        QueryAction(Doors())
    with pytest.raises(LoregymError, match="action 2 is not"):
        QueryAction(Doors(), QUESTIONS, idle_action=2)
    with pytest.raises(LoregymError, match="already has `answers`"):
        QueryAction(QueryAction(gym.make("FrozenLake-v1"), QUESTIONS, 0), QUESTIONS, 0)


@pytest.mark.filterwarnings("ignore:.*pkg_resources")
def test_on_a_stock_minihack_env():
    pytest.importorskip("minihack", reason="needs the nethack extra")
    from nle import nethack

    level = """
MAZE: "mylevel", ' '
GEOMETRY: center, center
MAP
.......
ENDMAP
REGION: (0,0,6,0), lit, "ordinary"
BRANCH: (0,0,0,0), (1,0,1,0)
MONSTER: "human mummy", (3,0), hostile, asleep
MONSTER: "fire ant", (6,0), hostile, asleep
"""
    actions = (nethack.CompassDirection.E, nethack.Command.SEARCH)
    stock = gym.make(
        "MiniHack-Navigation-Custom-v0", des_file=level, actions=actions, fix_moon_phase=True
    )
    question = NearestMonster("resists")
    with QueryAction(stock, [question], idle_action=1) as env:
        stock.unwrapped.seed(0, 0)
        before = env.reset()[0]["blstats"].copy()
        observation, *_, info = env.step(2)
        assert question.subject(env.unwrapped) == "human mummy"
        assert observation in env.observation_space
        assert observation["blstats"][nethack.NLE_BL_TIME] == before[nethack.NLE_BL_TIME] + 1
        assert observation["answers"][:4].tolist() == [1, 1, 0, 1]  # asked, known, not fire, cold
        assert info["queries"] == 1


def test_with_no_idle_action_a_query_costs_its_price_and_takes_no_step():
    env = QueryAction(Doors(), QUESTIONS, price=0.25)
    env.reset(seed=0)
    observation, reward, *_, info = env.step(COLOUR)
    assert (observation.tolist(), reward) == ([0, 1, 1, 0, 1, 0, 0, 0], -0.25)
    assert info["action_mask"].tolist() == [True, True, False, True]
    assert env.expert_action() == NEXT
    env.step(NEXT)
    observation, reward, *_ = env.step(COLOUR)  # It has no subject, and only NEXT is legal.
    assert (observation[0], reward) == (2, -1.25)


def test_a_price_adds_to_the_cost_of_an_idle_step():
    env = QueryAction(Doors(), QUESTIONS, STAY, price=0.5)
    env.reset(seed=0)
    assert env.step(COLOUR)[1] == -1.5
    with pytest.raises(LoregymError, match="0 or more, not -1"):
        QueryAction(Doors(), QUESTIONS, price=-1)
    with pytest.raises(LoregymError, match="or the `price`"):
        QueryAction(Doors(), QUESTIONS)
