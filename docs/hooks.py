"""MkDocs hooks for links that leave docs/, so that one text serves the site and the repository.

The pages of `INCLUDED` join the site under repository/. A link to any other file of the
repository becomes its text, followed by the file's path.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

ROOT = Path(__file__).resolve().parents[1]
INCLUDED = ("CHANGELOG.md", "CONTRIBUTING.md", "experiments/results/leaderboard/leaderboard.md")
# A block of code matches first, so that nothing inside one is taken for a link.
CODE_OR_LINK = re.compile(
    r"^```.*?^```|\[(?P<text>[^\[\]]*)\]\((?P<path>[^():#]+)(?P<anchor>#[^()]*)?\)",
    re.DOTALL | re.MULTILINE,
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in INCLUDED:
        files.append(File.generated(config, f"repository/{path}", abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    uris = {Path(file.abs_src_path).resolve(): file.src_uri for file in files if file.abs_src_path}
    folder = Path(page.file.abs_src_path).parent

    def rewrite(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = (folder / match["path"]).resolve()
        if not target.exists():
            raise PluginError(f"{page.file.src_uri} links to {match['path']}, which is missing")
        if target in uris and target.suffix != ".py":
            path = get_relative_url(uris[target], page.file.src_uri)
            return f"[{match['text']}]({path}{match['anchor'] or ''})"
        path_as_code = f"`{target.relative_to(ROOT).as_posix()}`"
        if match["text"] == path_as_code:
            return path_as_code
        return f"{match['text']} ({path_as_code})"

    return CODE_OR_LINK.sub(rewrite, markdown)
