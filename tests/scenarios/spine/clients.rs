//! The clients that people use: our own, grpcurl and OpenAI's.

use std::path::Path;

use guildhall_tests::{Output, ROLES, Reply, Stack, TOKEN, binary, json, project};
use tokio::process::Command;

#[tokio::test]
async fn chat_prints_the_reply_as_text_and_can_attach_a_file() {
    let stack = Stack::with(json!({})).start().await;
    let file = stack.write("메모.txt", "the launch is on Friday");
    stack.model.respond(|request| match request.tool_results().first() {
        Some(result) => Reply::text(format!("\u{1b}[2J{result}")),
        None => {
            let mut words = request.last_user_text().split(|c: char| c.is_whitespace() || "\"`,()⟦⟧".contains(c));
            Reply::call("read", json!({ "path": words.find(|word| word.contains('/') && word.ends_with(".txt")) }))
        }
    });
    let chat = stack.cli(&["chat", "ada", "read this", "--attach", file.to_str().unwrap()]).await.ok();
    assert!(chat.stdout.contains("the launch is on Friday") && !chat.stdout.contains('\u{1b}'), "{chat:?}");
    assert_eq!(chat.stderr, "[read]\n");
}

#[tokio::test]
async fn chat_takes_a_message_a_line_and_exits_1_on_a_refusal() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("one"), Reply::text("two")]);
    assert_eq!(stack.cli_with_input(&["chat", "ada"], "a\r\n\nb").await.ok().stdout, "one\ntwo\n");
    let unknown = stack.cli(&["chat", "eda", "hi"]).await;
    assert!(unknown.code == 1 && unknown.stderr.contains("ada"), "{unknown:?}");
}

#[tokio::test]
#[ignore = "needs grpcurl"]
async fn each_grpcurl_line_of_the_manual_does_its_services_job() {
    let stack = Stack::template("solo", json!({})).split().start().await;
    stack.model.respond(|_| Reply::text("at your service"));
    let manual = std::fs::read_to_string(project("docs/api.md")).unwrap();
    let setup = manual.lines().find(|line| line.starts_with("AUTH=")).unwrap();
    let calls: Vec<_> = manual.lines().filter(|line| line.starts_with("grpcurl")).collect();
    let expected = [
        ("gateway", "at your service"),
        ("router", "OUTCOME_DROP"),
        ("runtime", "at your service"),
        ("tools", "TOOL_STATUS_OK"),
        ("memory", "The launch is on Friday."),
        ("scorer", "reject"),
        ("workflow", "schedules"),
    ];
    assert_eq!(calls.len(), ROLES.len());
    let shell = async |script: String| -> Output {
        let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", &script]).env("PATH", path).env("GUILDHALL_TOKEN", TOKEN);
        command.env("GUILDHALL_HOME", stack.path("")).output().await.unwrap().into()
    };
    for ((call, (role, printed)), port) in calls.iter().zip(expected).zip(7701..) {
        let address = stack.address(role);
        let usual = format!("127.0.0.1:{port}");
        assert!(call.contains(&usual));
        let call = call.replace(&usual, &address);
        let answer = shell(format!("{setup}\n{call}")).await.ok();
        assert!(answer.stdout.contains(printed), "{answer:?}");
        assert!(shell(format!("AUTH='x: y'\n{call}")).await.stderr.contains("Unauthenticated"));
        let health = shell(format!("grpcurl -plaintext {address} grpc.health.v1.Health/Check")).await;
        assert!(health.stdout.contains("SERVING"), "{health:?}");
    }
}

/// Runs a script of `tests/clients` against an address, and reads the JSON that it prints.
pub async fn python_client(script: &str, url: &str, token: &str, arguments: &[&str]) -> serde_json::Value {
    let venv = std::env::var("GUILDHALL_TEST_VENV").expect("set GUILDHALL_TEST_VENV, or run `make test`");
    let mut python = Command::new(Path::new(&venv).join("bin/python"));
    python.arg(project("tests/clients").join(script)).args(arguments);
    python.envs([
        ("OPENAI_BASE_URL", url),
        ("OPENAI_API_KEY", token),
        ("GUILDHALL_URL", url),
        ("GUILDHALL_TOKEN", token),
    ]);
    Output::from(python.output().await.unwrap()).ok().json()
}

/// What the official client got: `models`, `whole` and `streamed`.
pub async fn openai_client(base_url: &str, token: &str, agent: &str, text: &str) -> serde_json::Value {
    python_client("openai_client.py", base_url, token, &[agent, text]).await
}

#[tokio::test]
#[ignore = "needs the openai package"]
async fn the_official_openai_client_works_streaming_and_not() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|_| Reply::text("안녕하세요"));
    let answers = openai_client(&stack.url("/v1"), TOKEN, "ada", "안녕").await;
    assert_eq!(answers, json!({ "models": ["ada"], "whole": "안녕하세요", "streamed": "안녕하세요" }));
}
