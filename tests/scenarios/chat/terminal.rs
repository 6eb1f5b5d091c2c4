//! `guildhall chat` on a real pseudo-terminal.

use std::os::unix::fs::PermissionsExt;

use guildhall_tests::{Gate, Reply, Stack, Terminal, eventually};

use super::{asking_to_write, fire_reminder, offered_approval, setting_a_reminder, team};

const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";
const BACKSPACE: &str = "\x7f";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

async fn opened(stack: &Stack) -> Terminal {
    let terminal = Terminal::start(stack.command(&["chat"]));
    at_prompt(&terminal, "Talking to ada").await;
    terminal
}

/// Waits for an empty prompt under this text.
async fn at_prompt(terminal: &Terminal, text: &str) -> String {
    let is_ready = |screen: &str| screen.contains(text) && screen.trim_end().ends_with("\n>");
    terminal.wait_until(&format!("{text:?} and a prompt"), is_ready).await
}

#[tokio::test]
async fn lines_are_edited_and_kept_in_private_and_a_paste_is_one_message() {
    let stack = team().start().await;
    stack.model.script(["First.", "Second.", "Third."].map(Reply::text));
    let terminal = opened(&stack).await;
    terminal.type_keys(&format!("안녕히세요{LEFT}{LEFT}{BACKSPACE}하"));
    terminal.wait_for("> 안녕하세요").await;
    eventually("the cursor to be after three wide letters", async || terminal.column() == 8).await;
    terminal.type_keys("\r");
    at_prompt(&terminal, "First.").await;
    terminal.paste("line one\nline two\n");
    terminal.type_keys("\r");
    at_prompt(&terminal, "Second.").await;
    assert!(stack.model.last_request().last_user_text().contains("line one\nline two"));
    terminal.type_keys(CTRL_D);
    assert_eq!(terminal.exit_code().await, Some(0));
    assert_eq!(stack.path("data/chat-history").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let terminal = opened(&stack).await;
    assert!(terminal.screen().contains("Second."), "it opens on the conversation's end");
    terminal.type_keys("/attach home/guildhall.json5\r");
    at_prompt(&terminal, "goes with your next message").await;
    terminal.type_keys(&format!("안녕{CTRL_C}"));
    at_prompt(&terminal, "Press Ctrl-C again").await;
    terminal.type_keys("\x12안녕\r");
    at_prompt(&terminal, "Third.").await;
    let asked = stack.model.last_request();
    assert!(asked.last_user_text().ends_with("안녕하세요") && asked.last_user_text().contains("guildhall.json5"));
    terminal.type_keys(UP);
    terminal.wait_until("the last line again", |screen| screen.trim_end().ends_with("\n> 안녕하세요")).await;
    assert_eq!(stack.model.requests().len(), 3);
}

#[tokio::test]
async fn markdown_is_rendered_as_it_streams_and_a_models_escapes_stay_text() {
    let stack = team().start().await;
    let (rest, long) = (Gate::new(), "가나다라 ".repeat(20));
    let text = format!(
        "# Plan\n\n- **Book** the hall\n\n| Day | 일정 |\n|-|-|\n| Fri | 출시 |\n| Saturday | rest |\n\n```\n{long}\n```\n\n\
         {long}\n\n\x1b]0;title\x07 &#27;[2J [docs](https://a.example) The end."
    );
    stack.model.script([Reply::text(text).stalled(&rest)]);
    let terminal = Terminal::start(stack.command(&["chat", "Make a plan."]));
    assert!(!terminal.wait_for("• Book the hall").await.contains("The end."));
    rest.open();
    assert_eq!(terminal.exit_code().await, Some(0));
    let (screen, written) = (terminal.screen(), terminal.written());
    let lines: Vec<&str> = screen.lines().map(str::trim_end).collect();
    let table = ["Day       일정", "Fri       출시", "Saturday  rest"];
    assert_eq!(lines[..7], [&["Plan", "", "• Book the hall", ""][..], &table].concat());
    assert_eq!(screen.matches("가나다라").count(), 40, "no line is left twice:\n{screen}");
    assert!(screen.contains("docs (https://a.example) The end.") && written.contains("\x1b[1mBook"), "{written:?}");
    assert!(!written.contains("\x1b]") && !written.contains("\x1b[2J") && !written.contains('\x07'), "{written:?}");
}

#[tokio::test]
async fn an_approvals_sequel_is_printed_and_a_reminder_comes_above_a_half_typed_line() {
    let stack = team().start().await;
    stack.model.script(asking_to_write().into_iter().chain(setting_a_reminder()));
    let terminal = opened(&stack).await;
    terminal.type_keys("Note the launch.\r");
    let asked = at_prompt(&terminal, "Friday, at noon.").await;
    terminal.type_keys(&format!("{}\r", offered_approval(&asked)));
    at_prompt(&terminal, "The note is written.").await;
    terminal.type_keys("Remind me.\r");
    at_prompt(&terminal, "I will remind you.").await;
    terminal.type_keys("half a line");
    terminal.wait_for("> half a line").await;
    fire_reminder(&stack).await;
    let is_above = |screen: &str| screen.contains("Time for tea.") && screen.trim_end().ends_with("\n> half a line");
    let screen = terminal.wait_until("the reminder above the line", is_above).await;
    for once in ["I have asked.", "Approved", "The note is written.", "I will remind you.", "half a line"] {
        assert_eq!(screen.matches(once).count(), 1, "{once}");
    }
    assert!(!screen.contains("Remind them of tea") && !screen.contains('⟦'));
}

#[tokio::test]
async fn ctrl_c_stops_a_turn_and_the_prompt_outlasts_the_gateway() {
    let stack = team().split().start().await;
    let never = Gate::new();
    stack.model.script([
        Reply::text("Too late.").held(&never),
        Reply::text("Still here."),
        Reply::text("Too late.").held(&never),
    ]);
    let terminal = opened(&stack).await;
    terminal.type_keys("Think hard.\r");
    stack.model.wait_requests(1).await;
    terminal.type_keys(CTRL_C);
    at_prompt(&terminal, "Stopped").await;

    stack.kill("gateway");
    at_prompt(&terminal, "Trying again.").await;
    stack.spawn("gateway").await;
    terminal.type_keys("Are you there?\r");
    assert!(!at_prompt(&terminal, "Still here.").await.contains("Too late."));
    terminal.type_keys("/exit\r");
    assert_eq!(terminal.exit_code().await, Some(0));

    let once = Terminal::start(stack.command(&["chat", "Think hard."]));
    stack.model.wait_requests(3).await;
    once.type_keys(CTRL_C);
    assert_eq!(once.exit_code().await, Some(1));
    assert!(once.screen().contains("Stopped"));
}
