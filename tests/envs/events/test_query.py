"""`EventExtractionQuery-v0`, single and batched, and its oracles."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import loregym
from loregym import LoregymError
from loregym.cli.output import print_scores
from loregym.corpora import Argument, Corpus, Entity, Event, Span, Window
from loregym.envs.events.decisions import Kind
from loregym.envs.events.oracles import Annotator, Claim
from loregym.envs.infos import split_info
from loregym.wiki_cache.model import QAModel

ENV = "EventExtractionQuery-v0"
ASKED, YES, NO = [1, 0, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]


def corpus(verb=(1, 3), event_type="Hire"):
    tokens = ("Ada", "took", "on", "Bo", ".", "It", "rained")
    people = (Entity(Span(0, 1), "PER"), Entity(Span(3, 4), "PER"))
    hire = Event(Span(1, 3), "Hire", (Argument(Span(3, 4), "New_Employee"),))
    train = (
        Window("a", "a", tokens, people, (hire,)),
        Window("b", "b", tokens[:3], (), (Event(Span(1, 2), "Attack"),)),
    )
    event = hire._replace(trigger=Span(*verb), type=event_type)
    two_sentences = Window("c", "c", tokens, people, (event,), (0, 5))
    return Corpus("two", {"train": train, "dev": (two_sentences,)})


class Game:
    """Plays the one dev window by the names of the actions."""

    def __init__(self, **arguments):
        self.env = gym.make(ENV, **{"corpus": corpus(), "split": "dev"} | arguments)
        self.observation, self.info = self.env.reset(seed=0)
        self.names = self.env.action_names

    def play(self, *names):
        for name in names:
            step = self.env.step(self.names.index(name))
            self.observation, reward, self.ended, _, self.info = step
        return reward

    def answer(self, label):
        answers = self.observation[-4 * len(self.env.query_actions) :].reshape(-1, 4)
        return answers[self.names.index(label) - 1].tolist()

    def is_legal(self, name):
        return self.info["action_mask"][self.names.index(name)]


TAGS = ("B-PER", "B-trigger", "I-trigger", "B-PER", "none", "none", "none")


def test_a_query_costs_its_price_and_leaves_the_decision_pending():
    game = Game(price=0.3, text=True)
    before = game.observation
    assert game.play("query B-trigger") == -0.3
    assert game.answer("B-trigger") == NO
    assert (game.observation != before).sum() == 3
    assert game.info["text"].endswith('The answer to "B-trigger" is: no.')
    game.play("query B-PER")
    assert game.answer("B-PER") == YES
    assert game.play("B-PER") == 1
    assert game.answer("B-PER") == [0, 0, 0, 0]
    assert game.info["queries"] == 2


def test_the_annotator_knows_tags_types_and_roles():
    game = Game()
    game.play(*TAGS[:2], "query I-trigger", "query B-trigger")
    assert [game.answer("I-trigger"), game.answer("B-trigger")] == [YES, NO]
    game.play(*TAGS[2:], "query type:Attack", "query type:Hire")
    assert [game.answer("type:Attack"), game.answer("type:Hire")] == [NO, YES]
    game.play("type:Hire", "query role:New_Employee")
    assert game.answer("role:New_Employee") == NO
    game.play("none", "query role:New_Employee")
    assert game.answer("role:New_Employee") == YES


def test_a_repeated_query_is_masked_and_is_never_paid_for_the_decision_that_it_gives_away():
    game = Game()
    assert not game.is_legal("query type:Hire")
    game.play(*TAGS[:4], "query B-PER")
    assert not game.is_legal("query B-PER")
    assert game.play("query B-PER") == -0.2  # "none" would have paid 1.
    assert game.is_legal("query B-PER")


def test_a_policy_that_only_asks_still_ends():
    game = Game()
    game.play(*["query B-trigger"] * 13)
    assert not game.ended
    game.play("query B-trigger")
    assert game.ended


def test_until_a_question_is_asked_the_gold_changes_nothing():
    games = [Game(), Game(corpus=corpus(Span(6, 7), "Attack"))]
    for name in (*TAGS, "type:Hire", "none"):
        for game in games:
            game.play(name)
        assert np.array_equal(games[0].observation, games[1].observation)
        assert np.array_equal(games[0].info["action_mask"], games[1].info["action_mask"])


@pytest.mark.parametrize("reward", ["decision", "sparse"])
@pytest.mark.parametrize("price", [0, 0.2])
def test_no_policy_earns_more_by_asking_than_by_knowing(reward, price):
    env = gym.make(ENV, corpus=corpus(), split="dev", price=price, reward=reward)
    rng = np.random.default_rng(0)

    def returns(straying):
        env.reset()
        rewards, ended = [], False
        while not ended:
            strays = rng.random() < straying
            action = rng.integers(env.action_space.n) if strays else env.expert_action()
            _, paid, ended, _, _ = env.step(action)
            rewards.append(paid)
        return np.array([sum(rewards), np.polyval(rewards[::-1], 0.99)])

    knowing = returns(0)
    assert knowing[0] == {"decision": 10, "sparse": 1}[reward]
    assert all((returns(straying) <= knowing + 1e-9).all() for straying in np.linspace(0, 1, 60))


def test_the_annotators_rates_hold_and_its_answers_never_change():
    windows = [Window("a", "a", (str(number),)) for number in range(4000)]
    questions = [(window, Claim(Kind.TYPE, Span(0, 1), "Hire")) for window in windows]
    answers = Annotator(noise=0.1, unsure=0.25).answers(questions)
    assert answers.count(None) / 4000 == pytest.approx(0.25, abs=0.02)
    assert answers.count(True) / 3000 == pytest.approx(0.1, abs=0.02)
    assert Annotator(noise=0.1, unsure=0.25).answers(questions[::-1]) == answers[::-1]
    game = Game(unsure=1)
    game.play("query B-PER")
    assert game.answer("B-PER") == ASKED


def doubled(decision):
    return 2.0 * decision.correct


@pytest.mark.parametrize(
    ("mode", "reward"), [*zip(AutoresetMode, ["decision", "sparse", doubled], strict=True)]
)
def test_the_batched_env_plays_as_single_ones_do(toy, mode, reward):
    arguments = {"corpus": toy, "text": True, "noise": 0.2, "unsure": 0.2, "reward": reward}
    batched = gym.make_vec(ENV, 3, autoreset_mode=mode, **arguments)
    singles = gym.make_vec(ENV, 3, "sync", {"autoreset_mode": mode}, **arguments)
    pair = (batched, singles)
    for envs in pair:
        envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(150):
        scores = rng.random((3, batched.single_action_space.n)) + 0.2 * batched.action_masks()
        ours, theirs = (envs.step(scores.argmax(1)) for envs in pair)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        np.testing.assert_equal(split_info(ours[4], 3), split_info(theirs[4], 3))
        if mode is AutoresetMode.DISABLED and ours[2].any():
            for envs in pair:
                envs.reset(options={"reset_mask": ours[2]})


def test_it_can_be_pickled_with_its_answers():
    game = Game(render_mode="ansi")
    game.play("query B-PER")
    assert pickle.loads(pickle.dumps(game.env)).render().endswith('"B-PER" is: yes.')


def test_evaluate_counts_questions_per_sentence_and_says_what_was_revealed(capsys):
    actions = iter(map(Game().names.index, ["query B-PER", *TAGS, "type:Hire", "none", "none"]))
    scores = loregym.evaluate(lambda _: next(actions), ENV, corpus=corpus(), noise=0.1)
    assert (scores["TC"]["f1"], scores["questions"]) == (100, 1)
    assert (scores["questions_per_sentence"], scores["reveals"]) == (0.5, ["gold"])
    print_scores(scores, as_json=False)
    assert "1, or 0.50 per sentence" in capsys.readouterr().out
    assert loregym.evaluate("expert", ENV, corpus=corpus())["questions"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"price": -1}, "price"),
        ({"price": float("nan")}, "price"),
        ({"noise": 1.5}, "noise"),
        ({"unsure": "often"}, "unsure"),
        ({"oracle": "some/model", "noise": 0.1}, "rates of the simulated annotator"),
        ({"prize": 1}, "prize"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(LoregymError, match=message):
        Game(**arguments)


def test_a_model_is_asked_about_the_sentence_and_never_sees_the_gold(tmp_path, monkeypatch):
    prompts = []

    def ask(_, asked):
        prompts.extend(asked)
        return [("Yes.", "no", "nothing")[len(prompts) - 1]]

    monkeypatch.setattr(QAModel, "ask", ask)
    game = Game(oracle=str(tmp_path), corpus=corpus(Span(6, 7), "Attack"))
    game.play("query B-trigger")
    assert game.answer("B-trigger") == YES
    game.play(*TAGS, "query type:Hire")
    assert game.answer("type:Hire") == NO
    game.play("type:Hire", "none", "query role:New_Employee")
    assert game.answer("role:New_Employee") == ASKED
    assert {prompt.context for prompt in prompts} == {"Ada took on Bo ."}
    assert 'Is "Bo" the new employee in the hire event "took on"?' in prompts[2].question
    assert game.env.reveals == []
