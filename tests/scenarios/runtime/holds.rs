//! A turn's first call is held ahead of time, at a guess. Whatever the guess, the books come out the same.

use guildhall_tests::{Gate, Reply, Stack, eventually, json};
use redis::AsyncCommands;

use super::{defaults, post, result_of};

/// What the fake's usual reply costs, in millionths of a dollar.
const ONE_REPLY: i64 = 14;

/// What the agent has spent, and what is held besides, in millionths of a dollar.
async fn books(stack: &Stack) -> (i64, i64) {
    let (mut redis, mut books) = (stack.redis.connection().await, (0, 0));
    for day in redis.keys::<_, Vec<String>>("spend:*:agent:ada").await.unwrap() {
        let (taken, held): (i64, i64) = redis.hmget(day, &["usd", "usd:held"]).await.unwrap();
        books = (books.0 + taken - held, books.1 + held);
    }
    books
}

async fn settled(stack: &Stack) -> i64 {
    eventually("every hold to end", async || Some(books(stack).await).filter(|(_, held)| *held == 0)).await.0
}

#[tokio::test]
async fn the_budget_is_held_while_the_prompt_is_fetched_and_settled_after() {
    let stack = Stack::with(json!({})).split().start().await;
    stack.say_as("mina", "ada", "hi").await;
    stack.kill("memory");
    let id = post(&stack, "hi").await;
    eventually("the hold", async || books(&stack).await.1 > 0).await;
    stack.spawn("memory").await;
    assert_eq!(result_of(&stack, &id).await.text, "ok");
    assert_eq!(books(&stack).await, (2 * ONE_REPLY, 0));
}

#[tokio::test]
async fn a_prompt_that_has_outgrown_the_guess_is_held_in_full() {
    let (stack, gate) = (Stack::with(json!({})).start().await, Gate::new());
    stack.say_as("mina", "ada", "hi").await;
    stack.write("workspaces/ada/SOUL.md", "친절 ".repeat(6_000));
    stack.model.script([Reply::text("ok").held(&gate)]);
    let id = post(&stack, "hi").await;
    let request = stack.model.wait_requests(2).await.remove(1);
    assert!(request.system.len() > 40_000 && books(&stack).await.1 > request.system.len() as i64);
    gate.open();
    result_of(&stack, &id).await;
    assert_eq!(settled(&stack).await, 2 * ONE_REPLY);
}

#[tokio::test]
async fn a_call_that_breaks_off_is_charged_its_own_bound_and_not_the_guess() {
    let stack = Stack::with(json!({})).start().await;
    let mut spent = vec![0];
    // The first turn of a runtime has no guess, and the second has.
    for user in ["kim", "lee"] {
        stack.model.script([Reply::text("half of it").broken(), Reply::text("ok")]);
        assert_eq!(stack.say_as(user, "ada", "hi").await.text, "ok");
        spent.push(settled(&stack).await);
    }
    assert!(spent[1] > 100 * ONE_REPLY);
    assert_eq!(spent[2], 2 * spent[1]);
}

#[tokio::test]
async fn a_guess_that_does_not_fit_refuses_and_shortens_nothing() {
    let stack = Stack::with(defaults(json!({ "budget": { "tokensPerSenderPerDay": 8_000 } })))
        .file("workspaces/ada/MEMORY.md", "private ".repeat(2_000))
        .start()
        .await;
    stack.say("ada", "hi").await;
    assert_eq!(stack.say_as("jay", "ada", "hi").await.text, "ok");
    assert_eq!(stack.model.last_request().max_tokens, Some(4_096));
    assert!(!stack.logs().contains("has reached"));
}
