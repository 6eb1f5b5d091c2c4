//! The Feishu fake, as Lark's official SDK finds it.

use std::time::{Duration, Instant};

use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{PATIENCE, eventually, json};

use crate::spine::clients::python_client;

#[tokio::test]
#[ignore = "needs lark-oapi from PyPI in GUILDHALL_TEST_VENV"]
async fn the_official_sdk_connects_to_the_fake_and_makes_each_call_that_the_gateway_does() {
    let chat = FakeChat::start(Platform::Feishu, &["ada"]).await;
    let (keys, section) = (chat.tokens("ada"), chat.channels(json!({}))["feishu"].take());
    let credentials = ["appId", "appSecret"].map(|key| keys[key].as_str().unwrap());
    chat.split_events(200);
    let people = async {
        // The SDK imports thousands of files, which can outlast the usual wait on a busy machine.
        let deadline = Instant::now() + 4 * PATIENCE;
        while chat.listeners("ada") == 0 && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        chat.connected().await;
        let first = chat.say("jay", "안녕").mention("ada").send();
        chat.say("jay", "see").thread_of(&first).file("a.png", "picture").file("b.md", "notes").send();
        chat.say("jay", "").dm("ada").voice("speech").send();
        chat.say("jay", "by Friday").forwarded_from("lee").send();
        eventually("four answers", async || chat.posts().iter().filter(|it| it.text == "heard").count() == 4).await;
        chat.press("kim", &chat.posts()[0], "Yes");
        eventually("each acknowledgement", async || chat.unacknowledged() == 0 && chat.pings() > 0).await;
        (first, chat.say("jay", "bye").send())
    };
    let bot = python_client("lark_bot.py", section["apiUrl"].as_str().unwrap(), "", &credentials);
    let (seen, (first, last)) = tokio::join!(bot, people);

    let (jay, messages) = (chat.user_id("jay"), &seen["messages"]);
    assert_eq!(seen["me"], json!(["ada", chat.open_id("ada", "ada")]));
    let greeting = json!({
        "text": "@_user_1 안녕", "chat": "group", "sender": [jay, chat.open_id("ada", "jay"), jay, "jay"],
        "mentions": [["ada", "bot", seen["me"][1]]], "root": null, "files": [], "forwarded": [],
    });
    assert_eq!(messages[0], greeting);
    assert_eq!([&messages[1]["root"], &messages[1]["files"]], [&json!(first.native_id), &json!(["picture", "notes"])]);
    assert_eq!([&messages[2]["chat"], &messages[2]["files"]], [&json!("p2p"), &json!(["speech"])]);
    assert_eq!(messages[3]["forwarded"], json!([r#"{"text":"by Friday"}"#]));
    assert_eq!(seen["presses"], json!([[chat.user_id("kim"), { "command": "/approve 1" }, chat.room_id(ROOM)]]));
    assert_eq!(json!([seen["isInChat"], seen["latest"], seen["refusal"]]), json!([true, last.native_id, 230_055]));
    assert!(seen["scopes"].as_array().unwrap().contains(&json!("im:message.group_msg")));

    let posts = chat.posts();
    assert_eq!((posts.len(), &posts[0].thread), (5, &Some(first.native_id)));
    assert_eq!((&posts[4].dm_with, &posts[4].files), (&Some(jay), &vec![("보고서.md".to_owned(), b"# ok".to_vec())]));
    assert_eq!(chat.private_notes(), ["Noted."]);
    assert_eq!(chat.reactions(), [(last.native_id, "OnIt".to_owned())]);
}
