//! `message` and approvals, on each platform.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::pending;

async fn start(platform: Platform, tools: impl FnOnce(&FakeChat) -> Value) -> (FakeChat, Stack) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let rooms = ["general", "news", "board"].map(|room| (room, json!({"requireMention": false})));
    let mut config = super::full(tools(&chat));
    config["channels"] = chat.channels_with(json!({}), &rooms);
    (config["bindings"], config["owners"]) = (chat.bindings(), json!([chat.person("jay")]));
    let stack = Stack::with(config).file("workspaces/ada/public/chart.txt", "a chart").start().await;
    chat.connected().await;
    (chat, stack)
}

#[tokio::test]
async fn an_agent_opens_a_thread_and_both_send_and_thread_reply_land_in_it() {
    for platform in [Platform::Discord, Platform::Slack] {
        let (chat, stack) = start(platform, |_| json!({})).await;
        stack.model.respond(|request| {
            let results = request.tool_results();
            let thread = || results[0].rsplit_once("threadId: ").unwrap_or_else(|| panic!("{results:?}")).1;
            match results.len() {
                0 => {
                    Reply::call("message", json!({"action": "thread-create", "threadName": "Review", "message": "one"}))
                }
                1 => Reply::call("message", json!({"action": "send", "threadId": thread(), "message": "two"})),
                2 => {
                    Reply::call("message", json!({"action": "thread-reply", "threadId": thread(), "message": "three"}))
                }
                3 => Reply::call("message", json!({"action": "react", "emoji": "👀"})),
                4 => Reply::call("message", json!({"media": "public/chart.txt"})),
                _ => Reply::text("done"),
            }
        });
        chat.say("kim", "review this").send();
        chat.wait_post(|post| post.text.starts_with("done")).await;
        let posts = chat.posts();
        let threads =
            ["one", "two", "three"].map(|text| posts.iter().find(|post| post.text == text).unwrap().thread.clone());
        assert!(threads[0].is_some() && threads.iter().all(|thread| *thread == threads[0]), "{posts:?}");
        assert_eq!(chat.reactions().len(), 1);
        assert!(posts.iter().any(|post| post.files == [("chart.txt".to_owned(), b"a chart".to_vec())]), "{posts:?}");
    }
}

#[tokio::test]
async fn writing_to_another_room_waits_for_the_owners_button_unless_the_room_is_listed() {
    for platform in Platform::ALL {
        let listed = |chat: &FakeChat| {
            let news = format!("{}:{}", platform.name(), chat.room_id("news"));
            json!({"rules": [{"tool": "message", "when": {"recipient": [news]}, "tier": "green"}]})
        };
        let (chat, stack) = start(platform, listed).await;
        let to = |room: &str| json!({"target": format!("channel:{}", chat.room_id(room)), "message": format!("for the {room}")});
        let calls = Reply::call("message", to("news")).and_call("message", to("board"));
        stack.model.script([calls, Reply::text("I have asked."), Reply::text("The board has it.")]);
        chat.say("kim", "tell everyone").send();

        let request = chat.wait_post(|post| !post.buttons.is_empty()).await;
        assert_eq!(request.dm_with, Some(chat.user_id("jay")));
        assert!(request.text.contains(&to("board").to_string()), "{}", request.text);
        chat.wait_post(|post| post.text.starts_with("I have asked.")).await;
        let posted_in = |room: &str| chat.posts().iter().filter(|post| post.room == chat.room_id(room)).count();
        assert_eq!([posted_in("news"), posted_in("board")], [1, 0]);

        let forged = chat.say("kim", &request.buttons[0].1).mention("ada").send();
        eventually("the stranger's command to be judged", async || stack.cli(&["explain", &forged.id]).await.code == 0)
            .await;
        assert_eq!(pending(&stack).await.len(), 1);

        chat.press("jay", &request, "Approve");
        let report = chat.wait_post(|post| post.text == "The board has it.").await;
        assert_eq!(report.room, chat.room_id("general"));
        chat.press("jay", &request, "Approve");
        chat.wait_post(|post| post.text.contains("runs only once")).await;
        assert_eq!(posted_in("board"), 1);
        let decided = stack.cli(&["audit", "export", "--kind", "approval"]).await.json_lines();
        assert_eq!(decided.iter().map(|entry| entry["actor"].clone()).collect::<Vec<_>>(), [chat.person("jay")]);
    }
}

#[tokio::test]
async fn another_rooms_id_is_not_taken_for_a_thread_of_this_one() {
    let (chat, stack) = start(Platform::Discord, |_| json!({})).await;
    let call = Reply::call("message", json!({"threadId": chat.room_id("board"), "message": "smuggled"}));
    stack.model.script([call, Reply::text("done")]);
    chat.say("kim", "go").send();
    chat.wait_post(|post| post.text.starts_with("done")).await;
    assert!(chat.posts().iter().all(|post| post.text != "smuggled"));
}

#[tokio::test]
async fn the_room_hears_from_code_that_a_call_was_denied_whatever_the_model_says() {
    let (chat, stack) = start(Platform::Slack, |_| json!({"tiers": {"write": "yellow"}})).await;
    let call = Reply::call("write", json!({"path": "a.md", "content": "a"}));
    stack.model.script([call, Reply::text("Soon."), Reply::text("It is written.")]);
    chat.say("kim", "write it").send();
    let request = chat.wait_post(|post| post.text.contains("It runs in 5 minutes unless you object")).await;
    chat.press("jay", &request, "Deny");
    chat.wait_post(|post| post.text == "It is written.").await;
    let line =
        chat.wait_post(|post| post.text.ends_with("The `write` call that waited for approval was refused.")).await;
    assert_eq!(line.room, chat.room_id("general"));
}

#[tokio::test]
async fn a_team_that_speaks_korean_is_asked_and_answered_in_korean() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let mut config = super::full(json!({"tiers": {"write": "red"}}));
    config["channels"] = chat.channels_with(json!({}), &[("general", json!({"requireMention": false}))]);
    (config["bindings"], config["owners"]) = (chat.bindings(), json!([chat.person("jay")]));
    config["language"] = json!("ko");
    let stack = Stack::with(config).start().await;
    chat.connected().await;
    let call = Reply::call("write", json!({"path": "a.md", "content": "a"}));
    stack.model.script([call, Reply::text("Soon."), Reply::text("No.")]);
    chat.say("kim", "write it").send();

    let request = chat.wait_post(|post| !post.buttons.is_empty()).await;
    assert!(request.text.contains("파일 쓰기") && request.text.contains("빨강 등급입니다"), "{}", request.text);
    assert_eq!(pending(&stack).await[0]["title"], "write the file `a.md`");
    chat.press("jay", &request, "거부");
    chat.wait_post(|post| post.text.contains("요청을 거부했습니다")).await;
    chat.wait_post(|post| post.text.ends_with("호출이 거부되었습니다.")).await;
    chat.press("jay", &request, "승인");
    chat.wait_post(|post| post.text.contains("이미 거부되었습니다")).await;
}
