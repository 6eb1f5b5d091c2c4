//! Work that is slow, or that floods in, leaves room for the rest.

use futures::future::join_all;
use guildhall_tests::{Gate, Reply, Stack, eventually, json};

async fn queued(stack: &Stack, count: usize) {
    let listed = async || stack.cli(&["explain", "--recent", "--all", "--json"]).await.json()["messages"].take();
    eventually("the messages to be stored", async || listed().await.as_array().unwrap().len() == count).await;
}

/// Messages that say "slow" wait for the gate.
fn hold_slow_messages(stack: &Stack) -> Gate {
    let gate = Gate::new();
    let opener = gate.clone();
    stack.model.respond(move |request| match request.last_user_text().contains("slow") {
        true => Reply::text("late").held(&gate),
        false => Reply::text("prompt"),
    });
    opener
}

#[tokio::test]
async fn a_stalled_agent_with_more_conversations_than_the_cap_leaves_a_turn_for_another() {
    let agents =
        json!({ "defaults": { "maxConcurrent": 4 }, "list": [{ "id": "ada", "default": true }, { "id": "bo" }] });
    let stack = Stack::with(json!({ "agents": agents })).start().await;
    let gate = hold_slow_messages(&stack);
    let people = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let crowd = join_all(people.map(|person| stack.say_as(person, "ada", "slow")));
    let (answers, ()) = tokio::join!(crowd, async {
        queued(&stack, people.len()).await;
        stack.model.wait_requests(3).await;
        assert_eq!(stack.say_as("jay", "bo", "hi").await.text, "prompt");
        assert_eq!(stack.model.requests().len(), 4);
        gate.open();
    });
    assert!(answers.iter().all(|answer| answer.text == "late"), "{answers:?}");
}

#[tokio::test]
async fn a_person_who_writes_after_a_flood_is_answered_before_it_is() {
    const FLOOD: usize = 12;
    let config =
        json!({ "agents": { "defaults": { "maxConcurrent": 1 } }, "messages": { "queue": { "mode": "followup" } } });
    let stack = Stack::with(config).start().await;
    let gate = hold_slow_messages(&stack);
    let flood = join_all((0..FLOOD).map(|_| stack.say_as("flooder", "ada", "slow")));
    let latecomer = async {
        queued(&stack, FLOOD).await;
        tokio::join!(stack.say_as("jay", "ada", "hi"), async {
            queued(&stack, FLOOD + 1).await;
            gate.open();
        })
    };
    let (answers, _) = tokio::join!(flood, latecomer);
    assert!(answers.iter().all(|answer| answer.text == "late"), "{answers:?}");
    assert_eq!(stack.model.requests().iter().position(|request| !request.last_user_text().contains("slow")), Some(1));
}
