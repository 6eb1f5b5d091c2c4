//! Strangers, owners and the way from one to the other.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, json};

use super::{explained, settled};

async fn start(chat: &FakeChat, mut config: Value) -> Stack {
    config["channels"] = chat.channels_with(json!({ "dmPolicy": "pairing" }), &[("general", json!({}))]);
    let stack = Stack::with(config).file("workspaces/ada/USER.md", "The owner likes tea.").start().await;
    stack.model.respond(|_| Reply::text("welcome"));
    chat.connected().await;
    stack
}

async fn waiting(stack: &Stack) -> Vec<Value> {
    stack.cli(&["pairing", "list", "--json"]).await.ok().json()["pairings"].as_array().unwrap().clone()
}

/// Writes in private, and gives the reason for what became of it.
async fn write(stack: &Stack, chat: &FakeChat, person: &str, bot: &str) -> Value {
    let reason = explained(stack, &chat.say(person, "hello").dm(bot).send().id).await["reason"].take();
    settled(stack).await;
    reason
}

#[tokio::test]
async fn a_stranger_gets_one_code_and_is_heard_by_that_bot_alone_until_revoked() {
    for platform in Platform::ALL {
        let chat = FakeChat::start(platform, &["ada", "other"]).await;
        let stack = start(&chat, json!({})).await;
        for _ in 0..2 {
            assert_eq!(write(&stack, &chat, "kim", "ada").await, "pairing");
        }
        let (requests, posts) = (waiting(&stack).await, chat.posts());
        let code = requests[0]["code"].as_str().unwrap();
        assert_eq!((requests.len(), posts.len(), code.len()), (1, 1, 8));
        assert!(posts[0].text.contains(code) && stack.model.requests().is_empty());

        stack.cli(&["pairing", "approve", platform.name(), &code.to_lowercase()]).await.ok();
        assert_eq!(stack.cli(&["pairing", "approve", code]).await.code, 1);
        assert_eq!(write(&stack, &chat, "kim", "ada").await, "direct");
        assert_eq!(chat.posts().last().unwrap().text, "welcome");
        assert!(!stack.model.last_request().contains("likes tea"));
        assert_eq!(write(&stack, &chat, "kim", "other").await, "pairing");

        let approved = stack.cli(&["pairing", "list", "--approved", "--json"]).await.json();
        assert_eq!(approved["pairings"][0]["person"], chat.person("kim"));
        stack.cli(&["pairing", "revoke", &chat.person("kim")]).await.ok();
        assert_eq!(write(&stack, &chat, "kim", "ada").await, "pairing");
    }
}

#[tokio::test]
async fn at_most_three_codes_wait_on_one_bot() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let stack = start(&chat, json!({})).await;
    for person in ["a", "b", "c", "d"] {
        assert_eq!(write(&stack, &chat, person, "ada").await, "pairing");
    }
    assert_eq!((waiting(&stack).await.len(), chat.posts().len()), (3, 3));
}

#[tokio::test]
async fn approving_as_owner_writes_the_config_and_brings_notices_to_the_bot_they_use() {
    let chat = FakeChat::start(Platform::Telegram, &["other", "ada"]).await;
    let stack = start(&chat, json!({ "tools": { "tiers": { "read": "red" } } })).await;
    write(&stack, &chat, "jay", "ada").await;
    stack.cli(&["pairing", "approve", waiting(&stack).await[0]["code"].as_str().unwrap(), "--owner"]).await.ok();
    assert!(stack.read("guildhall.json5").contains(&chat.person("jay")));
    assert_eq!(write(&stack, &chat, "jay", "ada").await, "direct");
    assert!(stack.model.last_request().contains("likes tea"));

    stack.model.script([Reply::call("read", json!({ "path": "notes.md" })), Reply::text("I have asked.")]);
    chat.say("kim", "read the notes").mention("ada").send();
    let notice = chat.wait_post(|post| !post.buttons.is_empty()).await;
    assert_eq!((&*notice.bot, notice.dm_with.clone()), ("ada", Some(chat.user_id("jay"))));
    let (label, command) = &notice.buttons[0];
    assert_eq!(explained(&stack, &chat.say("kim", command).send().id).await["reason"], "not-owner");
    settled(&stack).await;
    let before = stack.model.requests().len();
    assert_eq!(explained(&stack, &chat.press("jay", &notice, label).id).await["outcome"], "workflow");
    stack.model.wait_requests(before + 1).await;
}
