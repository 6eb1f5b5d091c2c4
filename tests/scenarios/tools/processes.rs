//! Commands that go on in the background.

use guildhall_proto::common::ToolResult;
use guildhall_proto::common::ToolStatus::{Failed, Ok, Pending, Refused};
use guildhall_proto::tools::InvokeRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::{Expect, call, can_confine, exec, free, full, has_namespaces, invoke, is_running};

async fn begin(stack: &Stack, command: &str) -> String {
    let begun = call(stack, "exec", json!({"command": command, "background": true, "workdir": "app"})).await;
    begun.is(Ok, "still running").split("as process ").nth(1).unwrap()[..8].to_owned()
}

async fn process(stack: &Stack, action: &str, id: &str, mut more: Value) -> ToolResult {
    (more["action"], more["sessionId"]) = (action.into(), id.into());
    call(stack, "process", more).await
}

#[tokio::test]
async fn a_server_in_the_background_answers_the_next_command_of_its_audience_alone() {
    let stack = free(json!({})).file("workspaces/ada/app/index.html", "안녕").start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let id = begin(&stack, "python3 -m http.server 8000").await;
    exec(&stack, "curl -fsS --retry 60 --retry-delay 1 --retry-connrefused localhost:8000").await.is(Ok, "안녕");
    let stranger = async |tool, arguments| invoke(&stack, "person:api:eve", tool, arguments).await.result.unwrap();
    stranger("exec", json!({"command": "curl -fsS localhost:8000"})).await.is(Failed, "connect");
    stranger("process", json!({"action": "log", "sessionId": id})).await.is(Failed, "no process");

    process(&stack, "poll", &id, json!({})).await.is(Ok, "\"GET / HTTP/1.1\" 200");
    assert_eq!(process(&stack, "poll", &id, json!({})).await.content, "[still running]");
    process(&stack, "log", &id, json!({"offset": 0, "limit": 1})).await.is(Ok, "Serving HTTP");
    process(&stack, "list", "", json!({})).await.is(Ok, &format!("{id} [running]"));
    process(&stack, "kill", &id, json!({})).await.is(Ok, "you ended it");
    exec(&stack, "curl -fsS localhost:8000").await.is(Failed, "connect");
}

#[tokio::test]
async fn any_replica_writes_to_a_process_and_what_is_written_is_judged_as_a_command() {
    let rules = json!([{"tool": "exec", "when": {"command": ["rm *"]}, "tier": "red"}]);
    let config = full(json!({"tiers": {"exec": "green"}, "rules": rules}));
    let stack = Stack::with(config).file("workspaces/ada/app/keep", "").start().await;
    if !can_confine(&stack).await {
        return;
    }
    let id = begin(&stack, "sh").await;
    process(&stack, "submit", &id, json!({"data": "rm keep"})).await.is(Pending, "tools.rules[0]");
    let (_replica, channel) = stack.replica_with_channel("tools", None).await;
    let arguments_json =
        json!({"action": "write", "sessionId": id, "data": "echo $((6 * 7)) | tee made", "eof": true}).to_string();
    let [agent_id, audience, tool] = ["ada", "owner", "process"].map(String::from);
    let request = InvokeRequest { agent_id, audience, tool, arguments_json, request_id: String::new() };
    ToolsServiceClient::new(channel).invoke(request).await.unwrap();
    process(&stack, "poll", &id, json!({"timeout": 60_000})).await.is(Ok, "[exit code 0]");
    process(&stack, "log", &id, json!({})).await.is(Ok, "42\n");
    process(&stack, "submit", &id, json!({"data": "true"})).await.is(Failed, "has ended");
    let has_receipt = async || stack.cli(&["audit", "export", "--kind", "tool"]).await.stdout.contains("app/made");
    eventually("the receipt", has_receipt).await;
}

#[tokio::test]
async fn processes_are_capped_and_a_quick_command_never_becomes_one() {
    let stack = free(json!({})).file("workspaces/ada/app/keep", "").start().await;
    if !can_confine(&stack).await {
        return;
    }
    let quick = call(&stack, "exec", json!({"command": "echo quick", "yieldMs": 60_000})).await;
    assert_eq!(quick.content, "quick\n[exit code 0]");
    let chatty = begin(&stack, "sleep 1; seq 500000").await;
    process(&stack, "poll", &chatty, json!({"timeout": 60_000})).await.is(Ok, "500000\n");
    for _ in 0..8 {
        begin(&stack, "sleep 90").await;
    }
    call(&stack, "exec", json!({"command": "touch app/ran", "background": true})).await.is(Refused, "8 commands");
    assert!(!stack.path("workspaces/ada/app/ran").exists());
}

#[tokio::test]
async fn its_end_wakes_the_agent_stop_ends_it_and_one_whose_service_died_is_reported_lost() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let mut config = full(json!({"tiers": {"exec": "green"}}));
    (config["channels"], config["bindings"]) = (chat.channels(json!({})), chat.bindings());
    config["owners"] = json!([chat.person("jay")]);
    let stack = Stack::with(config).file("workspaces/ada/app/keep", "").split().start().await;
    if !can_confine(&stack).await {
        return;
    }
    let start = async |command: &str, said: &str| {
        stack.model.script([Reply::call("exec", json!({"command": command, "background": true})), Reply::text(said)]);
        chat.say("jay", "go").dm("ada").send();
        chat.wait_post(|post| post.text.starts_with(said)).await;
    };
    start("until test -e app/go; do sleep 0.1; done; echo built; exit 3", "Building.").await;
    stack.model.script([Reply::text("It failed.")]);
    stack.write("workspaces/ada/app/go", "");
    assert!(chat.wait_post(|post| post.text.starts_with("It failed.")).await.text.contains('3'));
    assert!(stack.model.last_request().last_user_text().contains("built\n[exit code 3]"));

    let word = format!("50.{}", stack.process("tools").id());
    start(&format!("sleep {word}"), "Serving.").await;
    chat.say("jay", "/stop").dm("ada").send();
    chat.wait_post(|post| post.text.contains("was running in the background")).await;
    eventually("the command to end", async || !is_running(&word)).await;

    start(&format!("sleep {word}"), "Again.").await;
    stack.model.script([Reply::text("It was lost.")]);
    stack.kill("tools");
    stack.spawn("tools").await;
    chat.wait_post(|post| post.text.starts_with("It was lost.")).await;
    assert!(
        stack.model.last_request().last_user_text().contains("lost when its tool service died") && !is_running(&word)
    );
    assert_eq!(stack.model.requests().len(), 8);
}
