//! A programmer's day, in the containers that users run.

use std::process::Command;

use guildhall_tests::compose::{self, Compose, docker, from_container, host_port};
use guildhall_tests::{Reply, eventually, json};

const WHEEL: &str = "greeting-1.0-py3-none-any.whl";
const PACK: &str = r#"import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    wheel.writestr("greeting.py", "WORDS = '안녕하세요'")
    wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
    wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("greeting-1.0.dist-info/RECORD", "")"#;
const SERVER: &str = r#"from http.server import BaseHTTPRequestHandler, HTTPServer
from greeting import WORDS
class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"<h1>{WORDS}</h1>".encode())
HTTPServer(("localhost", 8000), Page).serve_forever()
"#;
const TEST: &str =
    "import unittest, greeting\nclass Words(unittest.TestCase):\n    def test(self): self.assertTrue(greeting.WORDS)\n";

/// Serves a package index with one package, and returns its host as containers name it.
async fn index() -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(Command::new("python3").args(["-c", PACK]).arg(file.path()).status().unwrap().success());
    let (wheel, address) = (std::fs::read(file.path()).unwrap(), host_port().await);
    let routes = axum::Router::new()
        .route(
            "/simple/greeting/",
            axum::routing::get(axum::response::Html(format!("<a href=\"/{WHEEL}\">{WHEEL}</a>"))),
        )
        .route(&format!("/{WHEEL}"), axum::routing::get(wheel));
    tokio::spawn(axum::serve(tokio::net::TcpListener::bind(address).await.unwrap(), routes).into_future());
    from_container(address)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker and the images"]
async fn compose_lets_a_coder_install_serve_look_test_and_commit_and_verifies_it() {
    let ((model, provider), index, mut stack) = (compose::model().await, index().await, Compose::fresh());
    stack.has_browser = true;
    let tests = ".venv/bin/python -m unittest";
    let config = json!({
        "models": {"providers": {"fake": provider}}, "memory": {"embeddings": "off"},
        "agents": {"list": [{"id": "assistant", "model": "fake/scripted", "tools": {"profile": "coding", "alsoAllow": ["browser"]}}]},
        "tools": {"tiers": {"exec": "green"}, "exec": {"hosts": [index]}, "web": {"fetch": {"allowHosts": [index]}}},
        "tasks": {"agents": {"assistant": {"checks": [tests]}}},
    });
    std::fs::create_dir_all(stack.home()).unwrap();
    std::fs::write(stack.home().join("guildhall.json5"), config.to_string()).unwrap();
    stack.up(1, &[]).await;
    let exec = |command: &str| Reply::call("exec", json!({"command": command}));
    let write = |path: &str, content: &str| Reply::call("write", json!({"path": path, "content": content}));
    let start = "git init -q app && cd app && printf '.venv\\n__pycache__\\n' > .gitignore && git add . && git commit -qm Start";
    let hand_off = json!({"task": "Serve a greeting.", "cwd": "app", "mustChange": ["server.py"]});
    let lead = [exec(start), Reply::call("sessions_spawn", hand_off)];
    let coder = [
        exec(&format!(
            "python -m venv .venv && .venv/bin/pip install -i http://{index}/simple --trusted-host {index} greeting"
        )),
        exec(&format!(
            "uv pip install --target /tmp/uv -i http://{index}/simple greeting && ps -o comm && node -p 'os.cpus().length > 0'"
        )),
        write("server.py", SERVER),
        write("test_words.py", TEST),
        Reply::call("exec", json!({"command": ".venv/bin/python server.py", "background": true})),
        exec("curl -fsS --retry 60 --retry-delay 1 --retry-connrefused localhost:8000"),
        Reply::call("browser", json!({"action": "open", "url": "http://localhost:8000/"})),
        exec(&format!("{tests} && git add . && git commit -qm 'Serve a greeting'")),
        exec("cat /guildhall/.env; ls /root/proc; curl -sS redis:6379; curl -sS --noproxy '*' gateway/"),
        Reply::call("task_report", json!({"summary": "Committed.", "changed": ["server.py", "test_words.py"]})),
    ];
    let parts = std::sync::Mutex::new([lead.to_vec(), coder.to_vec()].map(Vec::into_iter));
    model.respond(move |request| {
        let part = usize::from(request.system.contains("You are a sub-agent"));
        parts.lock().unwrap()[part].next().unwrap_or_else(|| Reply::text("ok"))
    });
    stack.cli(&["chat", "assistant", "Build it"]).await.ok();

    // Together the steps can outlast one wait on a slow machine, so each has its own.
    for requests in 1..=lead.len() + coder.len() {
        model.wait_requests(requests).await;
    }
    let task = eventually("the verdict", async || {
        let task = stack.cli(&["tasks", "list", "--json"]).await.ok().json()["tasks"][0].take();
        task["state"].as_str()?.ends_with("verified").then_some(task)
    })
    .await;
    let request = model.requests().into_iter().rfind(|request| request.system.contains("You are a sub-agent")).unwrap();
    let results = request.tool_results();
    assert_eq!(task["state"], "verified", "{task} {results:#?}");
    assert!(
        results[0].contains("Successfully installed greeting-1.0") && results[1].contains("ps\ntrue"),
        "{results:#?}"
    );
    assert!(results[6].contains("heading \"안녕하세요\"") && results[7].contains("Ran 1 test"), "{results:#?}");
    assert!(
        results[8].matches("No such file").count() == 2 && results[8].contains("[\"redis:6379\", \"gateway\"]"),
        "{results:#?}"
    );
    let tools = stack.containers("tools").await.remove(0);
    let processes = async || docker(&["top", &tools, "-o", "pid,args"]).await.stdout;
    eventually("the server to end with its task", async || !processes().await.contains("server.py")).await;
    let service = "grep CapPrm /proc/$(pgrep -f '^guildhall serve')/status";
    assert!(docker(&["exec", &tools, "sh", "-c", service]).await.ok().stdout.contains("0000000000000000"));
}
