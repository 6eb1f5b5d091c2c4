//! A call is held ahead of time, at a guess. Whatever the guess, the books come out the same.

use guildhall_tests::{Gate, Reply, Stack, eventually, json, key};
use redis::AsyncCommands;

use super::{defaults, post, result_of};

/// What the fake's usual reply costs, in millionths of a dollar.
const ONE_REPLY: i64 = 14;

/// What the agent has spent, and what is held besides, in millionths of a dollar.
async fn books(stack: &Stack) -> (i64, i64) {
    let (mut redis, mut books) = (stack.redis.connection().await, (0, 0));
    for day in redis.keys::<_, Vec<String>>(key("spend:*:agent:ada")).await.unwrap() {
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
async fn a_later_call_is_held_with_its_tools_results_and_one_that_is_never_made_is_given_back() {
    let builder = Stack::with(defaults(json!({ "budget": { "stepsPerTurn": 2 } })));
    let stack = builder.file("workspaces/ada/long.md", "긴 글\n".repeat(1_900)).start().await;
    let (gate, read) = (Gate::new(), || Reply::call("read", json!({ "path": "long.md" })));
    stack.model.script([read(), read().held(&gate)]);
    let (answer, held) = tokio::join!(stack.say("ada", "work"), async {
        stack.model.wait_requests(2).await;
        let (_, held) = books(&stack).await;
        gate.open();
        held
    });
    // The fake's prices are a millionth of a dollar for a token of input, and two for each of the answer's 8,192.
    assert!(held > 1_900 * "긴 글\n".len() as i64 + 2 * 8_192, "{held}");
    assert!(answer.text.contains("2 steps"), "{answer:?}");
    assert_eq!(books(&stack).await, (2 * ONE_REPLY, 0));
}

#[tokio::test]
async fn a_call_that_breaks_off_is_charged_what_was_sent_and_received_whatever_was_held() {
    let stack = Stack::with(json!({})).start().await;
    // The first turn of a runtime has no guess, and the second has.
    let without_guess = (held_during(&stack, "kim", Reply::text("half of it").broken()).await, settled(&stack).await);
    let with_guess = (held_during(&stack, "lee", Reply::text("half of it").broken()).await, settled(&stack).await);
    assert!(with_guess.0 > without_guess.0);
    assert_eq!(with_guess.1, 2 * without_guess.1);
    assert!((ONE_REPLY + 100..without_guess.0 / 10).contains(&without_guess.1), "{without_guess:?}");
    assert_eq!(reported(&stack).await, (with_guess.1, with_guess.1 - 2 * ONE_REPLY));
}

/// What the usage report shows, and how much of that it calls a guess.
async fn reported(stack: &Stack) -> (i64, i64) {
    let usage = &stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"];
    ["usd", "guessedUsd"].map(|field| (usage[field].as_f64().unwrap_or_default() * 1e6).round() as i64).into()
}

#[tokio::test]
async fn a_call_whose_runtime_dies_or_whose_turn_is_stopped_shows_in_usage_as_in_the_budget() {
    let stack = Stack::with(json!({})).split().start().await;
    stack.model.script([Reply::text("never sent").held(&Gate::new()), Reply::text("half of it").stalled(&Gate::new())]);
    let id = post(&stack, "hi").await;
    stack.model.wait_requests(1).await;
    let (_, held) = books(&stack).await;
    stack.kill("runtime");
    stack.spawn("runtime").await;
    stack.model.wait_requests(2).await;
    post(&stack, "/stop").await;
    result_of(&stack, &id).await;

    let spent = settled(&stack).await;
    assert!((200..held / 5).contains(&spent), "{spent} of {held}");
    assert_eq!(reported(&stack).await, (spent, spent));
    assert_eq!(stack.redis.connection().await.keys::<_, Vec<String>>(key("holds*")).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_hold_that_no_takeover_finds_is_settled_once_its_time_is_up() {
    use guildhall_proto::runtime::CompleteRequest;
    let stack = Stack::with(json!({})).split().start().await;
    stack.model.script([Reply::text("never sent").held(&Gate::new())]);
    let question = CompleteRequest { agent_id: "ada".to_owned(), prompt: "Why?".repeat(300), ..Default::default() };
    let mut runtime = super::runtime(&stack);
    let (answer, ()) = tokio::join!(runtime.complete(question), async {
        stack.model.wait_requests(1).await;
        stack.kill("runtime");
    });
    assert!(answer.is_err() && books(&stack).await.1 > 0);

    let mut redis = stack.redis.connection().await;
    let open: Vec<String> = redis.zrange(key("holds"), 0, -1).await.unwrap();
    redis.zadd::<_, _, _, ()>(key("holds"), &open[0], 1).await.unwrap();
    stack.spawn("runtime").await;
    let spent = settled(&stack).await;
    assert!(spent > 0 && reported(&stack).await == (spent, spent));
}

#[tokio::test]
async fn near_a_limit_only_the_real_bound_is_held() {
    let stack = Stack::with(defaults(json!({ "budget": { "usdPerTurn": 0.03 } }))).start().await;
    let first = held_during(&stack, "kim", Reply::text("ok")).await;
    assert_eq!(held_during(&stack, "lee", Reply::text("ok")).await, first);
    assert_eq!(stack.model.last_request().max_tokens, Some(8_192));
    assert!(!stack.logs().contains("has reached"));
}
