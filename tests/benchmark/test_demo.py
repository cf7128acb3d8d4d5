import importlib.util
import os
import re

import pytest
from PIL import Image
from typer.testing import CliRunner

from loregym.cli import app

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.mark.usefixtures("jobs_in_process")
def test_the_demo_learns_and_writes_its_page_with_or_without_nethack(desk, tmp_path, browse):
    (tmp_path / "minihack.py").write_text("raise ImportError('no wheel here')")
    hidden = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])}
    status, output = desk.command("demo", "--out", tmp_path / "demo", env=hidden)
    assert status == 0
    assert "This half was not run: " in output
    learned, baseline = (
        re.search(rf"^{name} +(\S+) +(\S+)", output, re.M)
        for name in ("transformer-gail", "random")
    )
    assert float(learned[1]) >= 60 > 10 >= float(baseline[1])
    assert float(learned[2]) >= 35
    page = browse(tmp_path / "demo" / "demo.html")
    assert page.locator(".window").count() == 5
    assert page.locator("mark.argument").first.is_visible()

    assert (
        "demo.html exists; pass --overwrite" in desk.command("demo", "--out", tmp_path / "demo")[1]
    )
    if importlib.util.find_spec("minihack"):
        command = ["demo", "--out", str(tmp_path / "demo"), "--overwrite"]
        output = CliRunner().invoke(app, command, catch_exceptions=False).output
        kills = [
            float(re.search(rf"^{name} +(\S+)", output, re.M)[1])
            for name in ("ppo-env-short", "try-and-see")
        ]
        assert kills[0] >= 8.5 > 5.5 >= kills[1]
        assert Image.open(tmp_path / "demo" / "demo.gif").n_frames > 10
        page.reload()
        assert (
            page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)")
            == [True] * 3
        )
