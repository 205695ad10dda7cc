"""What a command writes keeps its characters, and a file that it replaces keeps its mode."""

import io
import stat

import pytest

from symneural.cli.output import open_output, set_stream_encodings


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_so_does_its_draft(tmp_path, mode):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(mode)
    with open_output(str(path)) as file:
        assert [stat.S_IMODE(found.stat().st_mode) for found in tmp_path.iterdir()] == [mode, mode]
        file.write("new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


@pytest.mark.parametrize("name", ["stdout", "stderr"])
@pytest.mark.parametrize(
    ("terminal", "expected"), [(False, "é 好 \\ud800".encode()), (True, b"\xe9 \\u597d \\ud800")], ids=["file", "tty"]
)
def test_redirected_output_is_utf_8_under_any_locale(monkeypatch, name, terminal, expected):
    class Target(io.BytesIO):
        def isatty(self):
            return terminal

    stream = io.TextIOWrapper(Target(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(f"sys.{name}", stream)
    set_stream_encodings()
    stream.write("é 好 \ud800")
    assert stream.buffer.getvalue() == expected
