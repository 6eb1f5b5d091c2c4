//! A store that fills.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, ROLES, eventually};

use super::*;

/// Makes Redis this full, with a key of nobody's.
async fn fill(stack: &Stack, percent: u64) {
    let mut redis = stack.redis.connection().await;
    redis::cmd("CONFIG").arg(("SET", "maxmemory", 0)).exec_async(&mut redis).await.unwrap();
    redis::cmd("SETRANGE").arg(("ballast", 40 << 20, "x")).exec_async(&mut redis).await.unwrap();
    let info: redis::InfoDict = redis::cmd("INFO").arg("memory").query_async(&mut redis).await.unwrap();
    let limit = info.get::<u64>("used_memory").unwrap() * 100 / percent;
    redis::cmd("CONFIG").arg(("SET", "maxmemory", limit)).exec_async(&mut redis).await.unwrap();
}

#[tokio::test]
async fn the_owners_are_told_and_health_fails_while_messages_are_still_taken() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let owner = format!("discord:{}", chat.user_id("jay"));
    let stack =
        with_page(json!({ "channels": chat.channels(json!({})), "owners": [owner], "language": "ko" })).start().await;
    chat.connected().await;
    stack.say("ada", "work").await;
    stack.cli(&["health"]).await.ok();

    fill(&stack, 80).await;
    chat.wait_post(|post| post.text.contains("찼습니다") && post.text.contains("guildhall storage prune")).await;
    let health = stack.cli(&["health"]).await;
    assert!(health.code == 1 && health.stdout.contains("% full"), "{health:?}");
    eventually("all that can to leave Redis", async || keys(&stack, "journal:*").await.is_empty()).await;
    assert_eq!(stack.say_as("mina", "ada", "hi").await.text, "ok");
}

#[tokio::test]
async fn past_its_limit_redis_lets_accepted_work_finish_and_the_services_start_back_up_and_prune() {
    let stack = with_page(json!({ "tools": { "profile": "coding" } })).split().start().await;
    let gate = Gate::new();
    let write = Reply::call("write", json!({ "path": "done.txt", "content": "yes" }));
    stack.model.script([write.held(&gate), Reply::text("written")]);
    let (answer, ()) = tokio::join!(stack.say("ada", "write it"), async {
        stack.model.wait_requests(1).await;
        fill(&stack, 150).await;
        gate.open();
    });
    assert!(answer.text.starts_with("written") && stack.read("workspaces/ada/done.txt") == "yes");
    assert_eq!(stack.model.requests().len(), 2);

    ROLES.into_iter().for_each(|role| stack.kill(role));
    stack.spawn("up").await;
    stack.cli(&["backup", "full.tar"]).await.ok();
    stack.cli(&["storage", "prune"]).await.ok();
    let refused = stack.say_as("mina", "ada", "hi").await;
    assert!(refused.status == 429 && refused.body.to_string().contains("storage prune"), "{refused:?}");

    let soon = format!("{:.0}", jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3));
    stack.cli(&["cron", "add", "tick", "--at", &soon, "--message", "tick"]).await.ok();
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    assert_eq!(stack.model.requests().len(), 2);
    fill(&stack, 10).await;
    stack.model.wait_requests(3).await;
}

#[tokio::test]
async fn an_object_store_that_takes_nothing_fails_health_and_loses_nothing() {
    let stack = with_page(json!({})).file("data/objects", "a file where the folder belongs").start().await;
    stack.say("ada", "work").await;
    stack.cli(&["sessions", "reset", OPERATORS_SESSION]).await.ok();
    eventually("health to fail", async || stack.cli(&["health"]).await.stdout.contains("GUILDHALL_OBJECTS_URL")).await;
    let before = export(&stack, OPERATORS_SESSION).await;

    std::fs::remove_file(stack.path("data/objects")).unwrap();
    stack.cli(&["storage", "prune"]).await.ok();
    stack.cli(&["health"]).await.ok();
    assert!(before[0].to_string().contains("PAGEWORD") && export(&stack, OPERATORS_SESSION).await == before);
}
