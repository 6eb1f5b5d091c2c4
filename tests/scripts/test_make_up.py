"""`make up`, `make down` and ./guildhall on other people's machines, against a fake `docker`."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import yaml

PROJECT = Path(__file__).resolve().parents[2]
EVERY_IMAGE = ["guildhall", "guildhall-redis", "guildhall-jaeger", "guildhall-model"]
PUBLISHED = "registry.example/someone/guildhall:1.2.3"
REFUSAL = "toomanyrequests: the pull limit is reached"
# The scripts get no other programs. Every macOS has these, and not `timeout` or `realpath`.
TOOLS = ["cat", "cksum", "cut", "dirname", "grep", "readlink", "sed", "sort", "tail", "tr"]
REFUSE_GNU_OPTIONS = """
for option; do
  case "${0##*/} $option" in
    "grep --line-buffered") ;;
    *" --"[a-z]* | "readlink -"[fem] | "sed -"[irz]* | "grep -P"*) echo "BSD lacks: $0 $option" >&2; exit 64 ;;
  esac
done
"""


def git(folder: Path, *arguments: str | Path) -> str:
    # A developer's own settings, or a hook's variables, must not decide the result.
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *arguments], cwd=folder, env=environment, text=True)


def project_files() -> list[str]:
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=PROJECT, text=True)
    return [name for name in listed.split("\0") if (PROJECT / name).is_file()]


class Machine(unittest.TestCase):
    """A checkout on a machine like a Mac, with no images and a registry that answers."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.checkout, self.bin = self.folder / "a checkout", self.folder / "bin"
        self.bin.mkdir()
        for name in ["scripts", "deploy"]:
            shutil.copytree(PROJECT / name, self.checkout / name)
        for name in ["Makefile", "guildhall", "docker-compose.yml"]:
            shutil.copy(PROJECT / name, self.checkout)
        for name in ["bash", "make"]:
            (self.bin / name).symlink_to(str(shutil.which(name)))
        for name in TOOLS:
            self.program(self.bin / name, f'{REFUSE_GNU_OPTIONS}exec {shutil.which(name)} "$@"')
        release = f'[ "$1" != /etc/os-release ] || set -- {self.folder}/os-release'
        self.program(self.bin / "cat", f'{REFUSE_GNU_OPTIONS}{release}\nexec {shutil.which("cat")} "$@"')
        fake = shlex.join([sys.executable, "-S", str(Path(__file__).resolve().with_name("fake_docker.py"))])
        self.program(self.bin / "docker", f'exec {fake} "$@"')
        # The real one would install packages on this machine.
        self.program(self.checkout / "deploy/no-registry/build", f'echo "$1" >>{self.folder}/from-packages')
        self.has_images({})

    def program(self, path: Path, text: str) -> None:
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def has_images(self, images: dict[str, dict[str, str]]) -> None:
        (self.folder / "images").write_text(json.dumps(images))

    def is_debian(self) -> None:
        (self.folder / "os-release").write_text("ID=debian\nVERSION_CODENAME=bookworm\n")

    def registry_refuses(self) -> None:
        (self.folder / "refusal").write_text(REFUSAL)

    def command(self, *words: str, fails: bool = False, **variables: str) -> str:
        """Runs a command in the checkout, and returns what it wrote to stderr."""
        for log in ["calls", "from-packages"]:
            (self.folder / log).write_text("")
        own = dict(PATH=str(self.bin), HOME=str(self.folder), FAKE_DOCKER=str(self.folder), GUILDHALL_BIN="a-binary")
        ran = subprocess.run(
            words, cwd=self.checkout, env={**own, **variables}, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        self.assertEqual(ran.returncode != 0, fails, ran.stderr)
        self.assertNotRegex(ran.stderr, "BSD lacks|not found|does not know")
        return ran.stderr

    def calls(self, verb: str) -> list[list[str]]:
        calls = map(json.loads, (self.folder / "calls").read_text().splitlines())
        return [call for call in calls if call[0] == verb and call != ["compose", "version"]]

    def built(self) -> list[str]:
        return [call[call.index("--tag") + 1] for call in self.calls("build")]

    def pulled(self) -> list[str]:
        return [call[-1] for call in self.calls("pull")]

    def from_packages(self) -> list[str]:
        return (self.folder / "from-packages").read_text().split()


class Registry(Machine):
    def test_a_machine_with_no_gnu_tools_starts_and_stops(self) -> None:
        self.command("make", "up")
        self.assertEqual((self.built(), self.from_packages()), (EVERY_IMAGE, []))
        self.assertEqual([call[3] for call in self.calls("compose")], ["up", "run"])
        self.command("make", "down")
        self.assertEqual([call[3] for call in self.calls("compose")], ["down"])

    def test_a_slow_pull_is_waited_for(self) -> None:
        self.is_debian()
        # Here every time limit has run out before the pull ends.
        self.program(self.bin / "timeout", "exit 124")
        self.program(self.bin / "sleep", "exit 0")
        self.command("make", "up")
        self.assertEqual((self.built(), self.from_packages()), (EVERY_IMAGE, []))

    def test_a_refusal_is_shown_and_nothing_starts(self) -> None:
        self.registry_refuses()
        self.assertIn(REFUSAL, self.command("make", "up", fails=True))
        self.assertEqual((self.built(), self.from_packages(), self.calls("compose")), ([], [], []))

    def test_after_a_refusal_images_pulled_earlier_serve(self) -> None:
        self.command("make", "up")
        self.registry_refuses()
        self.command("make", "up")
        self.assertEqual((self.built(), self.from_packages()), (["guildhall"], []))

    def test_after_a_refusal_debian_builds_from_packages(self) -> None:
        self.is_debian()
        self.registry_refuses()
        self.assertIn(REFUSAL, self.command("make", "up"))
        self.assertEqual(self.from_packages(), ["binary", "redis", "jaeger", "model"])
        self.assertIn("RUNTIME_BASE=guildhall-runtime", self.calls("build")[0])

    def test_a_refusal_never_puts_an_older_redis_under_the_data(self) -> None:
        self.is_debian()
        self.registry_refuses()
        for bottom, rebuilt in [("alpine", []), ("packages", ["redis"])]:
            self.has_images({"guildhall-base": {"bottom": "packages"}, "guildhall-redis": {"bottom": bottom}})
            self.command("scripts/images", "redis")
            self.assertEqual(self.from_packages(), rebuilt)

    def test_an_image_is_built_again_only_when_its_files_have_changed(self) -> None:
        self.has_images({name: {"bottom": "pulled"} for name in EVERY_IMAGE})
        self.command("make", "up")
        self.assertEqual(self.built(), EVERY_IMAGE)
        self.command("make", "up")
        self.assertEqual(self.built(), ["guildhall"])
        with (self.checkout / "deploy/images/convert_model.py").open("a") as converter:
            converter.write('REVISION = "another"\n')
        self.command("make", "up")
        self.assertEqual(self.built(), ["guildhall", "guildhall-model"])


class Published(Machine):
    def test_make_up_pulls_it(self) -> None:
        for name in [PUBLISHED, "someone/guildhall"]:
            self.command("make", "up", GUILDHALL_IMAGE=name)
            self.assertIn(name, self.pulled())
            self.assertLessEqual(set(self.built()), set(EVERY_IMAGE[1:]))

    def test_the_wrapper_pulls_it_once(self) -> None:
        for pulled in [[PUBLISHED], []]:
            self.command("./guildhall", "init", GUILDHALL_IMAGE=PUBLISHED)
            self.assertEqual((self.pulled(), self.built()), (pulled, []))

    def test_it_may_be_named_in_the_env_file(self) -> None:
        (self.checkout / ".env").write_text(f'# GUILDHALL_IMAGE=a/b\r\nGUILDHALL_IMAGE="{PUBLISHED}" # ours\r\n')
        self.command("scripts/images", "guildhall")
        self.assertEqual((self.pulled(), self.built()), ([PUBLISHED], []))
        self.command("scripts/images", "guildhall", GUILDHALL_IMAGE="mine:2")
        self.assertEqual(self.built(), ["mine:2"])

    def test_a_refusal_builds_nothing_under_its_name(self) -> None:
        self.is_debian()
        self.registry_refuses()
        self.assertIn(REFUSAL, self.command("make", "up", fails=True, GUILDHALL_IMAGE=PUBLISHED))
        self.assertEqual((self.built(), self.from_packages()), ([], []))
        self.has_images({PUBLISHED: {}})
        self.command("make", "up", GUILDHALL_IMAGE=PUBLISHED)
        self.assertEqual(self.built(), [])

    def test_extra_packages_are_not_dropped_in_silence(self) -> None:
        said = self.command("make", "up", fails=True, GUILDHALL_IMAGE=PUBLISHED, EXTRA_PACKAGES="jq")
        self.assertIn("EXTRA_PACKAGES", said)


class Wrapper(Machine):
    def test_it_mounts_a_link_and_its_target_with_no_realpath(self) -> None:
        for name in ["links", "real files"]:
            (self.folder / name).mkdir()
        (self.folder / "real files/post.md").touch()
        (self.folder / "links/post.md").symlink_to("../real files/post.md")
        self.command("./guildhall", "score", "../links/post.md")
        [call] = self.calls("run")
        self.assertEqual(call[-3:], ["guildhall", "score", "../links/post.md"])
        for name in ["links", "real files"]:
            self.assertIn(f"{self.folder / name}:{self.folder / name}", call)

    def values(self, option: str) -> list[str]:
        [call] = self.calls("run")
        return [value for name, value in zip(call, call[1:], strict=False) if name == option]

    def test_it_starts_the_container_that_compose_would(self) -> None:
        settings = {"TZ": "Asia/Seoul", "GUILDHALL_IMAGE": "mine:2"}
        self.command("./guildhall", "status", fails=False, **settings)
        text = (PROJECT / "docker-compose.yml").read_text()
        text = re.sub(r"(?<!\$)\$\{(\w+):-(.*?)\}", lambda found: settings.get(found[1], found[2]), text)
        service = yaml.safe_load(text.replace("$$", "$"))["services"]["cli"]
        [call] = self.calls("run")
        started = {
            "image": call[-2],
            "user": self.values("--user")[0],
            "init": "--init" in call,
            "cap_drop": self.values("--cap-drop"),
            "cap_add": self.values("--cap-add"),
            "security_opt": self.values("--security-opt"),
            "extra_hosts": self.values("--add-host"),
            "environment": dict(value.split("=", 1) for value in self.values("--env")),
            # The first is the working folder.
            "volumes": ["./" + os.path.relpath(value, self.checkout) for value in self.values("--volume")[1:]],
            "profiles": ["cli"],
        }
        self.assertEqual((started, self.calls("compose")), (service, []))

    def test_it_joins_the_network_of_its_own_stack_once_there_is_one(self) -> None:
        self.command("./guildhall", "init")
        self.assertEqual(self.values("--network"), [])
        for name in ["acheckout_default", "second_default"]:
            (self.folder / name).touch()
        self.command("./guildhall", "status")
        self.assertEqual(self.values("--network"), ["acheckout_default"])
        (self.checkout / ".env").write_text("COMPOSE_PROJECT_NAME=second\nGUILDHALL_HOME='/srv/a team'\n")
        self.command("./guildhall", "status")
        self.assertEqual(self.values("--network"), ["second_default"])
        self.assertIn("/srv/a team:/guildhall", self.values("--volume"))

    def test_a_setting_that_needs_expanding_is_left_to_compose(self) -> None:
        for home in ["${HOME}/team", "~/team"]:
            (self.checkout / ".env").write_text(f"GUILDHALL_HOME={home}\n")
            self.command("./guildhall", "status")
            self.assertEqual(
                ([call[-2:] for call in self.calls("compose")], self.calls("run")), ([["cli", "status"]], [])
            )

    def test_an_override_of_its_container_is_read_after_the_main_file(self) -> None:
        override = self.checkout / "docker-compose.override.yml"
        override.write_text("services:\n  tools: {mem_limit: 1g}\n")
        self.command("./guildhall", "status")
        self.assertEqual(self.calls("compose"), [])
        override.write_text("services:\n  cli: {environment: {A: b}}\n")
        self.command("./guildhall", "status")
        files = [Path(word).name for word in self.calls("compose")[0] if word.endswith(".yml")]
        self.assertEqual(files, ["docker-compose.yml", "docker-compose.override.yml"])


class Windows(unittest.TestCase):
    def test_a_clone_with_autocrlf_has_the_same_bytes(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        origin, names = folder / "origin", project_files()
        for name in names:
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, origin / name)
        git(origin, "init", "--quiet")
        git(origin, "add", "--force", ".")
        git(origin, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Copy")
        git(folder, "clone", "--quiet", "--config", "core.autocrlf=true", origin, "clone")
        self.assertIn("deploy/entrypoint", names)
        changed = [name for name in names if (folder / "clone" / name).read_bytes() != (origin / name).read_bytes()]
        self.assertEqual(changed[:10], [])


if __name__ == "__main__":
    unittest.main()
