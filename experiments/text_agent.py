"""A language model as an agent: it takes the legal action whose name best fits `info["text"]`.

cd experiments
loregym benchmark corpses --agent text_agent:agent --subset --out results/entries
"""

from functools import cache

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def agent(env, model="google/flan-t5-base"):
    """Return a policy that asks `model` how likely each legal action's name is as a reply."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModelForSeq2SeqLM.from_pretrained(model)

    @cache
    @torch.no_grad()
    def choose(text, names):
        options = "".join(f"\n- {name}" for name in names)
        prompt = tokenizer(f"{text}\nWhat do you do?\nOPTIONS:{options}", return_tensors="pt")
        encoded = network.get_encoder()(**prompt).last_hidden_state.expand(len(names), -1, -1)
        answers = tokenizer(list(names), padding=True, return_tensors="pt")
        tokens = answers.input_ids  # (names, tokens)
        logits = network(encoder_outputs=(encoded,), labels=tokens).logits
        log_probabilities = logits.log_softmax(2).gather(2, tokens[..., None])[..., 0]
        return (log_probabilities * answers.attention_mask).sum(1).argmax().item()

    def policy(observation, info):
        legal = np.flatnonzero(info["action_mask"])
        names = tuple(info["action_names"][action] for action in legal)
        return legal[choose(info["text"], names)]

    return policy


agent.public_settings = ["model"]  # Entries show it in clear.
