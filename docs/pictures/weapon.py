"""Film the scripted expert on the weapon level, with its queries: python docs/pictures/weapon.py"""

from pathlib import Path

import gymnasium as gym
from PIL import Image, ImageDraw, ImageFont

SEED = 1
HEIGHT = 165  # pixels: the map, and a caption in place of the env's own
CAPTION_TOP = 118
MILLISECONDS = {"approach": 250, "attack": 500, "switch": 1200, "query resists": 2000}


def frame(env: gym.Env, caption: str, colour: str, kills: int) -> Image.Image:
    image = Image.fromarray(env.render()[:HEIGHT])
    draw = ImageDraw.Draw(image)
    font = ImageFont.load_default(20)
    draw.rectangle((0, CAPTION_TOP, image.width, HEIGHT), "black")
    draw.text((12, CAPTION_TOP + 10), caption, colour, font)
    draw.text((image.width - 100, CAPTION_TOP + 10), f"kills: {kills}", "white", font)
    return image.quantize(method=Image.Quantize.FASTOCTREE)


def film(path: Path) -> None:
    frames = []
    durations = []
    kills = 0
    with gym.make("loregym:MiniHack-WeaponQuery-v0", text=True, render_mode="rgb_array") as env:
        _, info = env.reset(seed=SEED)
        while "rates" not in info:
            action = env.get_wrapper_attr("expert_action")()
            name = info["action_names"][action]
            observation, reward, _, _, info = env.step(action)
            kills += int(reward)
            wand = "fire" if observation[1] else "cold"
            caption = f"{name} (wand of {wand})"
            colour = "white"
            if name == "query resists":
                answer = info["text"].rpartition("is: ")[2]
                caption = f"query: what does it resist? The wiki says: {answer}"
                colour = "gold"
            frames.append(frame(env, caption, colour, kills))
            durations.append(MILLISECONDS[name])
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    film(Path(__file__).with_suffix(".gif"))
