//! From a person's message to its answer, the same on every platform.

use guildhall_proto::common::{Button, Outbound};
use guildhall_proto::router::Outcome;
use guildhall_tests::collector::Collector;
use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Gate, Reply, Stack, eventually, json};

use super::Scene;

on_each_platform!(
    rooms_threads_and_private_messages_are_answered_where_they_were_asked,
    a_message_that_is_delivered_twice_is_answered_once,
    a_mention_or_a_reply_reaches_that_bot_alone,
    a_bot_that_is_not_in_the_room_never_wins,
    one_bot_names_each_agent_that_it_speaks_for,
    attachments_are_saved_for_the_room_up_to_a_limit,
    a_message_is_acknowledged_and_marked_while_its_turn_still_runs,
    a_message_waits_out_a_router_that_is_down,
    a_slash_command_or_a_button_is_the_typed_command,
    a_long_reply_is_split_within_the_limit_and_pings_no_crowd,
    a_message_is_one_trace_from_its_receipt_to_its_answer,
    send_with_a_thread_id_lands_in_the_thread_as_thread_reply_does,
);

async fn rooms_threads_and_private_messages_are_answered_where_they_were_asked(platform: Platform) {
    let scene = Scene::start(platform).await;
    let chat = &scene.chat;
    let first = chat.say("jay", "안녕 <모두> & 👋").send();
    chat.say("jay", "in a thread").thread_of(&first).send();
    chat.say("kim", "in private").dm("ada").send();

    let in_room = scene.answer_to("안녕 <모두> & 👋").await;
    assert_eq!((in_room.room, in_room.thread, in_room.reply_to), (chat.room_id(ROOM), None, None));
    let in_thread = scene.answer_to("in a thread").await;
    assert_eq!((in_thread.room, in_thread.thread), (chat.room_id(ROOM), Some(first.native_id.clone())));
    assert_eq!(scene.answer_to("in private").await.dm_with, Some(chat.user_id("kim")));
    assert_eq!(scene.explain(&first).await.decision.unwrap().outcome(), Outcome::Answer);
    assert_eq!(scene.settled_posts().await.len(), 3);
}

async fn a_message_that_is_delivered_twice_is_answered_once(platform: Platform) {
    let scene = Scene::start(platform).await;
    let said = scene.chat.say("jay", "once").send();
    scene.answer_to("once").await;
    scene.chat.redeliver(&said);
    assert_eq!(scene.settled_posts().await.len(), 1);
}

async fn a_mention_or_a_reply_reaches_that_bot_alone(platform: Platform) {
    let scene = Scene::pair(platform, json!({}), &[(ROOM, json!({ "requireMention": false }))]).await;
    scene.chat.say("jay", &format!("👍 {} first", scene.chat.mention("bob"))).send();
    let answer = scene.answer_to("first").await;
    assert_eq!(answer.bot, "bob");
    assert!(answer.text.contains("👍 @bob"), "the model reads a name, not an id: {}", answer.text);
    scene.chat.say("jay", "second").reply_to(&answer).send();
    assert_eq!(scene.answer_to("second").await.bot, "bob");
    assert_eq!(scene.settled_posts().await.len(), 2);
}

async fn a_bot_that_is_not_in_the_room_never_wins(platform: Platform) {
    let scene = Scene::pair(platform, json!({}), &[(ROOM, json!({ "requireMention": false }))]).await;
    scene.chat.remove_bot("ada", ROOM);
    scene.chat.say("jay", "anyone?").send();
    assert_eq!(scene.answer_to("anyone?").await.bot, "bob");
}

async fn one_bot_names_each_agent_that_it_speaks_for(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let bob = json!({ "id": "bob", "name": "Bob", "groupChat": { "mentionPatterns": ["@bob"] } });
    let config = json!({
        "agents": { "list": [{ "id": "ada" }, bob] },
        "bindings": chat.bindings(),
        "channels": chat.channels(json!({ "agents": ["bob"] })),
    });
    let scene = Scene::run(chat, Stack::with(config)).await;
    scene.chat.say("jay", "@bob first").send();
    let answer = scene.answer_to("first").await;
    assert!(answer.text.trim_start_matches('*').starts_with("Bob:"), "{}", answer.text);

    scene.chat.say("jay", "second").reply_to(&answer).send();
    assert!(scene.answer_to("second").await.text.trim_start_matches('*').starts_with("Bob:"));
}

