use std::time::Duration;

use guildhall_tests::{Answer, ModelRequest, Reply, Stack, Value, json};

use super::defaults;

fn budget(limits: Value) -> Value {
    defaults(json!({ "budget": limits }))
}

/// As costly as a provider can honestly make it: a token for each byte of text, and the longest answer allowed.
fn costliest(request: &ModelRequest) -> Reply {
    let bytes = request.system.len() + request.texts().concat().len();
    Reply::text("ok").usage(bytes as u64, request.max_tokens.unwrap()).after(Duration::from_millis(100))
}

async fn spent(stack: &Stack) -> Value {
    stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"].clone()
}

async fn fifty_at_once(stack: &Stack) -> Vec<Answer> {
    let users: Vec<String> = (0..50).map(|number| format!("user{number}")).collect();
    futures::future::join_all(users.iter().map(|user| stack.say_as(user, "ada", "hi"))).await
}

#[track_caller]
fn assert_refused(answer: &Answer, words: &str) {
    assert!(answer.status != 200 && answer.text.contains("budget") && answer.text.contains(words), "{answer:?}");
}

#[tokio::test]
async fn fifty_turns_at_once_on_two_runtimes_cannot_overshoot_the_day() {
    let stack = Stack::with(budget(json!({ "usdPerDay": 0.1 }))).split().start().await;
    stack.replica("runtime", &[]).await;
    stack.model.respond(costliest);
    let (answered, refused): (Vec<_>, Vec<_>) =
        fifty_at_once(&stack).await.into_iter().partition(|it| it.status == 200);

    let usd = spent(&stack).await["usd"].as_f64().unwrap();
    assert!((0.09..=0.1).contains(&usd), "{usd}");
    assert_eq!(stack.model.requests().len(), answered.len());
    assert!(refused.len() > 30);
    refused.iter().for_each(|answer| assert_refused(answer, "$0.10 a day"));
    assert_eq!(stack.logs().matches("Agent ada has reached its budget of $0.10").count(), 1);
}

#[tokio::test]
async fn turns_whose_bounds_exceed_the_day_wait_for_each_other_when_their_real_cost_fits() {
    let stack = Stack::with(budget(json!({ "usdPerDay": 0.1 }))).start().await;
    stack.model.respond(|_| Reply::text("ok").after(Duration::from_millis(100)));
    assert!(fifty_at_once(&stack).await.iter().all(|answer| answer.text == "ok"));
    assert_eq!(spent(&stack).await["usd"], 0.0007);
}

#[tokio::test]
async fn a_turn_stops_at_its_own_budget_and_the_next_turn_has_a_new_one() {
    let stack = Stack::with(budget(json!({ "usdPerTurn": 0.016 }))).start().await;
    stack.model.respond(|request| {
        let search = json!({ "query": format!("step {}", request.messages.len()) });
        Reply::call("memory_search", search).usage(1_000, request.max_tokens.unwrap())
    });
    assert_refused(&stack.say("ada", "work").await, "this turn's budget of $0.0160");
    assert!(spent(&stack).await["usd"].as_f64().unwrap() <= 0.016);
    assert!(stack.model.last_request().max_tokens < Some(8_192), "the last answer was allowed only what was left");
    stack.model.script([Reply::text("fresh")]);
    assert_eq!(stack.say("ada", "hi").await.text, "fresh");
}

#[tokio::test]
async fn one_senders_limit_binds_neither_other_senders_nor_the_owner() {
    let stack = Stack::with(budget(json!({ "tokensPerSenderPerDay": 8_000 }))).start().await;
    stack.model.respond(|_| Reply::text("ok").usage(2_000, 4_000));
    assert_eq!(stack.say_as("jay", "ada", "hi").await.text, "ok");
    assert_refused(&stack.say_as("jay", "ada", "hi").await, "your budget of 8000 tokens");
    assert_eq!(stack.say_as("mina", "ada", "hi").await.text, "ok");
    for _ in 0..2 {
        assert_eq!(stack.say("ada", "hi").await.text, "ok");
    }
    assert!(stack.logs().contains("`api:jay`, talking to ada, has reached"));
}

#[tokio::test]
async fn the_teams_budget_is_shared_by_its_agents_and_outlasts_a_restart() {
    let agents = json!({ "teamBudget": { "usdPerDay": 0.012 }, "list": [{ "id": "ada" }, { "id": "bo" }] });
    let stack = Stack::with(json!({ "agents": agents })).start().await;
    stack.model.respond(|_| Reply::text("ok").usage(2_000, 4_000));
    assert_eq!(stack.say("ada", "hi").await.text, "ok");
    stack.kill("up");
    stack.spawn("up").await;
    assert_refused(&stack.say("bo", "hi").await, "the team's");
}

#[tokio::test]
async fn calls_that_a_provider_turns_away_cost_nothing() {
    let stack = Stack::with(budget(json!({ "usdPerDay": 0.025 }))).start().await;
    stack.model.script([Reply::error(500), Reply::error(500), Reply::text("third time")]);
    assert_eq!(stack.say("ada", "hi").await.text, "third time");
    assert_eq!(stack.model.last_request().max_tokens, Some(8_192));
    assert_eq!(spent(&stack).await["usd"], 0.000014);
}

#[tokio::test]
async fn a_turn_stops_at_its_step_limit() {
    let stack = Stack::with(budget(json!({ "stepsPerTurn": 3 }))).start().await;
    stack.model.respond(|request| Reply::call("memory_search", json!({ "query": request.messages.len().to_string() })));
    assert_refused(&stack.say("ada", "work").await, "3 steps");
    assert_eq!(stack.model.requests().len(), 3);
    assert!(stack.logs().contains("ended at a limit"));
}

#[tokio::test]
async fn a_repeating_tool_loop_is_stopped_long_before_the_step_limit() {
    let stack = Stack::with(json!({})).start().await;
    stack
        .model
        .respond(|request| Reply::call("read", json!({ "path": format!("{}.md", request.tool_results().len() % 2) })));
    let answer = stack.say("ada", "work").await;
    assert!(answer.text.contains("in a loop"), "{answer:?}");
    assert_eq!(stack.model.requests().len(), 9);
}
