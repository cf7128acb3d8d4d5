"""Film a trained agent's questions on held-out monsters: python docs/pictures/bestiary.py RUN"""

import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image, ImageDraw, ImageFont

import loregym
from loregym.runs.trained import TrainedAgent

SEED = 2
MAP_HEIGHT = 118  # pixels
HEIGHT = 260
MILLISECONDS = {"approach": 200, "attack": 450, "switch": 1100, "wait": 200, "query": 1500}


def frame(env: gym.Env, caption: str, tally: str) -> Image.Image:
    """Draw the map, the action just taken, and the answers about the adjacent monster's type."""
    image = Image.new("RGB", (env.render().shape[1], HEIGHT))
    image.paste(Image.fromarray(env.render()[:MAP_HEIGHT]))
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(19)
    draw.text((12, MAP_HEIGHT + 6), caption, "white", font)
    draw.text((image.width - 12, MAP_HEIGHT + 6), tally, "white", font, anchor="ra")
    answers = "\n".join(env.get_wrapper_attr("answers_in_words")())
    draw.text((12, MAP_HEIGHT + 38), answers, "gold", font)
    return image.quantize(method=Image.Quantize.FASTOCTREE)


def film(run: str, path: Path) -> None:
    arguments = TrainedAgent(run).config.env_arguments
    shown = {"split": "test", "text": True, "render_mode": "rgb_array"}
    frames = []
    durations = []
    kills = 0
    with gym.make("MiniHack-BestiaryQuery-v0", **(arguments | shown)) as env:
        policy = loregym.load_policy(run, env)
        observation, info = env.reset(seed=SEED)
        while "rates" not in info:
            action = policy(observation)
            name = info["action_names"][action]
            observation, reward, _, _, info = env.step(action)
            kills += int(reward)
            wand = "fire" if observation[1] else "cold"
            turns_left = info["text"].partition(".")[0]
            frames.append(frame(env, f"{name} (wand of {wand})", f"Kills: {kills}.  {turns_left}."))
            durations.append(MILLISECONDS[name.split()[0]])
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    film(sys.argv[1], Path(__file__).with_suffix(".gif"))