async fn attachments_are_saved_for_the_room_up_to_a_limit(platform: Platform) {
    let scene = Scene::with(platform, json!({ "maxAttachmentBytes": 1000 })).await;
    scene.chat.say("jay", "read this").file("회의록.md", "배포는 금요일").send();
    scene.chat.say("jay", "see this").file("chart.png", b"\x89PNG\r\n").send();
    scene.chat.say("jay", "and this").file("large.txt", [b'x'; 1001]).send();
    scene.chat.say("eve", "unheard").room("elsewhere").file("planted.md", "planted").send();
    scene.settled_posts().await;

    let mut saved = files_under(&scene.stack.path("workspaces/ada/audiences"));
    saved.sort();
    assert_eq!(saved, [b"\x89PNG\r\n".to_vec(), "배포는 금요일".into()]);
    let told = scene.stack.model.last_request();
    assert!(told.contains("회의록.md") && told.contains("larger than the limit of 1000 bytes"), "{:?}", told.messages);
}

fn files_under(folder: &std::path::Path) -> Vec<Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![std::fs::read(path).unwrap()] }).collect()
}

async fn a_message_is_acknowledged_and_marked_while_its_turn_still_runs(platform: Platform) {
    let scene = Scene::with(platform, json!({ "ackReaction": "👀" })).await;
    let (chat, gate) = (&scene.chat, Gate::new());
    scene.stack.model.script([Reply::text("slow").held(&gate)]);
    let first = chat.say("jay", "first").send();
    scene.stack.model.wait_requests(1).await;
    // A quick second message of the same person would join the first one's turn.
    let second = chat.say("kim", "second").send();

    eventually("both to be marked", async || chat.reactions().len() == 2).await;
    let emoji = match platform {
        Platform::Slack => "eyes",
        Platform::Feishu => "GLANCE",
        _ => "👀",
    };
    let mut reactions = chat.reactions();
    reactions.sort();
    assert_eq!(reactions, [(first.native_id, emoji.to_owned()), (second.native_id, emoji.to_owned())]);
    eventually("acknowledgements", async || platform == Platform::Discord || chat.unacknowledged() == 0).await;
    eventually("typing", async || matches!(platform, Platform::Slack | Platform::Feishu) || chat.saw_typing()).await;
    gate.open();
    chat.wait_posts(2).await;
    assert_eq!(scene.texts(), ["slow", "re: second"]);
}

async fn a_message_waits_out_a_router_that_is_down(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let config = json!({ "channels": chat.channels(json!({ "requireMention": false })) });
    let scene = Scene::run(chat, Stack::with(config).split()).await;
    scene.stack.kill("router");
    scene.chat.say("kim", "still there?").dm("ada").send();
    super::account_where(&scene.stack, super::has_problem("waits to be stored")).await;
    assert!(platform == Platform::Discord || scene.chat.unacknowledged() > 0);

    scene.stack.kill("gateway");
    scene.stack.spawn("router").await;
    scene.stack.spawn("gateway").await;
    scene.answer_to("still there?").await;
    assert_eq!(scene.settled_posts().await.len(), 1);
}

async fn a_slash_command_or_a_button_is_the_typed_command(platform: Platform) {
    let scene = Scene::pair(platform, json!({}), &[(ROOM, json!({}))]).await;
    let chat = &scene.chat;
    chat.say("jay", "/whoami").slash("bob").send();
    chat.wait_post(|post| post.text.contains(&chat.person("jay"))).await;
    for said in [chat.say("lee", "/status").mention("bob").send(), chat.say("lee", "/new").slash("bob").send()] {
        assert_eq!(scene.explain(&said).await.decision.unwrap().assignments[0].agent_id, "bob");
    }
    assert_eq!(chat.wait_posts(3).await[2].bot, "bob");
    assert!(scene.stack.model.requests().is_empty(), "a command was taken for talk");
    assert!(matches!(platform, Platform::Slack | Platform::Feishu) || chat.menu("bob").contains(&"why".to_owned()));
    assert!(!chat.menu("bob").contains(&"submit".to_owned()));

    let buttons = vec![Button { label: "나는 누구?".to_owned(), command: "/whoami".to_owned() }];
    for room in [ROOM, "elsewhere"] {
        let address = Some(scene.address(room));
        scene.deliver(&Outbound { address, buttons: buttons.clone(), ..scene.outbound(room, "Press @here") }).await;
    }
    let offers: Vec<_> = chat.posts().into_iter().filter(|post| !post.buttons.is_empty()).collect();
    let pressed = chat.press("kim", &offers[0], "나는 누구?");
    assert_eq!(chat.wait_post(|post| post.text.contains(&chat.person("kim"))).await.bot, "ada");
    assert_eq!(scene.explain(&pressed).await.decision.unwrap().outcome(), Outcome::Workflow);

    let unheard = chat.press("eve", &offers[1], "나는 누구?");
    let tells_why = |note: &String| note.contains(&format!("guildhall explain {}", unheard.id));
    eventually("a word to the presser", async || chat.private_notes().iter().any(tells_why)).await;
}

