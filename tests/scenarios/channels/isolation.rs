//! A slow message holds up its own conversation, and nothing else.

use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Stack, eventually, json, key};
use redis::Cmd;

use super::Scene;

on_each_platform!(
    a_held_download_delays_its_own_room_and_no_other,
    messages_that_wait_for_a_download_outlast_a_crash_in_order,
);

/// The bot answers in two rooms. In `general` a file's download is held, and a later message waits behind it.
async fn with_a_held_download(platform: Platform) -> Scene {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let rooms = [ROOM, "other"].map(|room| (room, json!({ "requireMention": false })));
    let config = json!({ "channels": chat.channels_with(json!({}), &rooms) });
    let scene = Scene::run(chat, Stack::with(config).split()).await;
    scene.chat.hold_downloads(true);
    scene.chat.say("jay", "with a file").file("notes.md", "notes").send();
    eventually("the download to begin", async || scene.chat.downloads() == 1).await;
    scene.chat.say("jay", "behind the file").send();
    eventually("both to be in the backlog", async || backlog_length(&scene).await >= 2).await;
    eventually("acknowledgements", async || platform == Platform::Discord || scene.chat.unacknowledged() == 0).await;
    scene
}

async fn backlog_length(scene: &Scene) -> usize {
    let name = format!("channel:backlog:{}:{}", scene.chat.platform.name(), scene.chat.user_id("ada"));
    Cmd::hlen(key(name)).query_async(&mut scene.stack.redis.connection().await).await.unwrap()
}

/// Lets the download end, and checks that the model reads the file's message and then the one behind it, once each.
async fn release(scene: &Scene) {
    assert!(scene.chat.posts().iter().all(|post| post.room != scene.chat.room_id(ROOM)), "{:?}", scene.texts());
    scene.chat.hold_downloads(false);
    scene.answer_to("behind the file").await;
    scene.settled_posts().await;
    let request = scene.stack.model.last_request();
    let told = format!("{:?}", request.messages);
    let (_, after) = told.split_once("with a file").unwrap();
    assert!(after.contains("behind the file") && told.contains("notes.md"), "{told}");
    assert!(told.find("with a file") < told.find("behind the file"), "{told}");
    assert_eq!(scene.texts().iter().filter(|text| text.ends_with("behind the file")).count(), 1);
    eventually("an empty backlog", async || backlog_length(scene).await == 0).await;
}

async fn a_held_download_delays_its_own_room_and_no_other(platform: Platform) {
    let scene = with_a_held_download(platform).await;
    scene.chat.say("kim", "in another room").room("other").send();
    scene.answer_to("in another room").await;
    scene.chat.say("kim", "/whoami").room("other").slash("ada").send();
    scene.chat.wait_post(|post| post.text.contains(&scene.chat.person("kim"))).await;
    release(&scene).await;
    assert_eq!(scene.chat.downloads(), 1);
}

async fn messages_that_wait_for_a_download_outlast_a_crash_in_order(platform: Platform) {
    let scene = with_a_held_download(platform).await;
    scene.stack.kill("gateway");
    scene.stack.spawn("gateway").await;
    eventually("the download to begin again", async || scene.chat.downloads() == 2).await;
    scene.chat.say("kim", "in another room").room("other").send();
    scene.answer_to("in another room").await;
    release(&scene).await;
}
