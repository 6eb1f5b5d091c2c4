"""Stands in for `docker`. The folder FAKE_DOCKER holds its images, networks, registry's mood and a log of its calls."""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(os.environ["FAKE_DOCKER"])
Images = dict[str, dict[str, str]]


def values_of(option: str, arguments: list[str]) -> list[str]:
    return [value for name, value in zip(arguments, arguments[1:], strict=False) if name == option]


def run(arguments: list[str], images: Images) -> str | None:
    """Returns Docker's complaint, if it has one."""
    match arguments:
        case ["pull", *_, name]:
            if (FOLDER / "refusal").exists():
                return (FOLDER / "refusal").read_text()
            images[name] = {"bottom": name}
        case ["build", *options]:
            labels = dict(label.partition("=")[::2] for label in values_of("--label", options))
            images[values_of("--tag", options)[0]] = {"bottom": "pulled", **labels}
        case ["image", "inspect", *options, name]:
            if name not in images:
                return f"No such image: {name}"
            for template in values_of("--format", options):
                print(images[name].get("bottom" if ".RootFS.Layers" in template else template.split('"')[1], ""))
        case ["network", "inspect", name]:
            if not (FOLDER / name).exists():
                return f"No such network: {name}"
        case ["info"] | ["compose" | "run", *_] | ["image", "rm" | "prune", *_]:
            pass
        case _:
            return f"The fake does not know {arguments}."
    return None


if __name__ == "__main__":
    with (FOLDER / "calls").open("a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    held = json.loads((FOLDER / "images").read_text())
    complaint = run(sys.argv[1:], held)
    (FOLDER / "images").write_text(json.dumps(held))
    sys.exit(complaint)