/// The fake fails the test if a part is too long, has broken markup, could ping a crowd, or has a link fetched.
async fn a_long_reply_is_split_within_the_limit_and_pings_no_crowd(platform: Platform) {
    let scene = Scene::start(platform).await;
    let prose =
        "@everyone @here <@&7> <!channel> **굵게** https://example.com/a.png Kim <kim@example.com> 👨‍👩‍👧 ".repeat(100);
    let code: String = (0..400).map(|line| format!("print({line} < 9) # 줄\n")).collect();
    scene.stack.model.script([Reply::text(format!("{prose}\n\n```python\n{code}```\n\nThe end."))]);
    scene.chat.say("jay", "write").send();
    scene.chat.wait_post(|post| post.text.ends_with("The end.")).await;

    let whole = scene.texts().join("\n");
    assert_eq!(whole.matches("<kim@example.com>").count(), 100);
    let lines: Vec<&str> = whole.lines().filter(|line| line.starts_with("print(")).collect();
    assert_eq!(lines, code.lines().collect::<Vec<_>>());
    assert!(scene.texts().iter().all(|text| text.matches("```").count() % 2 == 0));
}

async fn a_message_is_one_trace_from_its_receipt_to_its_answer(platform: Platform) {
    let (chat, collector) = (FakeChat::start(platform, &["ada"]).await, Collector::start());
    let stack = Stack::with(json!({ "channels": chat.channels(json!({})) }));
    let scene = Scene::run(chat, stack.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)).await;
    let said = scene.chat.say("jay", "a-private-remark").mention("ada").file("notes.md", "notes").send();
    scene.answer_to("a-private-remark").await;
    scene.stack.process("up").stop().await;

    let mut spans = collector.spans();
    // The first config version is audited, and the greeting asks whether a model can answer. Each is a trace of its own.
    spans.retain(|span| span.name != "process audit" && !span.name.ends_with("/CheckModels"));
    let roots: Vec<_> = spans.iter().filter(|span| !spans.iter().any(|parent| parent.id == span.parent_id)).collect();
    assert_eq!(roots.len(), 1, "{roots:#?}");
    assert_eq!(roots[0].name, format!("receive {}", platform.name()));
    assert_eq!(roots[0].attributes["messaging.message.id"], said.id);
    for name in
        [&format!("send {}", platform.name()), "invoke_agent ada", "guildhall.memory.v1.MemoryService/SaveAttachment"]
    {
        assert!(spans.iter().any(|span| span.name == name), "no {name} in {spans:#?}");
    }
    assert!(!format!("{spans:?}").contains("a-private-remark"));
}

async fn send_with_a_thread_id_lands_in_the_thread_as_thread_reply_does(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let agents = json!({ "list": [{ "id": "ada", "tools": { "allow": ["message"] } }] });
    let tools = json!({ "tiers": { "message": "green" } });
    let config = json!({ "agents": agents, "tools": tools, "channels": chat.channels(json!({})) });
    let scene = Scene::run(chat, Stack::with(config)).await;
    let root = scene.chat.say("jay", "a topic").send();
    scene.chat.say("jay", "inside it").thread_of(&root).send();
    let post = |action| json!({ "action": action, "threadId": root.native_id, "message": action });
    let calls = Reply::call("message", post("send")).and_call("message", post("thread-reply"));
    scene.stack.model.script([calls, Reply::text("done")]);
    scene.chat.say("jay", "post there").mention("ada").send();

    let places: Vec<_> = scene.chat.wait_posts(3).await.into_iter().map(|post| (post.text, post.thread)).collect();
    let thread = Some(root.native_id);
    assert_eq!(places, [("send".into(), thread.clone()), ("thread-reply".into(), thread), ("done".into(), None)]);
}
