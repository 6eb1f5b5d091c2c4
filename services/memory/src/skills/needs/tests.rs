use super::*;
use crate::skills::manifest;

fn needs(text: &str, files: &[(&str, &str)]) -> Needs {
    let file =
        |(path, text): &(&str, &str)| SkillFile { path: (*path).into(), content: (*text).into(), executable: false };
    scan(&manifest::parse(text, "s").unwrap(), &files.iter().map(file).collect::<Vec<_>>())
}

fn words(names: &BTreeSet<String>) -> String {
    names.iter().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_shell_script_needs_its_programs_and_not_its_words() {
    let script = r#"#!/usr/bin/env bash
# See https://docs.tides.io; don't skip it.
BASE="${TIDES_URL:-https://api.tides.io/v2}"
usage() { cat <<-'EOF'
	usage: tide port
	EOF
}
if command -v gdate >/dev/null; then gdate; fi
[[ -n $TIDES_API_KEY && $1 =~ (high|low) ]] || { echo "Get a key at https://tides.io/keys" >&2; usage; }
ports=(busan incheon)
local count port=1
SESSION_TOKEN=$(openssl rand -hex 4)
case "$1" in
  high|low) curl -s -o out.d/a.json -H "Key: $TIDES_API_KEY $SESSION_TOKEN" \
      "$BASE/$1" 2>&1 | jq '.rows
        | length' ;;
  # (a remark)
  plot) echo "at $(gnuplot plot.gp) $((1 + count))" ;;
esac
"#;
    let needs = needs("Tides.", &[("scripts/tide", script), ("tests/run.sh", "bats .")]);
    assert_eq!(needs.scripts, ["scripts/tide", "tests/run.sh"]);
    assert_eq!(words(&needs.programs), "curl gnuplot jq openssl");
    assert_eq!((words(&needs.variables), words(&needs.called)), ("TIDES_API_KEY".into(), "api.tides.io".into()));
}

#[test]
fn instructions_need_what_their_commands_run_and_not_what_they_print_or_link_to() {
    let text = "Docs: https://docs.sky.io. **Base URL:** `https://v2.sky.io/api`\n\
        ```bash\nbrew install sky\nnpm install -g @sky/skycli\nskycli show <today|week>\ncurl -s \"sky.in/Seoul?format=3\"\n\
        curl -d '{\"url\":\"https://other.io\"}' https://example.com/hook http://localhost:8080\n```\n\
        ```console\n$ rg rain\nclouds later\n```\n```\nsunny all day\n```\nOr run `npx sky-maps now`.";
    let needs = needs(text, &[]);
    assert_eq!((words(&needs.programs), needs.downloads), ("curl npx rg skycli".into(), true));
    assert_eq!(needs.hosts, ["sky.in", "v2.sky.io"]);
    assert_eq!(needs.installers, [("skycli".into(), "npm install -g @sky/skycli".into())]);
}

#[test]
fn scripts_need_the_packages_that_are_neither_built_in_nor_brought_along() {
    let python = "\"\"\"\nimport this file\n\"\"\"\nimport os, yaml as y\nfrom google import genai\nfrom lib.dates import day\n\
                  try:\n    import rich\nexcept ImportError: pass\nkey = os.environ.get('GEMINI_API_KEY')\n";
    let with_header =
        "# /// script\n# requires-python = \">=3.10\"\n# dependencies = [\"httpx>=0.27\"]\n# ///\nimport httpx\n";
    let node = "import fs from 'node:fs';\nimport {\n a\n} from '@scope/pkg/a';\nconst b = require(\"left\"), \
                c = require('path'), d = require('./d');\nhttps.request({ hostname: 'api.b.io' });";
    let files = [
        ("a.py", python),
        ("lib/dates.py", ""),
        ("b.py", with_header),
        ("c.mjs", node),
        ("node_modules/left/index.js", ""),
    ];
    let needs = needs("Does it.", &files);
    assert_eq!(
        [&needs.python_modules, &needs.fetched_by_uv, &needs.node_packages].map(words),
        ["google.genai yaml", "httpx", "@scope/pkg"]
    );
    assert_eq!([&needs.programs, &needs.variables].map(words), ["node python3 uv", "GEMINI_API_KEY"]);
    assert_eq!(needs.hosts, ["api.b.io", "generativelanguage.googleapis.com"]);
}

#[test]
fn declared_hosts_are_all_that_a_skill_is_offered() {
    for keys in [
        "hosts: [API.a.io, '*.b.io', '*', '*.com', 10.0.0.1]",
        "permissions: {network: {outbound: ['https://api.a.io/v1', '*.b.io']}}",
    ] {
        let needs = needs(&format!("---\n{keys}\n---\nRun `curl https://c.io:8443/x`."), &[]);
        assert_eq!((needs.hosts, words(&needs.called)), (vec!["*.b.io".into(), "api.a.io".into()], "c.io:8443".into()));
    }
}

#[test]
fn fuzz_needs() {
    let script = "f() { case $1 in a|b) x=$(curl \"https://a.io/${2}\" <<E\n1\nE\n);; esac; [[ $A_KEY ]]; }\n\
                  import a, b\nfrom c import d\nrequire('e')\n```sh\n$ ls `a b`\n```";
    guildhall_fuzz::fuzz(&[script], |text| {
        let file = |path: &str| SkillFile { path: path.into(), content: text.into(), executable: false };
        let needs = scan(&Manifest { body: text.into(), ..Manifest::default() }, &["a.sh", "b.py", "c.js"].map(file));
        assert!(needs.hosts.iter().all(|host| !host.contains([' ', '*', '/'])));
    });
}
