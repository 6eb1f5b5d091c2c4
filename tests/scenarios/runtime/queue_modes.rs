use guildhall_proto::common::TurnStatus;
use guildhall_tests::{Gate, Reply, Stack, json};

use super::{note, post, result_of};

/// Jay's message "first" is with the model, which holds `reply` back until the gate opens.
async fn busy(mode: &str, reply: Reply) -> (Stack, Gate, String) {
    let stack = Stack::with(json!({ "owners": ["api:jay"], "messages": { "queue": { "mode": mode } } })).start().await;
    let gate = Gate::new();
    stack.model.script([reply.held(&gate)]);
    stack.model.respond(|request| Reply::text(format!("re: {}", request.last_user_text())));
    let first = post(&stack, "first").await;
    stack.model.wait_requests(1).await;
    (stack, gate, first)
}

#[tokio::test]
async fn followup_gives_each_waiting_message_a_turn_after_the_running_ones_tool_call() {
    let (stack, gate, _) = busy("followup", note("noted")).await;
    let (second, third) = (post(&stack, "second").await, post(&stack, "third").await);
    gate.open();
    assert_eq!(result_of(&stack, &second).await.text, "re: second");
    assert_eq!(result_of(&stack, &third).await.text, "re: third");
    let roles: Vec<String> = stack.model.last_request().messages.into_iter().map(|message| message.role).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user", "assistant", "user"]);
}

#[tokio::test]
async fn collect_answers_the_waiting_messages_in_one_turn_as_far_as_a_command() {
    let (stack, gate, _) = busy("collect", Reply::text("one")).await;
    let (second, third) = (post(&stack, "second").await, post(&stack, "third").await);
    post(&stack, "/new").await;
    let fourth = post(&stack, "fourth").await;
    gate.open();
    assert_eq!(result_of(&stack, &second).await.text, "re: second\n\nthird");
    assert_eq!(result_of(&stack, &third).await.text, "re: second\n\nthird");
    assert_eq!(result_of(&stack, &fourth).await.text, "re: fourth");
    assert_eq!(stack.model.requests().len(), 3);
}

#[tokio::test]
async fn steer_joins_the_running_turn_and_skips_the_calls_not_yet_begun() {
    let (stack, gate, first) = busy("steer", note("too hasty")).await;
    let second = post(&stack, "no, wait").await;
    gate.open();
    assert_eq!(result_of(&stack, &first).await.text, "re: no, wait");
    assert_eq!(result_of(&stack, &second).await.text, "re: no, wait");
    assert!(stack.model.last_request().contains("Not run: a new message arrived"));
    assert!(!stack.path("workspaces/ada/MEMORY.md").exists());
    assert_eq!(stack.model.requests().len(), 2);
}

#[tokio::test]
async fn interrupt_abandons_the_running_turn_and_keeps_its_words() {
    let (stack, _gate, first) = busy("interrupt", Reply::text("never sent")).await;
    let second = post(&stack, "second").await;
    assert_eq!(result_of(&stack, &second).await.text, "re: second");
    let interrupted = result_of(&stack, &first).await;
    assert_eq!(
        (interrupted.status(), interrupted.text.as_str()),
        (TurnStatus::Refused, "Interrupted by a newer message.")
    );
    assert_eq!(stack.model.last_request().texts()[0], "first");
}

#[tokio::test]
async fn stop_ends_the_running_turn_and_those_that_wait_but_not_later_ones() {
    let (stack, _gate, first) = busy("followup", Reply::text("never sent")).await;
    let (second, stop, later) =
        (post(&stack, "second").await, post(&stack, "/stop").await, post(&stack, "later").await);
    for stopped in [first, second] {
        assert_eq!(result_of(&stack, &stopped).await.text, "Stopped by /stop.");
    }
    assert_eq!(result_of(&stack, &stop).await.text, "Stopped:\n- a reply by ada (2 of them)");
    assert_eq!(result_of(&stack, &later).await.text, "re: later");
    assert_eq!(stack.model.requests().len(), 2);
    assert_eq!(stack.say_as("jay", "ada", "/stop").await.text, "Nothing was running.");
}
