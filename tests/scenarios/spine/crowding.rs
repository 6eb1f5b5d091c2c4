//! Work that is slow, or that floods in, leaves room for the rest.

use std::time::Duration;

use futures::future::join_all;
use guildhall_tests::{Gate, Reply, Stack, Value, eventually, json};

/// Long enough for a dead runtime's leases to lapse, and for another to look at them.
const UNTIL_LAPSED: Duration = Duration::from_secs(8);

async fn queued(stack: &Stack, count: usize) {
    let listed = async || stack.cli(&["explain", "--recent", "--all", "--json"]).await.json()["messages"].take();
    eventually("the messages to be stored", async || listed().await.as_array().unwrap().len() == count).await;
}

fn two_agents_in_four_slots() -> Value {
    let list = json!([{ "id": "ada", "default": true }, { "id": "bo" }]);
    json!({ "agents": { "defaults": { "maxConcurrent": 4 }, "list": list } })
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
    let stack = Stack::with(two_agents_in_four_slots()).start().await;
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
async fn the_turns_of_a_dead_runtime_do_not_take_the_slot_that_is_kept_back() {
    let stack = Stack::with(two_agents_in_four_slots()).split().start().await;
    stack.replica("runtime", &[]).await;
    let gate = hold_slow_messages(&stack);
    let crowd = join_all(["a", "b", "c", "d", "e", "f"].map(|person| stack.say_as(person, "ada", "slow")));
    let (answers, ()) = tokio::join!(crowd, async {
        stack.model.wait_requests(6).await;
        stack.kill("runtime");
        tokio::time::sleep(UNTIL_LAPSED).await;
        assert_eq!(stack.model.requests().len(), 6);
        assert_eq!(stack.say_as("jay", "bo", "hi").await.text, "prompt");
        gate.open();
    });
    assert!(answers.iter().all(|answer| answer.text == "late"), "{answers:?}");
}

#[tokio::test]
async fn the_turn_of_a_dead_runtime_is_taken_over_before_a_backlog() {
    let stack = Stack::with(json!({ "agents": { "defaults": { "maxConcurrent": 1 } } })).split().start().await;
    let gate = hold_slow_messages(&stack);
    let (cut_off, ()) = tokio::join!(stack.say_as("jay", "ada", "slow, and cut off"), async {
        stack.model.wait_requests(1).await;
        stack.replica("runtime", &[]).await;
        let backlog = join_all(["a", "b", "c", "d"].map(|person| stack.say_as(person, "ada", "slow")));
        tokio::join!(backlog, async {
            queued(&stack, 5).await;
            stack.model.wait_requests(2).await;
            stack.kill("runtime");
            tokio::time::sleep(UNTIL_LAPSED).await;
            gate.open();
        });
    });
    assert_eq!(cut_off.text, "late");
    // A worker that is renewing its leases just then may start one new turn first.
    let again = stack.model.requests().iter().rposition(|request| request.last_user_text().contains("cut off"));
    assert!(matches!(again, Some(2 | 3)), "{again:?}");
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
