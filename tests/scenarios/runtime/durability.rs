use guildhall_tests::{Gate, Reply, Stack, eventually, json, key};

use super::{defaults, note, post, result_of};

#[tokio::test]
async fn of_three_runtimes_the_one_killed_mid_turn_is_replaced_and_its_tool_call_is_not_repeated() {
    let stack = Stack::with(json!({ "owners": ["api:jay"] })).split().start().await;
    stack.model.script([note("only once"), Reply::text("never sent").held(&Gate::new()), Reply::text("saved")]);
    let (answer, ()) = tokio::join!(stack.say_as("jay", "ada", "save it"), async {
        stack.model.wait_requests(2).await;
        tokio::join!(stack.replica("runtime", &[]), stack.replica("runtime", &[]));
        stack.kill("runtime");
    });
    assert_eq!(answer.text, "saved");
    assert_eq!(stack.read("workspaces/ada/MEMORY.md").matches("only once").count(), 1);
    let requests = stack.model.requests();
    assert_eq!((requests.len(), requests[2].texts()), (3, requests[1].texts()));

    stack.say_as("jay", "ada", "next").await;
    assert_eq!(stack.model.last_request().texts().iter().filter(|text| **text == "saved").count(), 1);
}

#[tokio::test]
async fn a_slow_turn_and_the_message_behind_it_both_finish_in_order_after_a_restart() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("never sent").held(&Gate::new())]);
    stack.model.respond(|request| Reply::text(format!("re: {}", request.last_user_text())));
    let first = post(&stack, "first").await;
    stack.model.wait_requests(1).await;
    let second = post(&stack, "second").await;

    stack.kill("up");
    stack.redis.kill().await;
    stack.redis.revive().await;
    stack.spawn("up").await;
    assert_eq!(result_of(&stack, &first).await.text, "re: first");
    assert_eq!(result_of(&stack, &second).await.text, "re: second");
    assert_eq!(stack.model.last_request().texts(), ["first", "re: first", "second"]);
}

#[tokio::test]
async fn a_frozen_runtime_that_wakes_after_a_takeover_can_neither_act_nor_answer() {
    use rustix::process::Signal;
    let (stack, gate) = (Stack::with(json!({ "owners": ["api:jay"] })).split().start().await, Gate::new());
    stack.model.script([note("from the frozen one").held(&gate), Reply::text("from the new one")]);
    let id = post(&stack, "hi").await;
    stack.model.wait_requests(1).await;
    let frozen = stack.process("runtime");
    frozen.signal(Signal::STOP);
    gate.open();
    stack.replica("runtime", &[]).await;
    assert_eq!(result_of(&stack, &id).await.text, "from the new one");

    frozen.signal(Signal::CONT);
    assert_eq!(frozen.stop().await, Some(0));
    assert!(!stack.path("workspaces/ada/MEMORY.md").exists());
    assert_eq!((result_of(&stack, &id).await.text.as_str(), stack.model.requests().len()), ("from the new one", 2));
}

#[tokio::test]
async fn a_turn_waits_out_a_restart_of_the_tool_service() {
    let (stack, gate) = (Stack::with(json!({ "owners": ["api:jay"] })).split().start().await, Gate::new());
    stack.model.script([note("kept").held(&gate), Reply::text("saved")]);
    let id = post(&stack, "save it").await;
    stack.model.wait_requests(1).await;
    stack.kill("tools");
    gate.open();
    stack.spawn("tools").await;
    assert_eq!(result_of(&stack, &id).await.text, "saved");
    assert_eq!(stack.read("workspaces/ada/MEMORY.md").matches("kept").count(), 1);
}

#[tokio::test]
async fn a_pool_takes_only_its_own_agents_turns() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }, { "id": "bo" }] } })).split().start().await;
    stack.kill("runtime");
    stack.replica("runtime", &["--agents", "bo"]).await;
    let for_ada = post(&stack, "for ada").await;
    assert_eq!(stack.say_as("jay", "bo", "for bo").await.text, "ok");
    assert_eq!(stack.model.requests().len(), 1);

    stack.spawn("runtime").await;
    assert_eq!(result_of(&stack, &for_ada).await.text, "ok");
    let refused = stack.cli(&["serve", "runtime", "--agents", "bob", "--listen", &stack.spare_address()]).await;
    assert!(refused.code == 2 && refused.stderr.contains("Choose from: ada, bo"), "{refused:?}");
}

#[tokio::test]
async fn a_runtime_runs_no_more_turns_at_once_than_its_cap() {
    let (stack, gate) = (Stack::with(defaults(json!({ "maxConcurrent": 2 }))).start().await, Gate::new());
    stack.model.script([Reply::text("ok").held(&gate), Reply::text("ok").held(&gate)]);
    let asking = futures::future::join_all(["a", "b", "c", "d"].map(|user| stack.say_as(user, "ada", "hi")));
    let (answers, ()) = tokio::join!(asking, async {
        stack.model.wait_requests(2).await;
        let mut redis = stack.redis.connection().await;
        let mut waiting =
            async || redis::Cmd::xlen(key("ready:sessions:ada")).query_async::<u32>(&mut redis).await.unwrap();
        eventually("all four to be queued", async || waiting().await == 4).await;
        assert_eq!(stack.model.requests().len(), 2);
        gate.open();
    });
    assert!(answers.iter().all(|answer| answer.text == "ok"));
}
