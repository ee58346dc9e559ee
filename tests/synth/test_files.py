import pytest

from panosynth.files import replacing, write_whole


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "new folder" / "notes.txt"
    write_whole(path, "old")
    with pytest.raises(FileExistsError, match=r"notes\.txt"), replacing(path) as temporary:
        temporary.write_text("half")
        temporary.mkdir()
    assert [(file.name, file.read_text()) for file in path.parent.iterdir()] == [
        ("notes.txt", "old")
    ]
