//! No failure passes as silence, and only an answer is posted.

use guildhall_tests::{FakeModel, Reply, Stack, json};

use super::providers::{WIRES, every_wire};
use super::{defaults, in_chat, streamed};

#[tokio::test]
async fn an_error_inside_a_stream_is_retried_and_an_overflow_there_is_shortened() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    for (api, ..) in WIRES {
        stack.model.script([Reply::text("half of this").failing_in_stream("Overloaded"), Reply::text("whole")]);
        assert_eq!(stack.say(api, &"a long question ".repeat(50)).await.text, "whole", "{api}");
    }
    // An overflow brings a compaction, whose calls would take the next replies of a script.
    stack.model.respond(|request| match request.texts()[..] {
        [_, .., "more"] => Reply::text("").failing_in_stream("over the maximum context length"),
        _ => Reply::text(request.texts().concat()),
    });
    for (api, ..) in WIRES {
        assert_eq!(stack.say(api, "more").await.text, "more", "{api}");
    }
}

#[tokio::test]
async fn a_refusal_after_some_text_is_not_posted_as_an_answer() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    for ((api, ..), reason) in WIRES.into_iter().zip(["content_filter", "content_filter", "refusal", "SAFETY"]) {
        stack.model.script([Reply::text("Step one is").stopping(reason)]);
        let answer = stack.say(api, "hi").await;
        assert!(
            answer.status == 502 && answer.text.contains("declined") && !answer.text.contains("Step one"),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn an_abnormal_stop_or_an_empty_reply_is_tried_again_and_then_told() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    let cases = [
        ("openai-completions", Reply::text("").stopping("error"), "stopped early (`error`)"),
        ("google-generative-ai", Reply::text("").stopping("MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL"),
        ("anthropic-messages", Reply::text("").thinking("It is Paris."), "its reply was empty"),
        ("ollama", Reply::text("<function=read><parameter=path>a.txt"), "wrote a tool call as text"),
    ];
    for (api, failure, reason) in cases {
        stack.model.script([failure.clone(), Reply::text("Paris.")]);
        assert_eq!(stack.say(api, "hi").await.text, "Paris.", "{api}");
        stack.model.script(vec![failure; 3]);
        let answer = stack.say(api, "again").await;
        assert!(answer.status == 502 && answer.text.contains(reason), "{answer:?}");
    }
    // The calls that failed were paid for too.
    assert_eq!(stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["calls"], 4 * 5);
}

#[tokio::test]
async fn a_call_written_as_text_is_run_and_its_markup_is_never_streamed() {
    let stack = Stack::with(json!({ "owners": ["api:jay"] })).file("workspaces/ada/list.txt", "eggs: 2").start().await;
    let call = "<think>They want the list.</think>\n<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"list.txt\"}}\n</tool_call>";
    stack.model.script([Reply::text(call), Reply::text("<thinking>Easy.</thinking>Two eggs. NO_REPLY")]);
    assert_eq!(streamed(&stack, "What is on my list?").await.0, "Two eggs.");
    assert_eq!(stack.model.last_request().tool_results(), ["eggs: 2"]);
}

#[tokio::test]
async fn a_call_that_is_cut_off_is_not_run_and_a_summary_that_is_cut_off_is_not_kept() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([super::note("half a thou").cut(), Reply::text("shorter")]);
    assert_eq!(stack.say("ada", "Note it.").await.text, "shorter");
    assert!(stack.model.last_request().last_user_text().contains("reached the limit of its length"));
    assert!(!stack.path("workspaces/ada/MEMORY.md").exists());

    stack.model.script([Reply::text("NO_REPLY"), Reply::text("They asked for").cut(), Reply::text("They asked").cut()]);
    assert!(stack.say("ada", "/compact").await.text.contains("cut off"));
    stack.say("ada", "next").await;
    assert!(stack.model.last_request().contains("shorter") && !stack.model.last_request().contains("They asked"));
}

#[tokio::test]
async fn a_setting_or_a_state_that_a_provider_refuses_is_left_out_and_the_turn_goes_on() {
    let stack = Stack::with(defaults(json!({ "thinkingDefault": "high" }))).start().await;
    let refusal = |words| Reply::error(400).saying(words);
    stack.model.script([
        refusal("max_tokens is too large: this model supports at most 4096"),
        refusal("Unsupported parameter: reasoning_effort"),
        Reply::call("read", json!({ "path": "." })).thinking("Let me look."),
        refusal("property 'reasoning_content' is unsupported"),
    ]);
    assert_eq!(stack.say("ada", "hi").await.text, "ok");
    let requests = stack.model.requests();
    assert_eq!((requests[0].max_tokens, requests[4].max_tokens), (Some(32_000), Some(4_096)));
    assert!(
        requests[3].body.to_string().contains("Let me look.") && !requests[4].body.to_string().contains("reasoning")
    );
}

#[tokio::test]
async fn what_a_providers_reply_may_hold_is_bounded() {
    let stack = Stack::with(json!({})).start().await;
    let many = (0..65).fold(Reply::text(""), |reply, _| reply.and_call("read", json!({})));
    let huge = "x".repeat(2 << 20);
    let cases = [
        (many, "more than 64 tool calls"),
        (Reply::call("read", json!({ "path": huge })), "longer than 1 MiB"),
        (Reply::text(&huge), "longer than 1 MiB"),
        (Reply::text("hi").thinking(&huge.repeat(2)), "longer than 3 MiB"),
        (Reply::error(400).saying(&huge), "HTTP 400"),
    ];
    for (reply, reason) in cases {
        stack.model.script([reply]);
        let answer = stack.say("ada", "hi").await;
        assert!(answer.status == 502 && answer.text.contains(reason) && answer.text.len() < 1_000, "{reason}");
    }
}

#[tokio::test]
async fn what_the_turn_has_posted_here_is_not_posted_again() {
    let agent = json!({ "id": "ada", "tools": { "alsoAllow": ["message"] } });
    let (chat, stack) = in_chat(json!({ "agents": { "list": [agent] } })).await;
    let post = |text| Reply::call("message", json!({ "message": text }));
    stack.model.script([
        post("Deployed."),
        Reply::text("Deployed!"),
        post("Rolled back."),
        Reply::text("Rolled back.\n\nSee the log."),
    ]);
    chat.say("jay", "deploy").send();
    stack.model.wait_requests(2).await;
    chat.say("jay", "undo it").send();
    let texts: Vec<String> = chat.wait_posts(3).await.into_iter().map(|post| post.text).collect();
    assert_eq!(texts, ["Deployed.", "Rolled back.", "See the log."]);

    stack.model.script([post("All said."), Reply::text(""), Reply::text("Next.")]);
    chat.say("jay", "report").send();
    stack.model.wait_requests(6).await;
    chat.say("jay", "and now?").send();
    assert_eq!(chat.wait_posts(5).await[4].text, "Next.");
    assert_eq!(stack.model.last_request().last_user_text().lines().last(), Some("and now?"));
}

#[tokio::test]
async fn after_a_heavy_turn_the_next_one_still_sees_its_question_and_answer() {
    let model = json!({ "id": "m", "contextWindow": 200_000, "cost": { "input": 3, "output": 15 } });
    let lab = json!({ "baseUrl": "${FAKE_MODEL_URL}", "models": [model] });
    let config = json!({ "models": { "providers": { "lab": lab } }, "agents": { "defaults": { "model": "lab/m" } } });
    let stack =
        Stack::with(config).file("workspaces/ada/report.txt", "A line of the report.\n".repeat(2_000)).start().await;
    let reads = (1..=6).fold(Reply::text(""), |reply, offset| {
        reply.and_call("read", json!({ "path": "report.txt", "offset": offset }))
    });
    stack.model.script([reads, Reply::text("The answer is ZEBRA.")]);
    stack.say("ada", "Compare the reports.").await;
    assert!(!stack.model.last_request().contains("left out"));
    stack.say("ada", "Translate your answer.").await;
    let request = stack.model.requests().remove(2);
    assert!(["Compare the reports.", "ZEBRA", "left out to make room"].iter().all(|text| request.contains(text)));
}

#[tokio::test]
async fn a_server_with_a_small_window_is_asked_for_a_shorter_answer() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|request| match request.max_tokens.unwrap() {
        ..3_000 => Reply::text("fits"),
        _ => Reply::error(400).saying("'max_tokens' is too large. This model's maximum context length is 4096 tokens"),
    });
    assert_eq!(stack.say("ada", "hi").await.text, "fits");
}
