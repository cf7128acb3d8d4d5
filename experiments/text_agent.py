"""A language model as an agent: it takes the legal action whose name best fits `info["text"]`.

cd experiments && loregym benchmark corpses --agent text_agent:agent --subset --out results/entries
"""

from functools import cache

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def agent(env, model="google/flan-t5-base"):
    tokenizer, network = (
        AutoTokenizer.from_pretrained(model),
        AutoModelForSeq2SeqLM.from_pretrained(model),
    )

    @cache
    @torch.no_grad()
    def choose(text, names):
        options = "".join(f"\n- {name}" for name in names)
        prompt = tokenizer(f"{text}\nWhat do you do?\nOPTIONS:{options}", return_tensors="pt")
        read = network.get_encoder()(**prompt).last_hidden_state.expand(len(names), -1, -1)
        answers = tokenizer(list(names), padding=True, return_tensors="pt")
        logits = network(encoder_outputs=(read,), labels=answers.input_ids).logits
        pieces = logits.log_softmax(2).gather(2, answers.input_ids[..., None])[..., 0]
        return (pieces * answers.attention_mask).sum(1).argmax().item()

    def policy(observation, info):
        legal = np.flatnonzero(info["action_mask"])
        return legal[choose(info["text"], tuple(info["action_names"][action] for action in legal))]

    return policy


agent.public_settings = ["model"]  # Entries show it in clear.
