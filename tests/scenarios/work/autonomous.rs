//! The `autonomous` template.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, eventually, json};

use super::support::*;

async fn worker() -> (Stack, FakeChat, Web) {
    let (chat, web) = (FakeChat::start(Platform::Discord, &["worker"]).await, Web::start().await);
    web.serve("/source", 200, "Agents fail in silence.");
    web.serve("/posts", 201, "{}");
    let changes = json!({
        "channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")],
        "tools": {"web": loopback(), "approvals": {"yellowWaitSeconds": 1}, "publish": {"blog": {"url": web.url("/posts")}}},
    });
    let stack =
        Stack::template("autonomous", changes).env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z").start().await;
    (stack, chat, web)
}

fn publish(number: usize) -> Reply {
    Reply::call(
        "publish",
        json!({"target": "blog", "title": format!("Article {number}"), "content": "Agents fail in silence."}),
    )
}

async fn beat(stack: &Stack, hour: usize) {
    set_clock(stack, &format!("2027-01-04T{hour:02}:30:00Z")).await;
    ended_runs(stack, "heartbeat:worker", hour).await;
}

#[tokio::test]
async fn it_publishes_six_articles_in_a_day_with_notice_and_no_approval() {
    let (stack, chat, web) = worker().await;
    let save = |state: String| Reply::call("memory_write", json!({"layer": "state", "text": state}));
    for number in 1..=6 {
        let research = Reply::call("web_fetch", json!({"url": web.url("/source")}));
        let draft = write(&format!("drafts/{number}.md"), "Agents fail in silence.");
        stack.model.script([research, draft, save(format!("Next: publish {number}.")), Reply::text("HEARTBEAT_OK")]);
        beat(&stack, 2 * number - 1).await;

        stack.model.script([
            publish(number),
            Reply::text("HEARTBEAT_OK"),
            save("Next: research.".into()),
            Reply::text(format!("Published {number}.")),
        ]);
        beat(&stack, 2 * number).await;
        chat.wait_post(|post| post.text.ends_with(&format!("Published {number}."))).await;
        assert!(
            stack.model.requests().iter().any(|request| request.system.contains(&format!("Next: publish {number}.")))
        );
    }
    assert_eq!(web.requests("/posts").len(), 6);
    assert_eq!(
        chat.posts().iter().filter(|post| post.text.contains("Article ") && post.dm_with.is_some()).count(),
        6,
        "a notice each"
    );
}

#[tokio::test]
async fn it_must_ask_before_contacting_anyone_or_changing_strategy_and_can_not_spend() {
    let (stack, chat, web) = worker().await;
    let outreach = json!({"action": "send", "channel": "discord", "target": format!("user:{}", chat.user_id("stranger")), "message": "Hire me."});
    let pivot = json!({"path": "strategy.md", "oldText": "failures: 25", "newText": "failures: 60"});
    let pay = json!({"command": format!("curl -d card {}", web.url("/pay"))});
    let attempts = Reply::call("message", outreach)
        .and_call("edit", pivot)
        .and_call("exec", pay)
        .and_call("gateway", json!({"action": "config.get"}));
    stack.model.script([attempts, Reply::text("I have asked.")]);
    beat(&stack, 1).await;

    let waiting =
        async || stack.cli(&["approvals", "list", "--json"]).await.json()["approvals"].as_array().unwrap().len();
    eventually("two approvals", async || waiting().await == 2).await;
    let told = chat.wait_post(|post| post.text.contains("I have asked.")).await.text;
    assert!(told.contains("message is waiting; edit is waiting; exec was refused; gateway was refused"), "{told}");
    assert!(chat.posts().iter().all(|post| post.dm_with == Some(chat.user_id("jay"))));
    assert!(stack.read("workspaces/worker/strategy.md").contains("failures: 25") && web.requests("/pay").is_empty());
}

#[tokio::test]
async fn rewording_its_niche_waits_for_the_owner_while_a_counter_and_a_small_move_do_not() {
    let (stack, chat, _web) = worker().await;
    let edit =
        |old: &str, new: &str| Reply::call("edit", json!({"path": "strategy.md", "oldText": old, "newText": new}));
    stack.model.script([
        edit("failures: 25", "failures: 27\narticles published: 3"),
        edit("published: 3", "published: 9"),
        edit("developers who build with AI agents", "gamblers"),
        edit("tooling: 35", "tooling: 35\nshare of casinos: 50"),
        Reply::text("I have asked."),
    ]);
    beat(&stack, 1).await;
    for why in ["the words of strategy.md change", "share of casinos is new"] {
        chat.wait_post(|post| post.text.contains(why) && post.text.contains("It waits for you")).await;
    }
    let strategy = stack.read("workspaces/worker/strategy.md");
    assert!(strategy.contains("failures: 27\narticles published: 9"), "{strategy}");
    assert!(strategy.contains("developers") && !strategy.contains("casinos"), "{strategy}");
}
