use guildhall_tests::{Reply, Stack, Value, eventually, json};

fn beating(budget: Value) -> Value {
    json!({ "agents": { "list": [{ "id": "ada", "heartbeat": { "every": "1s" }, "budget": budget }] } })
}

/// Waits until this many more of the agent's turns have been refused.
async fn refusals(stack: &Stack, more: usize) {
    let so_far = || stack.logs().matches("a turn ended with no answer").count();
    let wanted = so_far() + more;
    eventually("further beats", async || so_far() >= wanted).await;
}

#[tokio::test]
async fn an_idle_heartbeat_is_paused_with_one_alert_until_somebody_writes() {
    let builder = Stack::with(beating(json!({ "idleRuns": 3 }))).file("workspaces/ada/HEARTBEAT.md", "Check the list.");
    builder.model.respond(|_| Reply::text("HEARTBEAT_OK"));
    let stack = builder.start().await;
    refusals(&stack, 2).await;
    assert_eq!(stack.model.requests().len(), 3);
    assert_eq!(stack.logs().lines().filter(|line| line.contains("WARN") && line.contains("is paused")).count(), 1);

    stack.say("ada", "there is news").await;
    stack.model.wait_requests(5).await;
}

#[tokio::test]
async fn a_busy_heartbeat_stops_calling_the_model_at_the_days_budget() {
    let builder = Stack::with(beating(json!({ "usdPerDay": 0.021 }))).file("workspaces/ada/HEARTBEAT.md", "Report.");
    builder.model.respond(|_| Reply::text("Still going.").usage(2_000, 4_000));
    let stack = builder.start().await;
    refusals(&stack, 2).await;
    assert_eq!(stack.model.requests().len(), 2);
    assert_eq!(stack.logs().matches("Agent ada has reached its budget").count(), 1);
}

#[tokio::test]
async fn a_sub_agent_spends_its_parents_budget() {
    let ada = json!({
        "id": "ada",
        "budget": { "usdPerTurn": 0.011 },
        "subagents": { "allowAgents": ["bo"] },
        "tools": { "allow": ["sessions_spawn"], "tiers": { "sessions_spawn": "green" } },
    });
    let stack = Stack::with(json!({ "agents": { "list": [ada, { "id": "bo", "budget": { "usdPerTurn": 5 } }] } }))
        .start()
        .await;
    stack.model.script([Reply::call("sessions_spawn", json!({ "agentId": "bo", "task": "dig" })).usage(2_000, 4_000)]);
    stack.say("ada", "delegate").await;
    let refused = |line: &str| line.contains("turn=\"task:") && line.contains("this turn's budget of $0.0110");
    eventually("bo to be refused", async || stack.logs().lines().any(refused)).await;
    assert_eq!(stack.model.requests().len(), 1);
}
