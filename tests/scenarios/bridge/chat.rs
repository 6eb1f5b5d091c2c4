//! A bridged platform has what the built-in ones have.

use guildhall_proto::gateway::bridge_call::Action;
use guildhall_proto::gateway::{
    BridgeEvent, BridgeFile, BridgeHealth, BridgeQuotation, BridgeResult, BridgeUser, attach_request,
};
use guildhall_tests::bridge::{Bridge, message, post_in, user};
use guildhall_tests::{Reply, Stack, json};

use super::{ROOM, bridged, until_connected};
use crate::routing::{explained, settled};

fn in_room(sender: &str, text: &str) -> BridgeEvent {
    BridgeEvent { conversation_id: ROOM.into(), is_private: false, ..message(sender, text) }
}

#[tokio::test]
async fn a_bridged_platform_is_declared_linted_and_explained_and_a_misspelt_one_is_still_an_error() {
    let lint = async |config| Stack::with(config).offline().cli(&["doctor", "--lint"]).await;
    for (channels, expected) in [
        (json!({ "discrod": { "token": "${T}" } }), "did you mean `discord`?"),
        (json!({ "matrix": { "rooms": {} } }), "under any other name, set `bridge`"),
        (json!({ "matrix": { "bridge": false } }), "only a bridge can serve it"),
        (json!({ "matrix": { "bridge": true, "roms": {} } }), "did you mean `rooms`?"),
        (json!({ "api": { "bridge": true } }), "can't be a bridged platform's name"),
        (json!({ "slack": { "bridge": true } }), "unknown key `bridge`"),
    ] {
        let found = lint(json!({ "channels": channels })).await;
        assert!(found.code != 0 && format!("{}{}", found.stdout, found.stderr).contains(expected), "{found:?}");
    }

    let mut config = bridged(json!({ "rooms": { ROOM: { "users": [user("jay")], "requireMention": false } } }));
    let peer = json!({ "kind": "channel", "id": ROOM });
    let binding = |channel| json!({ "agentId": "ada", "match": { "channel": channel, "peer": peer } });
    config["bindings"] = json!([binding("matrix")]);
    let site = Stack::with(config.clone()).offline();
    site.cli(&["doctor", "--lint"]).await.ok();
    for (sender, agent) in [("jay", json!("ada")), ("Jay", json!(null)), ("kim", json!(null))] {
        let made_up = ["explain", "--channel", "matrix", "--room", ROOM, "--sender", &user(sender), "--json"];
        assert_eq!(site.cli(&[&made_up[..], &["--text", "hi"]].concat()).await.json()["agent"], agent, "{sender}");
    }
    config["bindings"] = json!([binding("matirx")]);
    config["channels"]["matrix"]["rooms"]["the team"] = json!({});
    let found = lint(config).await.stdout;
    assert!(found.contains("did you mean \"matrix\"?") && found.contains("is not a matrix id"), "{found}");
}

#[tokio::test]
async fn a_stranger_pairs_and_is_answered_once_and_the_operator_sees_how_the_bridge_stands() {
    let stack = Stack::with(bridged(json!({ "rooms": { ROOM: {}, "!absent:example.org": {} } }))).start().await;
    assert!(until_connected(&stack, false).await.contains("start the bridge"));
    let mut bridge = Bridge::start(&stack, "matrix").await;
    assert!(bridge.welcome.accounts[0].commands.iter().any(|command| command.name == "new"));
    until_connected(&stack, true).await;

    let offer = bridge.turn("kim", "hello?").await;
    let waiting = stack.cli(&["pairing", "list", "--json"]).await.json();
    let code = waiting["pairings"][0]["code"].as_str().unwrap();
    assert!(offer.contains(code) && stack.model.requests().is_empty(), "{offer}");
    stack.cli(&["pairing", "approve", code]).await.ok();
    bridge.post().await;

    stack.model.script([Reply::text("Hello, Kim.")]);
    let again = message("kim", "hello again");
    for _ in 0..2 {
        assert_eq!(bridge.say(again.clone()).await.refusal, "");
    }
    assert_eq!(bridge.post().await.plain, "Hello, Kim.");
    settled(&stack).await;
    let found = explained(&stack, &format!("matrix:{}", again.message_id)).await;
    assert_eq!((&found["agents"], stack.model.requests().len()), (&json!(["ada"]), 1));

    let press = BridgeEvent { is_press: true, conversation_id: "!other:example.org".into(), ..in_room("kim", "/new") };
    assert!(bridge.say(press).await.note.contains("matrix:$event"));

    let probe = tokio::select! {
        probe = stack.cli(&["channels", "status", "--probe"]) => probe,
        call = bridge.call() => panic!("a probe made {call:?}"),
    };
    assert!(probe.code == 1 && probe.stdout.contains("can't see !absent:example.org"), "{probe:?}");
    let health = |problem: &str| {
        attach_request::Kind::Health(BridgeHealth { account_id: "default".into(), problem: problem.into() })
    };
    bridge.send(health("the homeserver is down"));
    assert!(until_connected(&stack, false).await.contains("the homeserver is down"));
    bridge.send(health(""));
    until_connected(&stack, true).await;
}

