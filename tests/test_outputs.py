import os

import pytest

from loregym.errors import LoregymError
from loregym.outputs import check_distinct, check_file, check_folder


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.txt").write_text("mine")
    return tmp_path / "corpus"


def test_a_file_is_replaced_only_when_asked(corpus):
    check_file(corpus / "new/deeper/b.txt", overwrite=False)
    check_file(corpus / "a.txt", overwrite=True)
    (corpus / "dangling").symlink_to("nowhere")
    for name in ("a.txt", "dangling"):
        with pytest.raises(LoregymError, match="exists; pass --overwrite"):
            check_file(corpus / name, overwrite=False)
    assert not (corpus / "new").exists()


def test_an_input_is_never_replaced_under_any_name(corpus, tmp_path):
    file = corpus / "a.txt"
    (tmp_path / "soft").symlink_to(file)
    os.link(file, tmp_path / "hard")
    (tmp_path / "elsewhere").write_text("linked into the corpus")
    (corpus / "link").symlink_to(tmp_path / "elsewhere")
    with file.open("a") as stream:
        for target, source in [
            (file, file),
            (tmp_path / "soft", file),
            (tmp_path / "hard", file),
            (stream, file),
            (file, stream),
            (file, corpus),
            (tmp_path / "soft", corpus),
            (corpus / "link", corpus),
        ]:
            with pytest.raises(LoregymError, match="would change the input"):
                check_file(target, overwrite=True, inputs=[source])
    with pytest.raises(LoregymError, match="would change the input"):
        check_folder(corpus, overwrite=True, inputs=[file])
    check_file(corpus / "new.txt", overwrite=False, inputs=[corpus])


@pytest.mark.parametrize(
    ("name", "message"),
    [(".", "is a folder"), ("a.txt/b", "where a folder is needed"), ("n" * 300, "too long")],
)
def test_a_place_that_cannot_be_written_is_refused(corpus, name, message):
    with pytest.raises(LoregymError, match=message):
        check_file(corpus / name, overwrite=True)


def test_a_folder_is_refused_for_what_would_be_replaced(corpus):
    check_folder(corpus, overwrite=False, names=["index.html"])
    check_folder(corpus, overwrite=True)
    with pytest.raises(LoregymError, match=r"a\.txt exists"):
        check_folder(corpus, overwrite=False, names=["index.html", "a.txt"])
    with pytest.raises(LoregymError, match="not empty"):
        check_folder(corpus, overwrite=False)
    with pytest.raises(LoregymError, match="where a folder is needed"):
        check_folder(corpus / "a.txt", overwrite=True)


def test_two_outputs_need_two_places(corpus):
    check_distinct(corpus / "a", None, corpus / "b", None)
    with pytest.raises(LoregymError, match="name two places"):
        check_distinct(corpus / "a", corpus / "../corpus/a")
