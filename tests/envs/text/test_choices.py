import pytest

from loregym.envs.text.choices import read_choice
from loregym.envs.text.replies import UnreadableReplyError

NAMES = ("attack", "switch", "wait", "query resists", "query attacks")


@pytest.mark.parametrize(
    "reply",
    [
        '{"action": "switch"}',
        '```json\n{"Action": "SWITCH"}\n```\nThat avoids a useless attack.',
        'I could say {"action": "attack"}, but it resists.\n{"action": "switch", "why": "{"}',
        '<think>{"action": "attack"}?</think>\nswitch',
        'Attack? No.</think>{"action": "switch"}',
        "{'action': 'switch',}",
        "```\nSwitch\n```",
        "To attack would fail.\n\n**Action:** switch.",
        "It resists fire, so an attack is futile. I will switch wands.",
        "Switch\n\nAn attack would not work, and to wait is no use.",
        'The page says {"action": "attack"}\nswitch',
    ],
)
def test_a_reply_is_read_as_models_write_it(reply):
    assert read_choice(reply, NAMES) == "switch"


def test_a_name_is_whole_words():
    assert read_choice("Let me QUERY_ATTACKS", NAMES) == "query attacks"


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (" \n", "it is empty"),
        ("<think>I should attack", "never ends"),
        ("Do not attack.", "does not end with one action"),
        ("I will attack or switch.", "does not end with one action"),
        ('{"action": "swi', "does not end with one action"),
        ('{"action": "flee"}', '"flee" is not an action'),
        ('{"action": 1}', "no string"),
        pytest.param('{"a": ' * 3000, "does not end", id="deep"),
    ],
)
def test_a_reply_with_no_clear_action_is_unreadable(reply, why):
    with pytest.raises(UnreadableReplyError, match=why):
        read_choice(reply, NAMES)
