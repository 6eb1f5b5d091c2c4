//! A turn that kills its runtime.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use guildhall_tests::{Gate, Reply, Stack, eventually, json};

use super::{post, result_of};

#[tokio::test]
async fn a_turn_that_kills_its_runtime_is_set_aside_and_the_turns_beside_it_are_answered() {
    let stack = Stack::with(json!({})).split().start().await;
    let asked = |text: &str| stack.model.requests().iter().filter(|it| it.last_user_text().ends_with(text)).count();
    // The bystanders are in the middle of a model call at each of the first three deaths.
    let is_slow = Arc::new(AtomicBool::new(true));
    let slow = is_slow.clone();
    stack.model.respond(move |request| match slow.load(Ordering::SeqCst) || request.contains("poison") {
        true => Reply::text("never sent").held(&Gate::new()),
        false => Reply::text("answered"),
    });
    let bystanders = futures::future::join_all(["a", "b", "c"].map(|user| stack.say_as(user, "ada", "bystander")));
    let (answers, poison) = tokio::join!(bystanders, async {
        let poison = post(&stack, "poison").await;
        for death in 1..=5 {
            eventually("another try", async || asked("poison") == death && asked("bystander") >= 3 * death.min(3))
                .await;
            stack.kill("runtime");
            is_slow.store(death < 3, Ordering::SeqCst);
            stack.spawn("runtime").await;
        }
        result_of(&stack, &poison).await
    });
    assert!(poison.text.contains("set this message aside"), "{poison:?}");
    assert_eq!(answers.iter().map(|answer| answer.text.as_str()).collect::<Vec<_>>(), ["answered"; 3]);
    assert_eq!((asked("poison"), asked("bystander")), (5, 12));
    assert_eq!(stack.say_as("jay", "ada", "next").await.text, "answered");
}
