"""Watching and killing a command that a test started."""

import time
from contextlib import suppress

import psutil


def until(condition, running):
    """The first true value of `condition()`, which must come while the process `running` lives."""
    while not (value := condition()):
        assert running.poll() is None, "it ended too soon"
        time.sleep(0.02)
    return value


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for each in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()
