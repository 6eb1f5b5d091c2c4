"""Stands in for `systemctl`, `loginctl` and `launchctl`, by the name in its first argument.

It runs a service from its file alone, with no variable of the caller's but HOME. HOME also holds its log of calls and
the id of each service's process.
"""

import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(os.environ["HOME"])


def running(name: str) -> int | None:
    noted = HOME / f"{name}.pid"
    pid = noted.read_text() if noted.exists() else None
    state = pid and subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return int(pid) if pid and state and not state.startswith("Z") else None


def start(name: str, command: list[str], variables: dict[str, str], log: Path) -> None:
    with log.open("a") as output:
        environment = {"HOME": str(HOME), **variables}
        process = subprocess.Popen(command, env=environment, cwd="/", stdout=output, stderr=output)
    (HOME / f"{name}.pid").write_text(str(process.pid))


def stop(name: str, waits: bool) -> None:
    if pid := running(name):
        os.kill(pid, signal.SIGTERM)
    while waits and running(name):
        time.sleep(0.05)


def start_unit(name: str) -> None:
    text = (HOME / ".config/systemd/user" / name).read_text().replace("%%", "%")
    lines = [line.partition("=") for line in text.splitlines()]
    [command] = [shlex.split(value.replace("$$", "$")) for key, _, value in lines if key == "ExecStart"]
    variables = dict(shlex.split(value)[0].partition("=")[::2] for key, _, value in lines if key == "Environment")
    start(name, command, variables, HOME / "log")


def run(words: list[str]) -> str | None:
    """Returns the program's complaint, if it has one."""
    match words:
        case ["systemctl" | "launchctl", *_] if (HOME / "no-manager").exists():
            return "Failed to connect to bus: No medium found"
        case ["systemctl", "--user", "is-active", name]:
            return None if running(name) else "inactive"
        case ["systemctl", "--user", "restart", name]:
            stop(name, waits=True)
            start_unit(name)
        case ["systemctl", "--user", "disable", "--now", name]:
            stop(name, waits=True)
        case ["loginctl", "show-user", *_]:
            print("Linger=no")
        case ["loginctl", *_] if (HOME / "no-lingering").exists():
            return "Could not enable linger: Access denied"
        case ["launchctl", "print", target] if target.count("/") == 2:
            if not (pid := running(Path(target).name)):
                return "Could not find service"
            print(f"{target} = {{\n\tstate = running\n\tpid = {pid}\n}}")
        case ["launchctl", "bootstrap", _, file]:
            job = plistlib.loads(Path(file).read_bytes())
            if running(job["Label"]):
                return "Bootstrap failed: 5: Input/output error"
            start(job["Label"], job["ProgramArguments"], job["EnvironmentVariables"], Path(job["StandardErrorPath"]))
        case ["launchctl", "bootout", target]:
            stop(Path(target).name, waits=False)
        case ["systemctl", "--user", "show" | "daemon-reload" | "enable", *_]:
            pass
        case ["launchctl", "print" | "enable", _] | ["loginctl", _, "enable-linger", _]:
            pass
        case _:
            return f"The fake does not know {words}."
    return None


if __name__ == "__main__":
    with (HOME / "calls").open("a") as calls:
        print(*sys.argv[1:], file=calls)
    sys.exit(run(sys.argv[1:]))
