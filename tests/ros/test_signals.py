import subprocess
import sys

import pytest

# A second signal arrives at every line of the first one's handler.
TWO_SIGNALS = """
import signal, sys
from plangan_ros.signals import StopSignal
stop = StopSignal()
print(stop.received)

def interrupt(*_):
    signal.raise_signal(signal.SIGTERM)
    return interrupt

sys.settrace(interrupt)
signal.raise_signal(signal.SIGINT)
sys.settrace(None)
print(stop.received)
"""


def test_a_signal_in_the_middle_of_another_does_not_hang_a_node(tmp_path):
    run = subprocess.run([sys.executable, "-c", TWO_SIGNALS], cwd=tmp_path, capture_output=True, text=True, timeout=30)

    assert run.stdout.split() == ["False", "True"], run.stderr


HANG_UP = """
import signal, sys
from plangan_ros.signals import StopSignal
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[1]))
stop = StopSignal()
signal.raise_signal(signal.SIGHUP)
print(stop.received)
"""


@pytest.mark.parametrize(("inherited", "stops"), [("SIG_DFL", "True"), ("SIG_IGN", "False")])
def test_a_hang_up_stops_a_node_except_under_nohup(tmp_path, inherited, stops):
    command = [sys.executable, "-c", HANG_UP, inherited]

    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30).stdout.split() == [stops]
