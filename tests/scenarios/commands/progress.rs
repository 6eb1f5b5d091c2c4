//! What a terminal shows while a command works.

use std::time::Duration;

use guildhall_tests::{Gate, Reply, Stack, Terminal, json};

#[tokio::test]
async fn long_work_is_counted_in_a_terminal_and_leaves_nothing_there_or_in_a_pipe() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|_| Reply::text("As before."));
    for text in ["One", "Two"] {
        stack.say("ada", text).await;
    }
    let (replay, gates) = (["sessions", "replay", "--agent", "ada"], [Gate::new(), Gate::new()]);
    stack.model.script(gates.iter().map(|gate| Reply::text("Anew.").held(gate)));
    let terminal = Terminal::start(stack.command(&replay));
    assert!(terminal.wait_for("0 of 2").await.contains("Replaying the turns"));
    gates[0].open();
    // The first turn's report is printed above the line, and not through it.
    let screen = terminal.wait_for("1 of 2").await;
    assert!(screen.contains("Anew.") && screen.matches("Replaying").count() == 1, "{screen}");
    gates[1].open();
    assert_eq!(terminal.exit_code().await, Some(0));
    assert!(!terminal.screen().contains("Replaying"));

    // This is longer than a line waits before it is drawn.
    stack.model.respond(|_| Reply::text("Anew.").after(Duration::from_millis(500)));
    let piped = stack.cli(&replay).await.ok();
    assert!(
        piped.stdout.contains("Anew.") && !piped.stdout.contains("Replaying") && piped.stderr.is_empty(),
        "{piped:?}"
    );
}

#[tokio::test]
async fn a_slow_model_test_shows_a_spinner() {
    let (stack, gate) = (Stack::with(json!({})).start().await, Gate::new());
    stack.model.script([Reply::text("Late.").held(&gate)]);
    stack.model.respond(|_| Reply::text("Late."));
    let terminal = Terminal::start(stack.command(&["models", "test"]));
    terminal.wait_for("Testing fake/scripted (").await;
    gate.open();
    terminal.exit_code().await;
    assert!(terminal.screen().starts_with("failed: fake/scripted"), "{}", terminal.screen());
}
