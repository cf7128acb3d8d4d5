import hashlib

import gymnasium as gym
import numpy as np
import pytest

import loregym
from loregym import LoregymError
from loregym.envs.nethack.bandit import bandit_monsters, split_monsters
from loregym.wiki_cache import Answer, load_pages, monster_table
from loregym.wiki_cache.page_groups import page_flags
from loregym.wrappers import Demonstrations, GAILReward

BANDIT = "CorpseBandit-v0"
GOALS = ["fire", "shock", "sleep", "poison", "cold"]


def rounds(env, count):
    """Yields each round's goal, the two monsters' vectors and the info."""
    env.reset(seed=0)
    for _ in range(count):
        observation, info = env.reset()
        yield GOALS[observation[:5].argmax()], observation[5:].reshape(2, -1), info


def names(env):
    return [line.partition(": ")[2] for line in env.render().splitlines()[1:3]]


def rule_score(env):
    """The return of eating the corpse whose vector marks the goal."""
    return np.mean(
        [env.step(pair[:, GOALS.index(goal)].argmax())[1] for goal, pair, _ in rounds(env, 2000)]
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_split_is_80_to_20_with_every_goal_on_both_sides(seed):
    train, test = split_monsters(seed).values()
    assert sorted(train + test) == sorted(bandit_monsters())
    assert len(test) / len(train + test) == pytest.approx(0.2, abs=0.01)
    for side in (train, test):
        assert {kind for name in side for kind in monster_table()[name].confers} >= set(GOALS)
    assert test != split_monsters(seed + 1)["test"]


def test_a_split_by_monster_is_that_of_release_0_3_0():
    splits = repr([split_monsters(seed) for seed in range(50)])
    assert hashlib.md5(splits.encode()).hexdigest() == "8dbcbaeb6265658c6c7b932b28146a23"


def test_a_split_by_page_keeps_pages_whole_and_every_goal_on_both_sides():
    for seed in range(50):
        sides = split_monsters(seed, "page").values()
        train, test = ({page_flags()[name]["title"] for name in side} for side in sides)
        assert (len(train), len(test), len(train & test)) == (191, 48, 0)
        assert sorted(sum(sides, ())) == sorted(bandit_monsters())
        for side in sides:
            assert {kind for name in side for kind in monster_table()[name].confers} >= set(GOALS)


def test_split_by_page_no_held_out_monster_shows_a_training_monsters_text(shared):
    pages = load_pages()
    texts = []
    for split in ("train", "test"):
        env = gym.make(BANDIT, split=split, split_by="page")
        texts.append({pages[name] for name in env.unwrapped.monsters})
    assert texts[0].isdisjoint(texts[1])


def test_a_run_is_scored_only_on_the_kind_of_split_that_it_trained_on(tmp_path):
    settings = {"steps": 8, "n_envs": 1, "n_steps": 8, "batch_size": 8}
    settings |= {"checkpoints": 1, "dev_episodes": 1}
    for arguments, other in (({}, "page"), ({"split_by": "page"}, "monster")):
        loregym.train(BANDIT, tmp_path / other, env_arguments=arguments, settings=settings)
        assert loregym.evaluate(tmp_path / other, split="test", episodes=1)["episodes"] == 1
        with pytest.raises(LoregymError, match=f"split_by='{other}' is not held out"):
            loregym.evaluate(tmp_path / other, split="test", split_by=other)


def test_demonstrations_from_another_kind_of_split_are_refused():
    recorded = Demonstrations.record(gym.make(BANDIT), 2)
    with pytest.raises(LoregymError, match="split_by='monster', another split"):
        GAILReward(gym.make(BANDIT, split_by="page"), recorded)


def test_monsters_with_the_wrong_page_are_left_out():
    assert {"fire ant", "lich"} <= set(bandit_monsters())
    assert not {"fire giant", "lichen"} & set(bandit_monsters())


@pytest.mark.parametrize("split", ["train", "test"])
def test_exactly_one_corpse_pays_and_it_is_on_either_side(split):
    env, paying, goals = gym.make(BANDIT, split=split, render_mode="ansi"), [], []
    for goal, _, _ in rounds(env, 1000):
        pair = names(env)
        confers = [goal in monster_table()[name].confers for name in pair]
        assert set(pair) <= set(split_monsters(0)[split])
        assert confers.count(True) == 1
        assert env.get_wrapper_attr("expert_action")() == confers.index(True)
        assert env.step(1)[1:4] == (confers[1], True, False)
        paying.append(confers[1])
        goals.append(goal)
    assert np.mean(paying) == pytest.approx(0.5, abs=0.05)
    assert all(160 < goals.count(goal) < 240 for goal in GOALS)


def test_truth_shows_the_games_table():
    env = gym.make(BANDIT, representation="truth", render_mode="ansi")
    shown = {
        name: row
        for _, pair, _ in rounds(env, 3000)
        for name, row in zip(names(env), pair.tolist(), strict=True)
    }
    known = {
        "yeti": [0, 0, 0, 0, 1],
        "killer bee": [0, 0, 0, 1, 0],
        "red dragon": [1, 0, 0, 0, 0],
        "newt": [0] * 5,
    }
    assert len(known.keys() & shown.keys()) >= 2
    assert all(shown[name] == known[name] for name in known.keys() & shown.keys())
    assert rule_score(env) == 1


def test_qa_shows_the_oracle_and_not_the_table():
    class AlwaysFire:
        provenance = "always fire"

        def answer(self, monsters, question):
            return [Answer(frozenset({"fire"} if question == "confers" else ())) for _ in monsters]

    env = gym.make(BANDIT, oracle=AlwaysFire(), text=True)
    assert env.get_wrapper_attr("oracle_provenance") == "always fire"
    for goal, pair, info in rounds(env, 50):
        assert pair.tolist() == [[1, 0, 0, 0, 0]] * 2
        assert info["text"].splitlines() == [
            f"You want {goal} resistance.",
            "The first corpse: confers fire",
            "The second corpse: confers fire",
        ]


def test_packaged_answers_help_on_held_out_monsters():
    assert 0.75 <= rule_score(gym.make(BANDIT, split="test")) < 1


def test_one_hot_gives_held_out_monsters_places_of_their_own():
    train, test = (
        gym.make(BANDIT, representation="one_hot", split=split) for split in ("train", "test")
    )
    assert train.observation_space == test.observation_space
    used = [sum(pair.sum(0) for _, pair, _ in rounds(env, 500)) for env in (train, test)]
    assert used[0].sum() == used[1].sum() == 1000
    assert used[0] @ used[1] == 0


def test_tokens_are_the_start_of_the_page_with_one_id_for_a_word(shared):
    pages, ids = load_pages(), {}
    for split in ("train", "test"):
        env = gym.make(
            BANDIT,
            representation="tokens",
            split=split,
            max_tokens=64,
            text=True,
            render_mode="ansi",
        )
        for _, pair, info in rounds(env, 50):
            for name, row, line in zip(
                names(env), pair, info["text"].splitlines()[1:], strict=True
            ):
                words = line.partition(": ")[2].split()
                assert "".join(pages[name].lower().split()).startswith("".join(words))
                assert np.count_nonzero(row) == len(words) <= 64
                assert all(
                    ids.setdefault(word, id_) == id_ for word, id_ in zip(words, row, strict=False)
                )


def test_language_model_pools_the_whole_page_and_scales_by_training_monsters(shared):
    class LastToken:
        """Marks a page's last token, so that the page's mean is one over its length."""

        def encode(self, texts):
            return np.array(
                [[i == len(text) - 1] for text in texts for i in range(len(text))], np.float32
            )

    env = gym.make(BANDIT, representation="language_model", encoder=LastToken(), render_mode="ansi")
    shown = {
        name: row[0]
        for _, pair, _ in rounds(env, 6000)
        for name, row in zip(names(env), pair, strict=True)
    }
    pages = load_pages()
    assert len(shown) == len(env.unwrapped.monsters)
    assert np.mean(list(shown.values())) == pytest.approx(0, abs=0.05)
    assert np.corrcoef([1 / len(pages[name]) for name in shown], list(shown.values()))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"representation": "lstm"}, "representation must be one of"),
        ({"split_by": "pages"}, "split_by must be 'monster' or 'page', not 'pages'"),
        ({"split_seed": 0.0}, "split_seed must be a whole number"),
        ({"split": "dev"}, "split must be 'train' or 'test'"),
        ({"representation": "tokens", "max_tokens": 0}, "max_tokens must be"),
        ({"representation": "tokens"}, "loregym wiki fetch"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(LoregymError, match=message):
        gym.make(BANDIT, **arguments)


def test_a_round_cannot_be_played_twice():
    env = gym.make(BANDIT)
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(LoregymError, match="call reset"):
        env.step(1)
