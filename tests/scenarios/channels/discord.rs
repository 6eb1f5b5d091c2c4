//! What only Discord has.

use guildhall_proto::common::{Address, DeliveryStatus, Outbound};
use guildhall_proto::router::Outcome;
use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Stack, eventually, json};

use super::{Scene, account_where, has_problem};

#[tokio::test]
async fn a_dropped_connection_is_resumed_and_misses_nothing() {
    let scene = Scene::start(Platform::Discord).await;
    scene.settled_posts().await;
    scene.chat.cut_connections();
    scene.chat.say("jay", "in the gap").send();
    scene.answer_to("in the gap").await;
    assert_eq!((scene.chat.logins(), scene.chat.resumes()), (1, 1));
}

#[tokio::test]
async fn what_was_posted_while_no_gateway_ran_is_answered_once_and_older_talk_is_not() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let open = json!({ "requireMention": false });
    let rooms =
        [(ROOM, open.clone()), ("staff", json!({ "requireMention": false, "roles": ["7"] })), ("busy", json!({}))];
    let config = json!({ "channels": chat.channels_with(json!({ "rateLimit": { "messages": 999, "windowSeconds": 1 } }), &rooms) });
    chat.say("jay", "before the bot came").send();
    let scene = Scene::run(chat, Stack::with(config).split()).await;
    let chat = &scene.chat;
    let first = chat.say("jay", "live").send();
    chat.say("kim", "live in private").dm("ada").send();
    chat.wait_posts(2).await;
    assert_eq!(scene.stack.process("gateway").stop().await, Some(0));

    chat.say("jay", "missed").send();
    chat.say("jay", "missed in a new thread").thread_of(&first).send();
    chat.say("kim", "missed in private").dm("ada").send();
    chat.say("lee", "missed with a role").room("staff").role("7").send();
    let no_role = chat.say("eve", "missed without one").room("staff").send();
    for _ in 0..100 {
        chat.say("jay", "chatter").room("busy").send();
    }
    chat.say("jay", "missed on page two").room("busy").mention("ada").send();
    scene.stack.spawn("gateway").await;

    for words in ["missed", "missed in a new thread", "missed in private", "missed with a role", "missed on page two"] {
        scene.answer_to(words).await;
    }
    assert_eq!(scene.explain(&no_role).await.decision.unwrap().outcome(), Outcome::Drop);
    assert_eq!(scene.settled_posts().await.len(), 7);
}

#[tokio::test]
async fn an_auto_thread_is_opened_on_the_question_and_needs_no_further_mention() {
    let scene = Scene::pair(Platform::Discord, json!({}), &[(ROOM, json!({ "autoThread": true }))]).await;
    let question = scene.chat.say("jay", "how do I deploy?").mention("bob").send();
    assert_eq!(scene.answer_to("deploy?").await.thread, Some(question.native_id.clone()));
    scene.chat.say("jay", "and then?").thread_of(&question).send();
    let next = scene.answer_to("and then?").await;
    assert_eq!((&*next.bot, next.thread), ("bob", Some(question.native_id)));
    assert_eq!(scene.chat.threads().len(), 1);
}

#[tokio::test]
async fn a_forum_post_is_answered_in_itself_and_a_bots_role_mentions_the_bot() {
    let scene = Scene::pair(Platform::Discord, json!({}), &[("forum", json!({}))]).await;
    let text = format!("{} a new post", scene.chat.role_mention("bob"));
    scene.chat.say("jay", &text).room("forum").thread("8001").send();
    let answer = scene.answer_to("@bob a new post").await;
    assert_eq!((&*answer.bot, answer.thread.as_deref()), ("bob", Some("8001")));
}

#[tokio::test]
async fn a_thread_of_another_room_is_not_posted_to() {
    let scene = Scene::start(Platform::Discord).await;
    scene.chat.say("jay", "private plans").room("staff").thread("8001").send();
    for thread_id in ["8001".to_owned(), scene.chat.room_id("staff"), "../../users/@me".to_owned()] {
        let address = Some(Address { thread_id: thread_id.clone(), ..scene.address(ROOM) });
        let delivery = scene.deliver(&Outbound { address, ..scene.outbound(&thread_id, "hello") }).await;
        assert_eq!(delivery.status(), DeliveryStatus::Dead, "{thread_id}");
    }
    assert_eq!(scene.chat.posts(), []);
}

#[tokio::test]
async fn a_login_without_the_intent_says_where_to_turn_it_on() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    chat.restrict("ada");
    let stack = Stack::with(json!({ "channels": chat.channels(json!({})) })).start().await;
    account_where(&stack, has_problem("Privileged Gateway Intents")).await;
}

#[tokio::test]
async fn the_guilds_commands_are_offered_by_its_own_bot() {
    let chat = FakeChat::start(Platform::Discord, &["ada", "bob"]).await;
    let rooms = json!({ "discord": { "accountId": "ada", "submissions": chat.room_id(ROOM) } });
    let config = json!({ "channels": chat.channels(json!({})), "guild": { "herald": "ada", "rooms": rooms } });
    let scene = Scene::run(chat, Stack::with(config)).await;
    eventually("the menus", async || ["ada", "bob"].iter().all(|bot| !scene.chat.menu(bot).is_empty())).await;
    assert_eq!(["ada", "bob"].map(|bot| scene.chat.menu(bot).contains(&"submit".to_owned())), [true, false]);
}

#[tokio::test]
async fn a_slash_command_brings_its_text_and_its_file() {
    let scene = Scene::start(Platform::Discord).await;
    scene.chat.say("jay", "/submit my draft").file("draft.md", "# Draft").slash("ada").dm("ada").send();
    scene.answer_to("/submit my draft").await;
    assert!(scene.stack.model.last_request().contains("draft.md"));
    eventually("the command's echo", async || scene.chat.private_notes() == ["/submit my draft"]).await;
}

#[tokio::test]
async fn a_close_with_no_code_is_resumed_and_4003_gets_a_new_login() {
    let scene = Scene::start(Platform::Discord).await;
    for (code, logins_and_resumes) in [(0, (1, 1)), (4003, (2, 1))] {
        scene.chat.dismiss_connections(code);
        eventually("a new connection", async || (scene.chat.logins(), scene.chat.resumes()) == logins_and_resumes)
            .await;
        scene.told(scene.chat.say("jay", "still there?")).await;
    }
    assert!(!scene.stack.logs().contains("heartbeats"));
}

#[tokio::test]
async fn the_probe_names_a_room_where_the_bot_may_not_post() {
    let scene = Scene::start(Platform::Discord).await;
    scene.chat.mute(ROOM);
    let probed = scene.stack.cli(&["channels", "status", "--probe"]).await;
    assert!(probed.code == 1 && probed.stdout.contains("give the bot's role Send Messages in"), "{probed:?}");
}
