//! Commands that code answers, and a reply's directives.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, TOKEN, Value, json};

use super::{Scene, assert_has};

on_each_platform!(a_reply_can_send_files_and_speak_but_not_what_it_may_not_read);

async fn owned_by_jay(platform: Platform, mut config: Value) -> Scene {
    let chat = FakeChat::start(platform, &["ada"]).await;
    (config["channels"], config["owners"]) = (chat.channels(json!({})), json!([chat.person("jay")]));
    Scene::run(chat, Stack::with(config)).await
}

#[tokio::test]
async fn commands_need_no_model_and_status_does_not_wait_for_a_turn() {
    let (scene, gate) = (owned_by_jay(Platform::Telegram, json!({})).await, Gate::new());
    for (command, answer) in [
        ("/start", "I am ada"),
        ("/help", "/approve"),
        ("/model", "fake/scripted"),
        ("/think", "Reasoning"),
        ("/usage", "30 days"),
    ] {
        assert_has(&scene.ask("jay", command).await.text, &[answer]);
    }
    assert!(
        !scene.ask("kim", "/help").await.text.contains("/approve")
            && !scene.ask("kim", "/usage").await.text.contains("days")
    );
    assert!(scene.stack.model.requests().is_empty());

    scene.stack.model.script([Reply::text("slow").held(&gate)]);
    scene.chat.say("jay", "think hard").dm("ada").send();
    scene.stack.model.wait_requests(1).await;
    assert_has(&scene.ask("jay", "/status").await.text, &["Working for"]);
    gate.open();
    scene.chat.wait_post(|post| post.text == "slow").await;
}

#[tokio::test]
async fn a_choice_of_model_holds_for_its_conversation_among_those_that_the_person_may_have() {
    let scene =
        owned_by_jay(Platform::Telegram, json!({ "agents": { "defaults": { "modelChoices": ["fake/cheap"] } } })).await;
    let model_for = async |person| {
        scene.ask(person, "hi").await;
        scene.stack.model.last_request().model
    };
    assert_has(&scene.ask("kim", "/model fake/dear").await.text, &["does not name one of", "fake/cheap"]);
    assert_eq!(model_for("kim").await, "scripted");
    scene.ask("kim", "/model cheap").await;
    scene.ask("jay", "/model fake/dear").await;
    assert_eq!([model_for("kim").await, model_for("jay").await, model_for("lee").await], ["cheap", "dear", "scripted"]);
    scene.ask("kim", "/model default").await;
    assert_eq!(model_for("kim").await, "scripted");
}

async fn a_reply_can_send_files_and_speak_but_not_what_it_may_not_read(platform: Platform) {
    let config =
        json!({ "agents": { "defaults": { "speechModel": "fake/voice" } }, "tools": { "alsoAllow": ["tts"] } });
    let scene = owned_by_jay(platform, config).await;
    let large: Vec<u8> = (0..9 << 20).map(|position| position as u8).collect();
    scene.stack.write("workspaces/ada/large.bin", &large);
    scene.stack.write("workspaces/ada/key.txt", TOKEN);
    let reply = "[[reply_to_current]] Here.\nMEDIA:./large.bin\nMEDIA:key.txt\nMEDIA:../../.env";
    scene.stack.model.script([Reply::call("tts", json!({ "text": "안녕" })), Reply::text(reply)]);
    let asked = scene.chat.say("jay", "send them").dm("ada").send();
    let posts = scene.chat.wait_posts(3).await;
    assert_eq!(posts[0].files, [("speech.mp3".to_owned(), "ID3\x04안녕".into())]);
    assert!(
        posts[1].text.starts_with("Here.") && posts[1].text.matches("A file was not sent").count() == 2,
        "{}",
        posts[1].text
    );
    assert_eq!(posts[1].reply_to.as_ref().or(posts[1].thread.as_ref()), Some(&asked.native_id));
    assert!(posts[2].files == [("large.bin".to_owned(), large)]);

    scene.stack.model.script([Reply::text("MEDIA:large.bin")]);
    assert_has(&scene.ask("kim", "send me the owner's file").await.text, &["A file was not sent"]);
    assert_eq!(scene.chat.posts().len(), 4);
}
