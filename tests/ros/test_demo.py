import subprocess
import sys


def test_the_demo_reaches_its_goals_and_gets_around_the_wall():
    demo = subprocess.run([sys.executable, "-m", "plangan_ros.demo"], capture_output=True, text=True, timeout=300)

    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert demo.stdout.count("REACHED") == 7
