"""The library logs and warns, and whoever calls it decides what is shown."""

import logging
import warnings
from types import SimpleNamespace

import pytest

from symneural import ModelWarning
from symneural.cli import plain_errors
from symneural.messages import showing_log
from symneural.training.notices import say, warn

FIRST, SECOND = SimpleNamespace(process_index=0), SimpleNamespace(process_index=1)


def test_a_command_shows_each_message_once_and_as_text(capsys):
    with plain_errors(), showing_log():
        logging.getLogger("symneural.any").info("red\x1b[31m\n  100%")
        for process in (FIRST, SECOND, FIRST):
            say(process, "read")
            warn(process, "poor\x1b")
    assert capsys.readouterr() == ("", "red\\x1b[31m\n  100%\n" + "read\nWarning: poor\\x1b\n" * 2)


def test_after_a_command_the_library_prints_nothing(capsys, caplog):
    show = warnings.showwarning
    with plain_errors():
        pass
    with caplog.at_level(logging.INFO, "symneural"), pytest.warns(ModelWarning, match=r"poor\\x1b"):
        say(FIRST, "read\x1b")
        warn(FIRST, "poor\x1b")
    assert capsys.readouterr() == ("", "") and caplog.messages == ["read\\x1b"] and warnings.showwarning is show
