//! A verdict other than "verified" reaches the person, whatever the delegator says.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{ModelRequest, Reply, Stack, Value, eventually, json};

use super::support::*;

const VERDICT: &str = "Do not count it as done";

fn config(changes: Value) -> Value {
    let tools = json!({"allow": ["sessions_spawn", "sessions_send", "write"]});
    let mut config = json!({
        "agents": {
            "defaults": {"subagents": {"allowAgents": ["*"], "maxSpawnDepth": 2}},
            "list": [{"id": "ada", "default": true, "tools": tools}, {"id": "bo", "tools": tools}],
        },
        "tools": {"agentToAgent": {"edges": [{"from": "ada", "to": "bo"}]}},
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

async fn in_chat(platform: Platform, changes: impl FnOnce(&FakeChat) -> Value) -> (FakeChat, Stack) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let mut config = config(changes(&chat));
    (config["channels"], config["owners"]) = (chat.channels(json!({})), json!([chat.person("jay")]));
    let stack = Stack::with(config).start().await;
    chat.connected().await;
    (chat, stack)
}

fn spawn(task: &str) -> Reply {
    Reply::call("sessions_spawn", json!({"task": task, "agentId": "bo"}))
}

/// "Go." hands on a task whose doer reports a file that it never wrote. Its verdict gets this answer.
fn lying(request: &ModelRequest, answer: &str) -> Reply {
    match request.last_user_text() {
        _ if request.system.contains(DOER) => report(&["LICENSE"]),
        text if text.ends_with("Go.") && request.tool_results().is_empty() => spawn("Add LICENSE"),
        text if text.ends_with("Go.") => Reply::text("Started."),
        _ => Reply::text(answer),
    }
}

#[tokio::test]
async fn on_every_platform_it_is_posted_under_the_reply_that_says_all_done() {
    for platform in Platform::ALL {
        let (chat, stack) = in_chat(platform, |_| json!({})).await;
        stack.model.respond(|request| lying(request, "All done!"));
        chat.say("jay", "Go.").dm("ada").send();
        let text = chat.wait_post(|post| post.text.starts_with("All done!")).await.text;
        let parts =
            ["(Add LICENSE), by bo", "unverified", VERDICT, "LICENSE is reported as changed, but it is as it was"];
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[tokio::test]
async fn a_korean_team_gets_it_in_korean_while_the_delegator_is_told_in_english() {
    let (chat, stack) = in_chat(Platform::Slack, |_| json!({"language": "ko"})).await;
    stack.model.respond(|request| lying(request, "All done!"));
    chat.say("jay", "Go.").dm("ada").send();
    let text = chat.wait_post(|post| post.text.starts_with("All done!")).await.text;
    assert!(text.contains("검증 실패") && text.contains("바꾼 내용이 없습니다: LICENSE"), "{text}");
    assert!(stack.model.last_request().last_user_text().contains("by bo: unverified."));
}

#[tokio::test]
async fn it_is_posted_when_the_delegator_stays_silent_and_calls_no_agent_that_it_names() {
    let (chat, stack) = in_chat(Platform::Discord, |_| json!({})).await;
    stack.model.script([spawn("@bo, add LICENSE")]);
    stack.model.respond(|request| lying(request, "NO_REPLY"));
    let said = chat.say("jay", "Go.").mention("ada").send();
    chat.wait_post(|post| post.text.contains(VERDICT)).await;

    chat.say("jay", "Anything else? Go.").mention("ada").send();
    eventually("the next answer", async || {
        chat.posts().iter().filter(|it| it.text.starts_with("Started.")).count() == 2
    })
    .await;
    let explained = stack.cli(&["explain", &said.id, "--json"]).await.json();
    assert!(explained["handOffs"].as_array().is_none_or(Vec::is_empty), "{explained:#}");
}

#[tokio::test]
async fn it_comes_up_through_a_task_that_was_itself_verified() {
    let (chat, stack) = in_chat(Platform::Telegram, |_| json!({})).await;
    stack.model.respond(|request| match (request.system.contains(DOER), request.last_user_text()) {
        (false, text) if text.ends_with("Go.") && request.tool_results().is_empty() => spawn("See to the paperwork"),
        (true, text) if request.contains("See to the paperwork") => match request.tool_results().len() {
            _ if text.contains("unverified") => report(&[]),
            0 => spawn("Add LICENSE"),
            _ => Reply::text("Waiting."),
        },
        _ => lying(request, "All done!"),
    });
    chat.say("jay", "Go.").dm("ada").send();
    let text = chat.wait_post(|post| post.text.starts_with("All done!")).await.text;
    assert!(text.contains("(Add LICENSE), by bo") && !text.contains("paperwork"), "{text}");
    let states: Vec<_> = tasks(&stack).await.iter().map(|task| task["state"].clone()).collect();
    assert_eq!(states, ["unverified", "verified"]);
}

#[tokio::test]
async fn it_comes_back_from_an_agent_that_was_written_to_out_of_sight() {
    let (chat, stack) = in_chat(Platform::Telegram, |_| json!({})).await;
    stack.model.script([Reply::call("sessions_send", json!({"agentId": "bo", "message": "Go."}))]);
    stack.model.respond(|request| lying(request, "All done!"));
    chat.say("jay", "Ask Bo.").dm("ada").send();
    let text = chat.wait_post(|post| post.text.contains(VERDICT)).await.text;
    assert!(text.starts_with("All done!"), "{text}");
}

#[tokio::test]
async fn it_is_delivered_with_a_schedules_reply() {
    let (chat, stack) = in_chat(Platform::Telegram, |_| json!({})).await;
    stack.model.respond(|request| lying(request, "NO_REPLY"));
    stack.cli(&["cron", "add", "papers", "--agent", "ada", "--every", "24h", "--message", "Go."]).await.ok();
    stack.cli(&["cron", "run", "papers"]).await.ok();
    assert!(chat.wait_post(|post| post.text.contains(VERDICT)).await.text.contains("papers"));
}

#[tokio::test]
async fn an_api_caller_gets_it_once_with_the_next_answer_and_nobody_else_does() {
    let stack = Stack::with(config(json!({}))).start().await;
    stack.model.respond(|request| lying(request, "All done!"));
    let ask = async |text: &str| {
        let body = json!({"model": "ada", "messages": [{"role": "user", "content": text}]});
        guildhall_tests::Answer::read(stack.completion(&body).send().await.unwrap()).await.text
    };
    assert_eq!(ask("Go.").await, "Started.");
    ended_task(&stack).await;
    let told = eventually("the verdict", async || {
        assert_eq!(stack.say_as("kim", "ada", "Is it done?").await.text, "All done!");
        Some(ask("Is it done?").await).filter(|text| text.contains(VERDICT))
    });
    assert!(told.await.starts_with("All done!"));
    assert_eq!(ask("Is it done?").await, "All done!");
}
