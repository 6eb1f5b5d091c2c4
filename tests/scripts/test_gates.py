"""The checks of CI fail when they should, and can't pass by leaving something out."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PROTO = "proto/guildhall/sample/v1/sample.proto"
SAMPLE = """syntax = "proto3";

package guildhall.sample.v1;

// A note.
message Note {
  // Its text.
  string text = 1;
}
"""


class Gates(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(PROJECT / "scripts", self.root / "scripts")
        self.write("proto/buf.yaml", (PROJECT / "proto/buf.yaml").read_text())
        self.write(PROTO, SAMPLE)
        commit = "git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm released"
        self.assertEqual(self.shell(f"git init -q && git add . && {commit}").returncode, 0)

    def write(self, path: str, text: str) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def shell(self, command: str) -> subprocess.CompletedProcess[str]:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env["PATH"] = f"{self.root}/bin:{env['PATH']}"
        return subprocess.run(["bash", "-c", command], cwd=self.root, env=env, capture_output=True, text=True)

    def assert_fails(self, command: str, saying: str) -> None:
        ended = self.shell(command)
        self.assertNotEqual(ended.returncode, 0)
        self.assertIn(saying, ended.stdout + ended.stderr)

    def test_a_proto_may_gain_a_field_and_may_not_change_one(self) -> None:
        self.write(PROTO, SAMPLE.replace("}", "  // Its title.\n  string title = 2;\n}"))
        self.assertEqual(self.shell("scripts/lint-protos HEAD").returncode, 0)
        self.write(PROTO, SAMPLE.replace("text = 1", "text = 2"))
        self.assert_fails("scripts/lint-protos HEAD", "was deleted")

    def test_a_clone_without_the_release_is_told_how_to_fetch_it(self) -> None:
        self.assert_fails("scripts/lint-protos", "git fetch --unshallow")

    def test_ci_fails_without_docker(self) -> None:
        self.write("bin/docker", "#!/bin/sh\nexit 1\n").chmod(0o755)
        self.assert_fails("CI=true scripts/test all", "may not be left out")

    def test_a_run_of_no_tests_fails_and_so_does_a_failing_one(self) -> None:
        def run(cargo: str) -> str:
            return f"source scripts/lib.sh; some_tests_pass sh -c '{cargo}'"

        self.assertEqual(self.shell(run("echo test result: ok. 12 passed")).returncode, 0)
        self.assert_fails(run("echo test result: ok. 0 passed"), "No test passed")
        self.assert_fails(run("echo test result: ok. 12 passed; exit 101"), "12 passed")


if __name__ == "__main__":
    unittest.main()
