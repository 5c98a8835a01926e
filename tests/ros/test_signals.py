import subprocess
import sys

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
