use guildhall_tests::{ModelRequest, Reply, Stack, eventually, json};

use super::{latest_session, note};

fn asks_for_notes(request: &ModelRequest) -> bool {
    request.last_user_text().contains("about to be replaced by a summary")
}

fn asks_for_summary(request: &ModelRequest) -> bool {
    request.system.starts_with("Summarise")
}

/// Reads a file in every turn, saves one note when asked to, and summarises.
fn diligent(request: &ModelRequest) -> Reply {
    match (asks_for_notes(request), request.tool_results().is_empty()) {
        _ if asks_for_summary(request) => Reply::text("They talked about the launch."),
        (true, true) => note("The launch is on Friday."),
        (true, false) => Reply::text("NO_REPLY"),
        (false, true) => Reply::call("read", json!({ "path": "plan.md" })),
        (false, false) => Reply::text("read it"),
    }
}

async fn stack_with_window(tokens: u32) -> Stack {
    let models = [json!({ "id": "scripted", "contextWindow": tokens, "cost": { "input": 1, "output": 2 } })];
    let config = json!({ "models": { "providers": { "fake": { "models": models } } } });
    let stack = Stack::with(config).file("workspaces/ada/plan.md", "금요일에 배포한다. ".repeat(60)).start().await;
    stack.model.respond(diligent);
    stack
}

#[tokio::test]
async fn a_long_session_saves_notes_then_goes_on_from_a_summary_with_calls_and_results_together() {
    let stack = stack_with_window(6_000).await;
    for number in 0..12 {
        assert_eq!(stack.say("ada", &format!("question {number}")).await.text, "read it");
    }
    let requests = stack.model.requests();
    let (notes, summary) =
        (requests.iter().position(asks_for_notes).unwrap(), requests.iter().position(asks_for_summary).unwrap());
    assert!(notes < summary && requests[notes].contains("question 0") && requests[summary].contains("question 0"));
    assert_eq!(requests[notes].tools, ["memory_write"]);
    assert!(stack.read("workspaces/ada/MEMORY.md").contains("The launch is on Friday."));

    let last = requests.iter().rfind(|request| request.last_user_text() == "question 11").unwrap();
    assert!(last.texts()[0].ends_with("They talked about the launch.") && last.contains("question 10"));
    assert!(!last.contains("question 0") && !last.contains("about to be replaced"));
    assert!(requests.iter().all(|request| request.body.to_string().len() < 6_000 * 3));

    let exported = stack.cli(&["sessions", "export", &latest_session(&stack).await, "--json"]).await.json_lines();
    let asked: Vec<String> =
        exported.iter().map(|turn| turn["entries"][0]["text"].as_str().unwrap().to_owned()).collect();
    assert_eq!(asked, (0..12).map(|number| format!("question {number}")).collect::<Vec<_>>());
}

#[tokio::test]
async fn compact_on_request_reports_what_it_did_and_a_failed_summary_loses_nothing() {
    let stack = stack_with_window(200_000).await;
    assert_eq!(stack.say("ada", "/compact").await.text, "There is nothing to compact.");
    stack.say("ada", "one").await;
    stack.say("ada", "two").await;

    stack.model.respond(|request| if asks_for_summary(request) { Reply::error(400) } else { diligent(request) });
    assert_eq!(stack.say("ada", "/compact").await.status, 502);
    stack.model.respond(diligent);
    assert!(stack.say("ada", "/compact keep the dates").await.text.starts_with("Compacted 1 turn into a summary"));
    let request = stack.model.last_request();
    assert!(request.contains("one") && request.contains("keep the dates"));
}

#[tokio::test]
async fn when_a_provider_finds_the_request_too_long_it_is_shortened_and_the_session_compacted() {
    let stack = stack_with_window(200_000).await;
    for text in ["oldest", "older", "old"] {
        stack.say("ada", text).await;
    }
    stack
        .model
        .script([Reply::error(400).saying("This model's maximum context length is 2048 tokens"), Reply::text("fits")]);
    assert_eq!(stack.say("ada", "now").await.text, "fits");
    let size = |at: usize| stack.model.requests()[at].texts().concat().len();
    assert!(size(7) < size(6) / 2 && stack.model.requests()[7].contains("oldest"));
    eventually("a summary", async || stack.model.requests().iter().any(asks_for_summary)).await;
}
