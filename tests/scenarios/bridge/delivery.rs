//! Nothing is lost or doubled when a bridge fails, or comes back to another gateway.

use guildhall_proto::gateway::bridge_call::Action;
use guildhall_proto::gateway::{BridgeFailure, BridgeFailureKind, BridgeHello, BridgeResult};
use guildhall_tests::bridge::{Bridge, hello, message, post_in, token};
use guildhall_tests::{Gate, Reply, Stack, eventually, json};
use tonic::Code;

use super::{bridged, until_connected};
use crate::routing::settled;

fn failure(kind: BridgeFailureKind, retry_after_ms: u32) -> BridgeResult {
    let failure = BridgeFailure { kind: kind.into(), detail: "the room is closed".into(), retry_after_ms };
    BridgeResult { failure: Some(failure), ..BridgeResult::default() }
}

#[tokio::test]
async fn a_bridge_that_dies_in_mid_reply_gets_the_rest_from_another_gateway() {
    let stack = Stack::with(bridged(json!({ "textChunkLimit": 100 }))).start().await;
    let (token, second) = (token(&stack, "matrix").await, stack.spare_address());
    let mut command = stack.command(&["serve", "gateway", "--listen", &second]);
    let second_gateway = stack.background(command.env("GUILDHALL_HTTP_ADDR", stack.spare_address()));
    let mut bridge = Bridge::attach(&stack.address("gateway"), &token, hello(&["default"])).await.unwrap();
    let twin = Bridge::attach(&stack.address("gateway"), &token, hello(&["default"])).await;
    assert_eq!(twin.err().unwrap().code(), Code::AlreadyExists);

    let parts = ["one", "two", "three"].map(|word| [word; 15].join(" "));
    stack.model.script([Reply::text(parts.join("\n\n")), Reply::text("Still here.")]);
    let question = message("jay", "count");
    bridge.say(question.clone()).await;
    assert_eq!(bridge.post().await.plain, parts[0]);
    let unanswered = bridge.call().await;
    drop(bridge);
    assert!(until_connected(&stack, false).await.contains("start the bridge"));

    let attach = async || Bridge::attach(&second, &token, hello(&["default"])).await.ok();
    let mut bridge = eventually("the second gateway to start", attach).await;
    bridge.say(question).await;
    let repeated = bridge.call().await;
    assert_eq!(post_in(&repeated), post_in(&unanswered), "the key lets the platform discard the repeat");
    bridge.confirm(&repeated);
    assert_eq!(bridge.post().await.plain, parts[2]);
    assert_eq!(bridge.turn("jay", "are you there?").await, "Still here.");
    settled(&stack).await;
    assert_eq!(stack.model.requests().len(), 2);

    // The CLI asks the first gateway.
    let probe = stack.cli(&["channels", "status", "--probe"]).await.ok().stdout;
    assert!(probe.contains(&format!(":{}", second_gateway.id())), "{probe}");
    let (code, ending) = tokio::join!(second_gateway.stop(), bridge.ending());
    assert_eq!((code, ending.code()), (Some(0), Code::Unavailable));
}

#[tokio::test]
async fn a_failed_post_is_tried_again_or_becomes_a_dead_letter_as_the_bridge_says() {
    let stack =
        Stack::with(json!({ "channels": { "irc": { "bridge": true, "dmPolicy": "open", "allowFrom": ["*"] } } }));
    let stack = stack.start().await;
    let forgetful = BridgeHello { discards_repeats: false, ..hello(&["default"]) };
    let mut bridge = Bridge::attach(&stack.address("gateway"), &token(&stack, "irc").await, forgetful).await.unwrap();
    stack.model.respond(|_| Reply::text("Yes."));
    let (unknown, unavailable) = (BridgeFailureKind::Unspecified, BridgeFailureKind::Unavailable);
    let bad_id = BridgeResult { id: "not an id".into(), ..BridgeResult::default() };
    for results in [
        vec![failure(unavailable, 50), failure(BridgeFailureKind::Refused, 0)],
        vec![failure(unknown, 0), failure(unknown, 0)],
        vec![bad_id],
    ] {
        bridge.say(message("kim", "well?")).await;
        for result in results {
            let call = bridge.call().await;
            bridge.answer(&call, result);
        }
        settled(&stack).await;
    }
    let letters = stack.cli(&["channels", "dead-letters", "--json"]).await.stdout;
    for cause in ["the bridge says: the room is closed", "it may appear twice", "the id in its result must be"] {
        assert!(letters.contains(cause), "{cause} is not in {letters}");
    }
    stack.cli(&["channels", "retry", "--all"]).await.ok();
    for _ in 0..3 {
        assert_eq!(bridge.post().await.plain, "Yes.");
    }
}

#[tokio::test]
async fn a_reply_is_shown_while_it_is_written_by_a_bridge_that_can_edit() {
    let stack = Stack::with(bridged(json!({}))).start().await;
    let editing = BridgeHello { can_edit: true, ..hello(&["default"]) };
    let mut bridge = Bridge::attach(&stack.address("gateway"), &token(&stack, "matrix").await, editing).await.unwrap();
    let (gate, whole) = (Gate::new(), format!("Once, {}the end.", "it went on and ".repeat(20)));
    stack.model.script([Reply::text(&whole).stalled(&gate)]);
    bridge.say(message("jay", "explain")).await;
    let preview = bridge.call().await;
    assert!(post_in(&preview).1.plain.ends_with('▍'));
    let id = bridge.confirm(&preview);
    gate.open();
    loop {
        let call = bridge.call().await;
        bridge.confirm(&call);
        let Some(Action::Edit(edit)) = call.action else { panic!("{call:?} is not an edit") };
        assert_eq!(edit.message_id, id);
        if edit.text.unwrap().plain == whole {
            break;
        }
    }
    settled(&stack).await;
}
