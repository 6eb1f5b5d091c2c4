//! A test or shadow run records its outward effects, and an approval ends with its run.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::support::*;

const STEP: &str = "Do the work.";
const FILE: &str = r#"{
  steps: [
    {id: "work", agent: "ada", prompt: "Do the work.", tools: ["*"]},
    {id: "check", code: "validate", inputs: ["work"]},
    {id: "page", code: "render", inputs: ["check"], template: {row: "{a}"}},
  ],
  output: {type: "array"},
  delivery: {to: "owner"},
  failure: {timeoutMinutes: 5},
  gate: {manual: true},
}"#;
const ROW: &str = r#"[{"a": "one"}]"#;

async fn start(tiers: Value) -> (Stack, FakeChat, Web) {
    let (chat, web) = (FakeChat::start(Platform::Discord, &["ada"]).await, Web::start().await);
    web.serve("/posts", 201, "{}");
    let config = json!({
        "agents": {"list": [{"id": "ada"}, {"id": "bob"}]},
        "channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")],
        "tools": {
            "profile": "full", "tiers": tiers, "publish": {"blog": {"url": web.url("/posts")}},
            "agentToAgent": {"edges": [{"from": "ada", "to": "bob"}]},
        },
    });
    let builder = Stack::with(config).file("workflows/notes.json5", FILE).file("workspaces/bob/SOUL.md", "Bob's soul.");
    let stack = builder.env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z").start().await;
    chat.connected().await;
    (stack, chat, web)
}

fn publish(title: &str) -> Reply {
    Reply::call("publish", json!({"target": "blog", "title": title, "content": format!("The text of {title}.")}))
}

#[tokio::test]
async fn a_test_and_a_shadow_run_show_their_outward_effects_and_a_live_run_makes_them() {
    let (stack, chat, web) = start(json!({"publish": "green"})).await;
    let message =
        json!({"channel": "discord", "target": format!("channel:{}", chat.room_id("general")), "message": "Out!"});
    let step = || vec![publish("News").and_call("message", message.clone()), write("draft.md", "d"), Reply::text(ROW)];

    cast(&stack, [(STEP, step())]);
    let shown = stack.cli(&["workflow", "test", "notes"]).await.ok().stdout;
    assert!(shown.contains("ada would publish `News` to `blog`") && shown.contains("The text of News."), "{shown}");
    assert!(shown.contains("would first tell or ask the owners, and then send a message"), "{shown}");
    assert_eq!((stack.read("workspaces/ada/draft.md").as_str(), chat.posts().len()), ("d", 0));

    cast(&stack, [(STEP, step())]);
    stack.cli(&["workflow", "run", "notes", "--shadow"]).await.ok();
    let posts = chat.wait_posts(1).await;
    assert!(posts.len() == 1 && posts[0].text.contains("ada would publish"), "{posts:?}");
    assert_eq!(web.requests("/posts").len(), 0);
    assert_eq!(stack.cli(&["audit", "export", "--kind", "publication"]).await.json_lines().len(), 0);

    stack.cli(&["workflow", "promote", "notes", "--override", "It is a test."]).await.ok();
    cast(&stack, [(STEP, vec![publish("News"), Reply::text(ROW)])]);
    let live = stack.cli(&["workflow", "--json", "run", "notes"]).await.ok().json();
    assert_eq!((&live["wouldHaveDone"], web.requests("/posts").len()), (&json!([]), 1));
}

#[tokio::test]
async fn the_tasks_hand_offs_and_approved_calls_of_a_test_run_publish_nothing_either() {
    let (stack, _chat, web) = start(json!({"publish": "green", "write": "red"})).await;
    stack.model.respond(|request| {
        let heard = request.last_user_text();
        match request.tool_results().len() {
            1.. if request.system.contains(DOER) => report(&[]),
            1.. => Reply::text(ROW),
            0 if request.system.contains(DOER) => publish("By the task"),
            0 if request.system.contains("Bob's soul.") => publish("By the teammate"),
            0 if heard.contains("was approved") => publish("After the approval"),
            0 if heard.contains("(Write it)") => publish("After the verdict"),
            0 if heard.contains("Do the step") => write("a.md", "a")
                .and_call("sessions_spawn", json!({"task": "Write it"}))
                .and_call("sessions_send", json!({"agentId": "bob", "message": "Publish."})),
            0 => Reply::text(ROW),
        }
    });
    let _test = stack.background(&mut stack.command(&["workflow", "test", "notes"]));
    // A file that is written while the task runs would count against it, and have it sent back.
    eventually("the verdict", async || {
        stack.model.requests().iter().any(|it| it.last_user_text().contains("(Write it)"))
    })
    .await;
    stack.cli(&["approvals", "approve", &waiting_call(&stack).await]).await.ok();
    let runs = stack.cli(&["workflow", "--json", "runs", "notes"]).await.ok().json();
    let recorded = async || {
        let run = stack.cli(&["workflow", "--json", "show", runs["runs"][0]["id"].as_str().unwrap()]).await.ok().json();
        run["wouldHaveDone"].as_array().unwrap().len() == 4
    };
    eventually("four recorded publications", recorded).await;
    assert_eq!(web.requests("/posts").len(), 0);
}

#[tokio::test]
async fn an_approval_dies_with_its_run() {
    let (stack, chat, web) = start(json!({"publish": "red"})).await;
    stack.cli(&["workflow", "promote", "notes", "--override", "It is a test."]).await.ok();
    cast(&stack, [(STEP, vec![publish("News"), Reply::text(ROW)])]);
    let time_out = async {
        let request = chat.wait_post(|post| !post.buttons.is_empty()).await;
        set_clock(&stack, "2027-01-04T00:06:00Z").await;
        request
    };
    let (run, request) = tokio::join!(stack.cli(&["workflow", "--json", "run", "notes"]), time_out);
    assert_eq!(run.json()["state"], "failed");
    chat.press("jay", &request, "Approve");
    chat.wait_post(|post| post.text.contains("was cancelled and did not run")).await;
    eventually("no call to wait", async || waiting_calls(&stack).await.is_empty()).await;
    assert_eq!(web.requests("/posts").len(), 0);
}

#[tokio::test]
async fn a_test_run_can_not_withdraw_a_live_call() {
    let (stack, _chat, _web) = start(json!({})).await;
    cast(&stack, [(ANYONE, vec![publish("News")])]);
    stack.say("ada", "publish it").await;
    let live = waiting_call(&stack).await;
    cast(&stack, [(STEP, vec![Reply::call("withdraw", json!({"id": live})), Reply::text(ROW)])]);
    stack.cli(&["workflow", "test", "notes"]).await.ok();
    assert!(stack.model.last_request().tool_results()[0].contains("no call of yours here"));
    assert_eq!(waiting_calls(&stack).await.len(), 1);
}
