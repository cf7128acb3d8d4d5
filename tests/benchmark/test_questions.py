"""Tasks on which agents ask about extraction: budgets of questions, checked by replay."""

import pytest
from typer.testing import CliRunner

import loregym
from loregym import LoregymError
from loregym.benchmark.leaderboard.verification import Verifier
from loregym.benchmark.suites import known_tasks, load_suite
from loregym.cli import app

SUITE = """
[tasks.asking]
version = 1
env = "EventExtractionQuery-v0"
env_arguments = {{ corpus = "{toy}", unseen_pairs = false, answer_spans = false }}
steps = 1000
subset = 5
score = "TC"
budgets = [0.5, 1]
"""
AGENT = '''
def curious(env, questions):
    """Asks about so many tokens from the last but two, and takes a trigger for a Hire."""
    number = env.action_names.index
    def policy(observation, info):
        batch = env.unwrapped.task.batch
        if info["action_mask"][number("type:Hire")]:
            return number("type:Hire")
        place = len(batch.taken(0)) - len(batch.episodes[0].window.tokens) + 3
        if 0 <= place < questions and info["action_mask"][number("query B-trigger")]:
            return number("query B-trigger")
        return number("B-trigger") * ('"B-trigger" is: yes' in info["text"])
    return policy

def reads_rewards(observation, reward):
    return 0
'''


@pytest.fixture
def suite(tmp_path, toy, monkeypatch):
    (tmp_path / "curious.py").write_text(AGENT)
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "suite.toml"
    path.write_text(SUITE.format(toy=toy))
    return path


def enter(suite, questions):
    options = {"name": f"asks-{questions}", "settings": {"questions": questions}, "seeds": 1}
    (result,) = loregym.run_suite(suite, "entries", agents=["curious:curious"], **options)
    assert not result.error
    return result.entry


@pytest.mark.slow
def test_agents_are_ranked_within_each_budget_that_they_keep(suite, tmp_path, jobs_in_process):
    for questions in (0, 1, 2):
        assert enter(suite, questions).scores["questions_per_sentence"] == questions
    (table,) = loregym.build_leaderboard("entries", "board", suites=[suite]).tables
    standings = {
        group.removeprefix("Not trained here; "): [(row.name, row.rank) for row in rows]
        for group, rows in table.groups.items()
    }
    assert standings == {
        "questions per sentence up to 0.5": [("asks-0", (1, 1))],
        "questions per sentence up to 1": [("asks-1", (1, 1)), ("asks-0", (2, 2))],
        "too many questions": [("asks-2", None)],
    }
    assert "TC against questions" in (tmp_path / "board" / "index.html").read_text()
    assert "| 2.00 |" in (tmp_path / "board" / "leaderboard.md").read_text()


def test_the_questions_are_counted_from_the_actions(suite, jobs_in_process):
    entry = enter(suite, 1)
    verifier = Verifier(known_tasks([suite]))
    assert verifier.check(entry).on_subset.scores["questions_per_sentence"] == 1

    understated = entry.model_copy(update={"scores": entry.scores | {"questions_per_sentence": 0}})
    with pytest.raises(LoregymError, match=r"claims 0 for 'questions_per_sentence'.* gives 1"):
        verifier.check(understated)
    for actions, message in [([], "cannot be counted"), ([[0]] * 30, "do not replay")]:
        evidence = entry.evidence.model_copy(update={"actions": actions})
        with pytest.raises(LoregymError, match=message):
            verifier.check(entry.model_copy(update={"evidence": evidence}))


@pytest.mark.parametrize(
    ("left_out", "message"),
    [("budgets = [0.5, 1]", "has budgets, such as"), (", unseen_pairs = false", "unseen_pairs")],
)
def test_a_task_must_fix_what_the_check_needs(suite, left_out, message):
    suite.write_text(suite.read_text().replace(left_out, ""))
    with pytest.raises(LoregymError, match=message):
        load_suite(suite)


def test_a_policy_that_reads_the_gold_from_its_rewards_is_not_ranked(suite, jobs_in_process):
    loregym.run_suite(suite, "entries", agents=["curious:reads_rewards"], seeds=1)
    (table,) = loregym.build_leaderboard("entries", "board", suites=[suite]).tables
    ((group, (row,)),) = table.groups.items()
    assert (group, row.rank) == ("For reference", None)
    assert "read each test step's reward" in row.note


def test_an_earlier_run_cannot_bring_gold_entities_into_a_task(suite, toy, jobs_in_process):
    settings = {"encoder": "lexical", "hidden": 8, "epochs": 1, "epoch_tokens": 0}
    arguments = {"corpus": toy, "gold_entities": True}
    loregym.train("EventExtraction-v0", "given", settings=settings, env_arguments=arguments)
    suite.write_text(SUITE.format(toy=toy).replace("Query", "").replace("budgets", "# budgets"))
    options = {"agents": ["transformer-supervised"], "seeds": 1}
    (result,) = loregym.run_suite(suite, "out", settings={"from": "given", "epochs": 1}, **options)
    assert "gold_entities=True, which the task does not have" in result.error


def test_a_comparison_says_that_the_oracle_reveals_gold(toy):
    command = ["compare", "random", "expert", "--env", "EventExtractionQuery-v0", "--corpus", toy]
    assert "whose answers reveal gold" in CliRunner().invoke(app, command).output
