import io
import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from pipeline_assets.cli.display.prompts import choose

ASK = "import polars; from pipeline_assets.cli.display.prompts import choose; choose('Key?', ['none'])"


@pytest.mark.parametrize(
    ("typed", "meant"), [("Receipt No", "receipt_no"), ("3", "ref"), ("re\nN", "none"), ("", "none")]
)
def test_an_answer_may_be_typed_loosely(monkeypatch, typed, meant):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed + "\n"))
    assert choose("Key?", ["none", "receipt_no", "ref"], "none") == meant


def test_ctrl_c_ends_a_prompt_at_once_after_polars_is_loaded():
    ours, theirs = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", ASK], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        shown = b""
        while b"]:" not in shown:
            shown += os.read(ours, 1000)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(20) != 0
        finally:
            process.kill()
