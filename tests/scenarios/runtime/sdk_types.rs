//! The providers' official SDKs judge both sides: their types check our requests, and their clients check the fakes.

use std::path::Path;
use std::process::Stdio;

use guildhall_tests::{FakeModel, ModelRequest, Output, Reply, Value, json, project};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// Runs a script that reads JSON and prints JSON.
async fn python(script: &str, input: Value) -> Value {
    let venv = std::env::var("GUILDHALL_TEST_VENV").expect("set GUILDHALL_TEST_VENV, or run `make test`");
    let mut python = Command::new(Path::new(&venv).join("bin/python"));
    python.arg("-B").arg(project("tests/clients").join(script)).kill_on_drop(true);
    let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A script that fails before it reads says why in its output, which is of more use than a broken pipe.
    let written = child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).await;
    let output = Output::from(child.wait_with_output().await.unwrap()).ok();
    written.unwrap();
    output.json()
}

/// Fails with the path of each field that the SDK's request types do not allow.
pub async fn assert_valid_for_sdks(requests: &[ModelRequest]) {
    assert!(!requests.is_empty(), "there are no requests to check");
    let input = requests.iter().map(|it| json!({ "provider": it.provider, "path": it.path, "body": it.body }));
    let faults = python("request_types.py", input.collect()).await;
    let faults = faults.as_array().unwrap().iter().zip(requests).enumerate().filter(|(_, (fault, _))| !fault.is_null());
    let faults: Vec<_> =
        faults.map(|(index, (fault, it))| format!("request {index} to {}: {fault}", it.path)).collect();
    assert!(faults.is_empty(), "the SDKs' types refuse these:\n{}", faults.join("\n"));
}

#[tokio::test]
#[ignore = "needs the Python SDKs"]
async fn the_sdks_types_refuse_a_bad_body_and_say_where() {
    let chat = |message: Value| json!({ "model": "m", "stream": true, "messages": [message] });
    let reasoned = chat(json!({ "role": "assistant", "content": "a", "reasoning_content": "b" }));
    let call = json!({ "id": "a", "type": "function", "function": { "name": "a", "arguments": {} } });
    let mut claude = chat(json!({ "role": "user", "content": [{ "type": "text", "text": "a", "cache": true }] }));
    claude["max_tokens"] = 9.into();
    let tools =
        json!({ "model": "m", "stream": true, "tools": [{ "type": "function", "name": "a", "parameters": {} }] });
    let gemini = json!({ "contents": [{ "role": "user", "parts": [{ "txt": "a" }] }] });
    let completions = "/chat/completions";
    let cases = [
        ("deepseek", completions, reasoned.clone(), None),
        ("openai", completions, reasoned.clone(), Some("messages.0.reasoning_content")),
        ("mistral", completions, reasoned.clone(), Some("messages.0.reasoning_content")),
        ("groq", completions, reasoned.clone(), Some("messages.0.reasoning_content")),
        ("ollama", "/api/chat", reasoned, Some("messages.0.reasoning_content")),
        (
            "openrouter",
            completions,
            chat(json!({ "role": "assistant", "tool_calls": [call] })),
            Some("messages.0.tool_calls.0.function.arguments"),
        ),
        ("anthropic", "/messages", claude, Some("messages.0.content.0.cache")),
        ("openai", "/responses", tools, Some("tools.0.strict")),
        ("google", ":streamGenerateContent", gemini, Some("contents.0.parts.0.txt")),
    ];
    let input =
        cases.iter().map(|(provider, path, body, _)| json!({ "provider": provider, "path": path, "body": body }));
    let faults = python("request_types.py", input.collect()).await;
    for (index, (provider, .., place)) in cases.iter().enumerate() {
        let found = faults[index].as_str().and_then(|fault| fault.split(':').next());
        assert_eq!(found, *place, "{provider}: {}", faults[index]);
    }
}

#[tokio::test]
#[ignore = "needs the Python SDKs"]
async fn the_official_clients_finish_a_turn_with_reasoning_and_a_call() {
    let model = FakeModel::start();
    model.respond(|request| match request.tool_results()[..] {
        [result] => Reply::text(format!("It says {result}.")).thinking("That will do."),
        _ => Reply::call("read", json!({ "path": "a.txt" })).saying("Let me look.").thinking("I should read it."),
    });
    let clients = ["anthropic", "chat", "responses", "google", "ollama", "mistral", "groq", "openrouter"];
    let answers = python("provider_clients.py", json!({ "origin": model.origin() })).await;
    for client in clients {
        assert_eq!(answers[client], "It says the text of a.txt.", "{client}");
    }
    assert_eq!((model.violations(), model.requests().len()), (Vec::new(), 2 * clients.len()));
    assert_valid_for_sdks(&model.requests()).await;
}
