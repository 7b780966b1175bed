"""One turn of an agent against the scripted model. It is run in a network namespace of its own.

It reads {"argv", "steps", "port"} and prints {"status", "output", "requests"}.
"""

import json
import socket
import subprocess
import sys

from model import Model

assert [name for _, name in socket.if_nameindex()] == ["lo"], "the agent must have no network"
job = json.load(sys.stdin)
model = Model(job["port"])
model.steps = job["steps"]
done = subprocess.run(job["argv"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=240)
json.dump({"status": done.returncode, "output": done.stdout + done.stderr, "requests": model.requests}, sys.stdout)
