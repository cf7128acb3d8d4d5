import pytest

from loregym import LoregymError
from loregym.agents.table import learning_agents, scripted_agents
from loregym.benchmark.jobs import jobs_for, make_entrant
from loregym.benchmark.suites import known_tasks, load_suite

TASK = (
    '[tasks.mine]\nversion = 1\nenv = "EventDetection-v0"\nsteps = 10\nsubset = 2\nscore = "TC"\n'
)


def test_all_is_the_other_suites_together_and_has_every_agent():
    names = {
        suite: {task.name for task in load_suite(suite)}
        for suite in ("quick", "events", "nethack", "all")
    }
    assert names["all"] == names["quick"] | names["events"] | names["nethack"]
    agents = {job.entrant.agent for job in jobs_for(load_suite("all"))}
    from_scratch = learning_agents().keys() - {"asker"}  # It needs a run to be named.
    assert {agent.split("-")[0] for agent in agents} >= {*from_scratch, "random", "expert"}
    assert agents >= set(scripted_agents()) - {"lm"}  # It needs a model to be named.


def test_seeds_take_the_splits_in_turn():
    jobs = jobs_for(load_suite("phee"), [make_entrant("transformer-gail")], seeds=6)
    assert [job.env_arguments["corpus"][-1] for job in jobs] == list("123451")


def test_an_agent_runs_only_where_it_can_and_a_fixed_one_only_once():
    jobs = jobs_for(load_suite("all"), [make_entrant("try-and-see")])
    once_a_split = {("bestiary", seed) for seed in range(5)}
    assert {(job.task.family.name, job.seed) for job in jobs} == {("weapon", 0), *once_a_split}
    assert {
        job.task.name for job in jobs_for(load_suite("quick"), [make_entrant("paper-env")])
    } == {"embedded"}
    with pytest.raises(LoregymError, match="can play none of these tasks"):
        jobs_for(load_suite("nethack"), [make_entrant("paper-env")])
    with pytest.raises(LoregymError, match=r"'ppo' is no file that exists.* ppo-gail, ppo-env"):
        jobs_for(load_suite("corpses"), [make_entrant("ppo")])


def test_an_agent_cannot_change_the_task():
    with pytest.raises(LoregymError, match="the task fixes hint"):
        make_entrant("ppo-env", env_arguments={"hint": True})


def test_names_that_differ_have_files_that_differ_inside_the_folder(tmp_path):
    names = ["a", "A", "a-", "../../a", "<a>", "模型", "=1+1", "1-1", "x" * 80]
    paths = [
        jobs_for(load_suite("embedded"), [make_entrant("expert", name)])[0].entry_path(tmp_path)
        for name in names
    ]
    assert len({path.name.lower() for path in paths}) == len(names)
    assert {path.resolve().parent for path in paths} == {tmp_path / "embedded"}
    for name in ("", "a\nb", "x" * 81):
        with pytest.raises(LoregymError, match="1 to 80 printable characters"):
            make_entrant("expert", name)


def test_private_folders_are_hidden_but_still_tell_jobs_apart(tmp_path):
    paths = ["/home/al/a/model.zip", "/home/al/b/model.zip", "~/al/model.zip", "../al/model.zip"]
    jobs = [
        jobs_for(load_suite("embedded"), [make_entrant("a:b", settings={"name": path})])[0]
        for path in paths
    ]
    assert not any("al/" in job.public().model_dump_json() for job in jobs)
    assert len({job.run_folder(tmp_path) for job in jobs}) == len(paths)


def test_a_suite_saved_on_windows_finds_its_corpus_beside_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        TASK + 'env_arguments = { corpus = "notes" }\n', encoding="utf-8-sig", newline="\r\n"
    )
    assert load_suite(path)[0].arguments(0) == {"corpus": str(tmp_path / "notes")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"expected a \[tasks.NAME\] table"),
        (TASK + "steps =", "line 7|end of document"),
        (TASK + "episodes = 1", "a subset of 2 is larger"),
        (TASK + "budget = 3", "task 'mine': budget: Extra"),
        (TASK.replace('"TC"', '"F1"'), "the score must be one of TI, TC"),
        (TASK.replace("EventDetection", "CorpseBandit"), "must fix its number of episodes"),
        (TASK.replace("EventDetection", "Nothing"), "unknown env 'Nothing-v0'"),
        (TASK.replace("mine", '"../mine"'), "name: String should match"),
        (TASK.replace("mine", "phee"), "already another task named phee"),
    ],
)
def test_a_faulty_suite_is_refused_with_its_place(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(LoregymError, match=rf"mine\.toml.*({message})"):
        known_tasks([path])


def test_a_script_that_asks_enters_only_where_there_are_questions():
    jobs = jobs_for(load_suite("nethack"), [make_entrant("ask-kin")])
    assert {job.task.name for job in jobs} == {"bestiary-query", "bestiary-appearance"}
