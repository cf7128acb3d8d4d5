import pytest

import loregym
from loregym.agents.confidence import Confidences
from loregym.agents.extractors import candidates
from loregym.corpora import Argument, Event, Span, Window
from loregym.corpora.annotations import Proposal

HIRED = Window("a", "a", ("today", "Ada", "hired", "Bo", "."))
SAW = Window("b", "b", ("today", "Ada", "saw", "Bo", "."))
VERB = Span(2, 3)
EMPLOYER = Argument(Span(1, 2), "Employer")
EMPLOYEE = Argument(Span(3, 4), "Employee")
HIRE = Proposal(VERB, "Hire")


@pytest.fixture(scope="module")
def player(fit, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    fit(run, "transformer", "supervised")
    return loregym.load_extractor(run).player


def events(player, window, answers):
    (rollout,) = candidates.play(player, [window], [answers])
    return rollout.episode.found.events


def test_without_answers_the_play_is_the_plain_one(player):
    answered = candidates.play(player, [HIRED, SAW], [{}, {}])
    for rollout, plain in zip(answered, player.play([HIRED, SAW]), strict=True):
        assert rollout.moves == plain.moves
    assert answered[0].episode.found.events == [Event(VERB, "Hire", (EMPLOYER, EMPLOYEE))]


def test_a_no_takes_away_only_what_it_names(player):
    assert events(player, HIRED, {HIRE: False}) == []
    answers = {HIRE._replace(argument=EMPLOYER): False, Proposal(VERB, "Attack"): False}
    assert events(player, HIRED, answers) == [Event(VERB, "Hire", (EMPLOYEE,))]


def test_a_yes_adds_an_event_whose_arguments_are_then_sought(player):
    (rollout,) = candidates.play(player, [SAW], [{HIRE: True}])
    (event,) = rollout.episode.found.events
    assert event == Event(VERB, "Hire", (EMPLOYER, EMPLOYEE))
    assert Confidences.of(rollout).event(event) == 1


def test_a_yes_takes_the_place_of_its_rivals(player):
    longer = Proposal(Span(2, 5), "Attack")
    assert [event[:2] for event in events(player, HIRED, {longer: True})] == [longer[:2]]
    swapped = Argument(EMPLOYER.span, "Employee")
    (event,) = events(player, HIRED, {HIRE._replace(argument=swapped): True})
    assert event.arguments == (swapped, EMPLOYEE)


def test_a_yes_that_the_task_cannot_express_changes_nothing(player):
    unknown = {Proposal(VERB, "Wed"): True, Proposal(Span(4, 9), "Hire"): True}
    assert events(player, SAW, unknown) == []


def test_a_lower_floor_lists_rivals_and_answers_move_them(player):
    def listed(answers):
        (reading,) = candidates.read(player, [HIRED], [answers], floor=1e-9)
        return {candidate.proposal: candidate for candidate in reading.candidates}

    attack = Proposal(VERB, "Attack")
    before = listed({})
    found = [proposal.argument for proposal, candidate in before.items() if candidate.found]
    assert found == [None, EMPLOYER, EMPLOYEE]
    assert before[attack].probability < 0.34 < before[HIRE].probability

    after_no = listed({HIRE: False})
    expected = before[attack].probability / (1 - before[HIRE].probability)
    assert after_no[attack].probability == pytest.approx(expected)
    assert HIRE not in after_no
    assert attack not in listed({HIRE: True})
