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

/// What is held while the model writes this, its first reply of a turn.
async fn held_during(stack: &Stack, user: &str, reply: Reply) -> i64 {
    let (gate, asked) = (Gate::new(), stack.model.requests().len());
    stack.model.script([reply.held(&gate)]);
    let (answer, held) = tokio::join!(stack.say_as(user, "ada", "hi"), async {
        stack.model.wait_requests(asked + 1).await;
        let (_, held) = books(stack).await;
        gate.open();
        held
    });
    assert_eq!(answer.text, "ok");
    held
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
    let stack = Stack::with(json!({})).start().await;
    stack.say_as("mina", "ada", "hi").await;
    stack.write("workspaces/ada/SOUL.md", "친절 ".repeat(6_000));
    assert!(held_during(&stack, "jay", Reply::text("ok")).await > 42_000);
    assert_eq!(settled(&stack).await, 2 * ONE_REPLY);
}

#[tokio::test]
async fn a_call_that_breaks_off_is_charged_its_own_bound_and_not_the_guess() {
    let stack = Stack::with(json!({})).start().await;
    // The first turn of a runtime has no guess, and the second has.
    let without_guess = (held_during(&stack, "kim", Reply::text("half of it").broken()).await, settled(&stack).await);
    let with_guess = (held_during(&stack, "lee", Reply::text("half of it").broken()).await, settled(&stack).await);
    assert!(with_guess.0 > without_guess.0);
    assert_eq!([without_guess.1, with_guess.1], [1, 2].map(|turns| turns * (without_guess.0 + ONE_REPLY)));
}

#[tokio::test]
async fn near_a_limit_only_the_real_bound_is_held() {
    let stack = Stack::with(defaults(json!({ "budget": { "usdPerTurn": 0.03 } }))).start().await;
    let first = held_during(&stack, "kim", Reply::text("ok")).await;
    assert_eq!(held_during(&stack, "lee", Reply::text("ok")).await, first);
    assert_eq!(stack.model.last_request().max_tokens, Some(4_096));
    assert!(!stack.logs().contains("has reached"));
}
