import os
import signal
import sys


def press_ctrl_c():
    if sys.platform == "win32":  # where os.kill would end the process
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)