#[tokio::test]
async fn a_room_has_mentions_threads_files_markup_and_the_message_tool() {
    let mut config = bridged(json!({ "rooms": { ROOM: {} } }));
    let rule = json!({ "tool": "message", "when": { "recipient": ["matrix:*"] }, "tier": "green" });
    config["tools"] = json!({ "alsoAllow": ["message"], "rules": [rule] });
    let stack = Stack::with(config).start().await;
    let mut bridge = Bridge::start(&stack, "matrix").await;
    let file = |location: &str| BridgeFile { name: "plan.txt".into(), location: location.into(), ..Default::default() };
    let aside = BridgeEvent { files: vec![file("unread")], ..in_room("kim", "lunch is at noon") };
    bridge.say(aside.clone()).await;

    stack.model.script([Reply::text("**Done**, <@@jay:example.org> <b>\n\n```sh\nls <@@kim:example.org>\npwd\n```")]);
    let question = BridgeEvent {
        mentioned_user_ids: vec![user("default")],
        thread_id: "$root".into(),
        files: vec![file("mxc://example.org/plan")],
        ..in_room("jay", "read the plan")
    };
    bridge.send(attach_request::Kind::Event(question));
    let opening = bridge.call().await;
    assert_eq!(opening.action, Some(Action::ReadMessage("$root".into())));
    let author = Some(BridgeUser { id: user("mina"), name: "Mina".into(), is_bot: false });
    let root = BridgeQuotation { author, text: "When do we launch?".into(), ..Default::default() };
    bridge.answer(&opening, BridgeResult { message: Some(root), ..Default::default() });
    let download = bridge.call().await;
    assert!(matches!(&download.action, Some(Action::Download(it)) if it.location == "mxc://example.org/plan"));
    bridge.answer(&download, BridgeResult { content: "Launch on Friday.".into(), ..Default::default() });

    let call = bridge.call().await;
    bridge.confirm(&call);
    let text = post_in(&call).1;
    assert_eq!((call.conversation_id.as_str(), call.thread_id.as_str()), (ROOM, "$root"));
    assert_eq!(
        text.html,
        "<b>Done</b>, <a href=\"user:@jay:example.org\">@jay:example.org</a> &lt;b&gt;<br>\
         <pre><code class=\"language-sh\">ls &lt;@@kim:example.org&gt;&#10;pwd</code></pre>"
    );
    assert_eq!(text.mentioned_user_ids, [user("jay")]);
    assert!(text.markdown.starts_with("**Done**") && text.plain.starts_with("Done"), "{text:?}");
    let request = stack.model.last_request();
    assert!(request.contains("When do we launch?") && request.contains("plan.txt"));

    let to_kim = json!({ "target": format!("user:{}", user("kim")), "message": "Jay says hello." });
    let react = json!({ "action": "react", "emoji": "👍", "target": ROOM, "messageId": "matrix:$old:example.org" });
    stack.model.script([Reply::call("message", to_kim), Reply::call("message", react), Reply::text("Sent.")]);
    bridge.say(message("jay", &format!("greet {}, and like the old post in {ROOM}", user("kim")))).await;
    let open = bridge.call().await;
    assert_eq!(open.action, Some(Action::OpenPrivate(user("kim"))));
    let chat = bridge.confirm(&open);
    let greeting = bridge.call().await;
    bridge.confirm(&greeting);
    assert_eq!((&greeting.conversation_id, post_in(&greeting).1.plain.as_str()), (&chat, "Jay says hello."));
    let reaction = bridge.call().await;
    bridge.confirm(&reaction);
    assert!(matches!(&reaction.action, Some(Action::React(it)) if it.message_id == "$old:example.org"));
    assert_eq!(bridge.post().await.plain, "Sent.");
}
