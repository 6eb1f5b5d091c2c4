//! Replies while they are written, and posts that change after they are made.

use std::time::Duration;

use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Gate, Reply, Stack, TOKEN, eventually, json};

use super::{Scene, assert_has};

on_each_platform!(
    a_room_sees_a_reply_being_written_only_if_its_account_says_so,
    a_preview_ends_as_the_reply_when_its_gateway_or_its_runtime_is_killed,
    a_preview_goes_when_there_is_no_reply_and_never_shows_a_secret,
    a_slow_tool_gets_a_line_and_changes_keep_the_platforms_pace,
    buttons_give_way_to_what_was_decided,
    a_table_is_drawn_by_the_platform_that_can,
);

/// A reply that stops in the middle until the gate opens.
fn story(gate: &Gate) -> (String, Reply) {
    let text = format!("Once, at https://example.com/a, {}the end.", "it went on and ".repeat(20));
    (text.clone(), Reply::text(text).stalled(gate))
}

async fn a_room_sees_a_reply_being_written_only_if_its_account_says_so(platform: Platform) {
    let (quiet, gate) = (Scene::start(platform).await, Gate::new());
    let (text, reply) = story(&gate);
    quiet.stack.model.script([reply.clone()]);
    quiet.chat.say("jay", "a story").send();
    quiet.stack.model.wait_requests(1).await;

    let scene = Scene::with(platform, json!({ "streamReplies": "always" })).await;
    scene.stack.model.script([reply]);
    scene.chat.say("jay", "a story").send();
    scene.chat.wait_showing("Once").await;
    gate.open();
    for scene in [&quiet, &scene] {
        assert_eq!((&scene.chat.wait_posts(1).await[0].text, scene.chat.standing_previews()), (&text, 0));
    }
    assert!(quiet.chat.showings().is_empty());
}

async fn a_preview_ends_as_the_reply_when_its_gateway_or_its_runtime_is_killed(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let channels =
        chat.channels_with(json!({ "streamReplies": "always" }), &[(ROOM, json!({ "requireMention": false }))]);
    let scene = Scene::run(chat, Stack::with(json!({ "channels": channels })).split()).await;
    let gate = Gate::new();
    let (text, reply) = story(&gate);
    scene.stack.model.script([reply]);
    scene.chat.say("jay", "a story").send();
    scene.chat.wait_showing("Once").await;
    // Telegram can't be asked for a message whose id was never stored.
    let stored = redis::Cmd::keys(guildhall_tests::key("channel:preview:*"));
    eventually("the preview's id to be stored", async || {
        let mut redis = scene.stack.redis.connection().await;
        let keys: Vec<String> = stored.query_async(&mut redis).await.unwrap();
        let record: Vec<u8> = redis::Cmd::get(&keys[0]).query_async(&mut redis).await.unwrap();
        !<guildhall_proto::gateway::PreviewPost as prost::Message>::decode(&*record).unwrap().id.is_empty()
    })
    .await;
    scene.stack.kill("gateway");
    gate.open();
    scene.stack.spawn("gateway").await;
    scene.chat.wait_posts(1).await;

    scene.stack.model.script([Reply::text("A first try. ".repeat(20)).stalled(&Gate::new()), Reply::text("Another.")]);
    scene.chat.say("jay", "one more").send();
    scene.chat.wait_showing("A first try").await;
    scene.stack.kill("runtime");
    scene.stack.spawn("runtime").await;
    scene.chat.wait_posts(2).await;
    assert_eq!((scene.texts(), scene.chat.standing_previews()), (vec![text, "Another.".to_owned()], 0));
}

async fn a_preview_goes_when_there_is_no_reply_and_never_shows_a_secret(platform: Platform) {
    let (scene, gate) = (Scene::with(platform, json!({ "streamReplies": "always" })).await, Gate::new());
    // The stream stops in the middle of the secret.
    scene.stack.model.script([Reply::text(format!("The key is {TOKEN} as you see")).stalled(&gate)]);
    scene.chat.say("jay", "what is the key?").send();
    scene.chat.wait_showing("The key").await;
    gate.open();
    scene.chat.wait_posts(1).await;
    assert!(!format!("{:?}", scene.chat.traffic()).contains(&TOKEN[..10]));

    let gate = Gate::new();
    let looking = Reply::call("read", json!({ "path": "." })).saying("Let me look at that first.").stalled(&gate);
    scene.stack.model.script([looking, Reply::text("NO_REPLY")]);
    scene.chat.say("jay", "look").send();
    scene.chat.wait_showing("Let me").await;
    gate.open();
    eventually("the preview to go", async || scene.chat.standing_previews() == 0).await;
    assert_eq!(scene.settled_posts().await.len(), 1);
}

async fn a_slow_tool_gets_a_line_and_changes_keep_the_platforms_pace(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let agents = json!({ "list": [{ "id": "ada", "tools": { "alsoAllow": ["image"] } }] });
    let config = json!({ "agents": agents, "channels": chat.channels(json!({})), "owners": [chat.person("jay")] });
    let team = Stack::with(config).file("workspaces/ada/a.jpg", guildhall_tests::samples::photo(8, 8, 0));
    let (scene, [looked, written]) = (Scene::run(chat, team).await, [Gate::new(), Gate::new()]);
    let (text, reply) = story(&written);
    scene.stack.model.script([
        Reply::call("image", json!({ "image": "a.jpg" })),
        Reply::text("black").held(&looked),
        reply,
    ]);
    scene.chat.say("jay", "what is in a.jpg?").dm("ada").send();
    let at_work = scene.chat.wait_showing("image").await;
    looked.open();
    assert!(scene.chat.wait_showing("Once").await.time - at_work.time >= Duration::from_secs(1));
    written.open();
    assert_eq!((&scene.chat.wait_posts(1).await[0].text, scene.chat.standing_previews()), (&text, 0));
}

async fn buttons_give_way_to_what_was_decided(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let tools = json!({ "alsoAllow": ["write"], "tiers": { "write": "red" } });
    let config = json!({ "tools": tools, "channels": chat.channels(json!({})), "owners": [chat.person("jay")] });
    let scene = Scene::run(chat, Stack::with(config)).await;
    for (file, button, shown) in [("a.md", "Approve", "✅ Approved"), ("b.md", "Deny", "❌ Denied")] {
        let write = Reply::call("write", json!({ "path": file, "content": "hi" }));
        scene.stack.model.respond(move |request| {
            match request.last_user_text().ends_with(file) && request.tool_results().is_empty() {
                true => write.clone(),
                false => Reply::text("ok"),
            }
        });
        scene.chat.say("jay", file).dm("ada").send();
        let request = scene.chat.wait_post(|post| !post.buttons.is_empty()).await;
        scene.chat.press("jay", &request, button);
        let settled = scene.chat.wait_post(|post| post.id == request.id && post.buttons.is_empty()).await;
        assert_has(&settled.text, &[file, shown]);
    }
}

async fn a_table_is_drawn_by_the_platform_that_can(platform: Platform) {
    let scene = Scene::start(platform).await;
    scene.deliver(&scene.outbound("table", "Prices:\n\n| 품목 | 값 |\n|---|---|\n| a<b | 2 |\n\nThat is all.")).await;
    let posts = scene.chat.posts();
    if platform == Platform::Discord {
        return assert_has(&posts[0].text, &["```\n품목 | 값\n"]);
    }
    assert_eq!(posts[1].table, [["품목", "값"], ["a<b", "2"]]);
    assert_eq!([&posts[0].text, &posts[2].text], ["Prices:", "That is all."]);
}
