import importlib.util

import pytest

import loregym

SMALL = {
    "encoder": "lexical",
    "hidden": 32,
    "batch_tokens": 48,
    "epoch_tokens": 0,
    "learning_rate": 5e-3,
}
EPOCHS = {"transformer": 3, "paper": 6}


@pytest.fixture(scope="session")
def parser():
    if not importlib.util.find_spec("en_core_web_sm"):
        pytest.skip("needs spaCy's en_core_web_sm: python -m spacy download en_core_web_sm")


@pytest.fixture(scope="session")
def fit(toy):
    """Trains a small extractor, by default on the toy corpus."""

    def run(
        folder, agent, reward="gail", settings=(), env="EventExtraction-v0", arguments=(), **options
    ):
        base = SMALL | {"epochs": EPOCHS[agent]}
        if (agent, reward) == ("paper", "gail"):
            base["epochs"] *= 2
            base["epsilon"] = 0.3  # With less, some seeds never try the second event type.
        if reward == "gail":
            base["gail"] = {"hidden": 32, "head_start": 5, "learning_rate": 5e-3, "dropout": 0}
        return loregym.train(
            env,
            folder,
            agent=agent,
            reward=reward,
            settings=base | dict(settings),
            env_arguments={"corpus": toy} | dict(arguments),
            **options,
        )

    return run


@pytest.fixture(params=["transformer", "paper"])
def agent(request):
    if request.param == "paper":
        request.getfixturevalue("parser")
    return request.param
