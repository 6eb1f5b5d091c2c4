//! The outbox, when the platform or the gateway fails.

use guildhall_proto::common::{Address, DeliveryStatus, Outbound, OutboundFile};
use guildhall_tests::platforms::{FakeChat, Fault, Platform, ROOM};
use guildhall_tests::{Stack, json};

use super::{Scene, account_where, paragraphs};

on_each_platform!(
    a_rate_limit_or_an_outage_resumes_at_the_same_part_and_keeps_order,
    a_send_whose_outcome_is_unknown_is_checked_or_else_resent_once,
    a_standby_finishes_the_reply_of_a_killed_gateway,
    what_is_refused_is_listed_and_can_be_retried_from_where_it_stopped,
    files_follow_the_text_and_a_person_can_be_written_to_by_id,
    a_named_thread_is_opened_once,
    a_reply_that_is_nested_too_deep_is_posted_whole_as_it_was_written,
    a_reply_to_a_deleted_message_is_still_posted,
);

async fn short_parts(platform: Platform) -> Scene {
    Scene::with(platform, json!({ "textChunkLimit": 100 })).await
}

async fn a_rate_limit_or_an_outage_resumes_at_the_same_part_and_keeps_order(platform: Platform) {
    let (scene, parts) = (short_parts(platform).await, paragraphs(4));
    scene.chat.fail_post(2, Fault::RateLimit);
    scene.chat.fail_post(4, Fault::Outage);
    scene.queue(&scene.outbound("first", &parts[..3].join("\n\n"))).await;
    scene.deliver(&scene.outbound("second", &parts[3])).await;

    assert_eq!((scene.texts(), scene.chat.post_attempts()), (parts, 6));
    let delivery = scene.ended("first").await;
    assert_eq!((delivery.status(), delivery.posted_ids.len(), &*delivery.detail), (DeliveryStatus::Sent, 3, ""));
}

async fn a_send_whose_outcome_is_unknown_is_checked_or_else_resent_once(platform: Platform) {
    let scene = Scene::start(platform).await;
    scene.chat.fail_post(1, Fault::LoseRequest);
    scene.deliver(&scene.outbound("lost", "never arrived")).await;
    scene.chat.fail_post(1, Fault::LoseAnswer);
    let delivery = scene.deliver(&scene.outbound("unconfirmed", "arrived")).await;

    assert_eq!(delivery.status(), DeliveryStatus::Sent);
    assert!(delivery.detail.contains("the outcome of part 1 was unknown"), "{}", delivery.detail);
    assert_eq!(delivery.detail.contains("may appear twice"), platform == Platform::Telegram);
    match platform {
        Platform::Telegram => assert_eq!(scene.texts(), ["never arrived", "arrived", "arrived"]),
        _ => assert_eq!(scene.texts(), ["never arrived", "arrived"]),
    }
}

async fn a_standby_finishes_the_reply_of_a_killed_gateway(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let channels = chat.channels_with(json!({ "textChunkLimit": 100 }), &[(ROOM, json!({ "requireMention": false }))]);
    let scene = Scene::run(chat, Stack::with(json!({ "channels": channels })).split()).await;
    scene.stack.replica("gateway", &[]).await;
    let status = account_where(&scene.stack, |account| account["standbys"] == 1).await;
    let holder = scene.stack.process("gateway").id();
    assert!(status["holder"].as_str().unwrap().ends_with(&format!(":{holder}")));
    assert!(scene.chat.listeners("ada") <= 1 && scene.chat.poll_conflicts() == 0);

    let mut parts = paragraphs(4);
    scene.stack.model.script([guildhall_tests::Reply::text(parts.join("\n\n"))]);
    scene.chat.fail_post(2, Fault::Hang);
    scene.chat.say("jay", "write").send();
    scene.chat.wait_posts(2).await;
    scene.stack.kill("gateway");

    if platform == Platform::Telegram {
        parts.insert(1, parts[1].clone());
    }
    assert_eq!(scene.settled_posts().await.into_iter().map(|post| post.text).collect::<Vec<_>>(), parts);
}

async fn what_is_refused_is_listed_and_can_be_retried_from_where_it_stopped(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let channels = chat.channels_with(json!({ "textChunkLimit": 100 }), &[(ROOM, json!({}))]);
    let config = json!({ "channels": channels, "owners": [chat.person("jay")] });
    let (scene, parts) = (Scene::run(chat, Stack::with(config)).await, paragraphs(4));
    scene.chat.fail_post(2, Fault::Refuse);
    let dead = scene.deliver(&scene.outbound("poison", &parts[..3].join("\n\n"))).await;
    assert_eq!(dead.status(), DeliveryStatus::Dead);
    scene.deliver(&scene.outbound("behind", &parts[3])).await;
    scene.chat.wait_post(|post| post.dm_with.is_some() && post.text.contains("could not be delivered")).await;

    let listed = scene.stack.cli(&["channels", "dead-letters", "--json"]).await.ok().json();
    let letter = &listed["deadLetters"][0];
    assert_eq!(
        [&letter["id"], &letter["partsPosted"], &letter["reason"]],
        [&json!("poison"), &json!(1), &json!(dead.detail)]
    );
    scene.stack.cli(&["channels", "retry", "poison"]).await.ok();
    assert_eq!(scene.ended("poison").await.status(), DeliveryStatus::Sent);
    let in_room = scene.chat.posts().into_iter().filter(|post| post.dm_with.is_none()).map(|post| post.text);
    assert_eq!(in_room.collect::<Vec<_>>(), [0, 3, 1, 2].map(|position| parts[position].clone()));

    let again = scene.stack.cli(&["channels", "retry", "poison"]).await;
    assert!(again.code == 1 && again.stderr.contains("no dead letter"), "{again:?}");
}

async fn files_follow_the_text_and_a_person_can_be_written_to_by_id(platform: Platform) {
    let scene = Scene::start(platform).await;
    let files = [("보고서 1.md", b"# ok".to_vec()), ("chart.png", b"\x89PNG\r\n\r\n".to_vec())]
        .map(|(name, bytes)| (name.to_owned(), bytes));
    let address = Address { conversation_id: String::new(), user_id: scene.chat.user_id("jay"), ..scene.address(ROOM) };
    let attached = files
        .iter()
        .cloned()
        .map(|(name, content)| OutboundFile { name, content, ..OutboundFile::default() })
        .collect();
    scene.deliver(&Outbound { address: Some(address), files: attached, ..scene.outbound("files", "Here.") }).await;

    let posts = scene.chat.posts();
    assert_eq!(posts[0].text, "Here.");
    assert_eq!(posts.iter().flat_map(|post| post.files.clone()).collect::<Vec<_>>(), files);
    assert!(posts.iter().all(|post| post.dm_with == Some(scene.chat.user_id("jay"))));
}

async fn a_named_thread_is_opened_once(platform: Platform) {
    let (scene, parts) = (short_parts(platform).await, paragraphs(2));
    let question = scene.chat.say("jay", "an article").room("unheard").send().native_id;
    let on_message =
        Address { reply_to_id: question.clone(), new_thread_name: "Review".to_owned(), ..scene.address("unheard") };
    for id in ["report", "verdict"] {
        scene.deliver(&Outbound { address: Some(on_message.clone()), ..scene.outbound(id, id) }).await;
    }
    for post in scene.chat.posts() {
        assert_eq!(if platform == Platform::Telegram { post.reply_to } else { post.thread }, Some(question.clone()));
    }

    let free = Address { new_thread_name: "긴 제목 ".repeat(40), ..scene.address("forum") };
    scene.chat.fail_post(2, Fault::Outage);
    let delivery =
        scene.deliver(&Outbound { address: Some(free), ..scene.outbound("topic", &parts.join("\n\n")) }).await;
    let in_thread = scene.chat.posts().into_iter().filter(|post| post.thread.as_ref() == Some(&delivery.thread_id));
    assert_eq!(in_thread.map(|post| post.text).collect::<Vec<_>>(), parts);
    assert_eq!(scene.chat.threads().iter().filter(|thread| thread.room == scene.chat.room_id("forum")).count(), 1);
}

async fn a_reply_to_a_deleted_message_is_still_posted(platform: Platform) {
    let scene = Scene::with(platform, json!({ "replyToMode": "first", "textChunkLimit": 100 })).await;
    let [kept, deleted] = ["kept", "deleted"].map(|text| scene.chat.say("jay", text).room("unheard").send());
    scene.chat.delete(&deleted);
    for said in [&kept, &deleted] {
        let address = Some(Address { reply_to_id: said.native_id.clone(), ..scene.address("unheard") });
        scene.deliver(&Outbound { address, ..scene.outbound(&said.id, &paragraphs(2).join("\n\n")) }).await;
    }
    let posts = scene.chat.posts();
    let links: Vec<_> = posts.iter().map(|post| post.reply_to.as_ref().or(post.thread.as_ref())).collect();
    let (kept, deleted) = (Some(&kept.native_id), Some(&deleted.native_id));
    assert_eq!(
        links,
        if platform == Platform::Slack { [kept, kept, deleted, deleted] } else { [kept, None, None, None] }
    );
}

#[tokio::test]
async fn dead_letters_are_paged_newest_first_and_can_be_discarded() {
    let scene = Scene::start(Platform::Slack).await;
    scene.chat.remove_bot("ada", ROOM);
    for number in 0..25 {
        scene.queue(&scene.outbound(&number.to_string(), "hello")).await;
    }
    assert!(scene.ended("24").await.detail.contains("/invite"));
    let listed = scene.stack.cli(&["channels", "dead-letters", "--json"]).await.json();
    let ids =
        listed["deadLetters"].as_array().unwrap().iter().map(|letter| letter["id"].as_str().unwrap().parse().unwrap());
    assert_eq!(ids.collect::<Vec<u32>>(), (0..25).rev().collect::<Vec<_>>());

    scene.stack.cli(&["channels", "discard", "0"]).await.ok();
    scene.chat.add_bot("ada", ROOM);
    scene.stack.cli(&["channels", "retry", "--all"]).await.ok();
    assert_eq!(scene.ended("24").await.status(), DeliveryStatus::Sent);
    assert_eq!(scene.texts().len(), 24);
    assert_eq!(scene.stack.cli(&["channels", "dead-letters"]).await.stdout, "No dead letters.\n");
}

async fn a_reply_that_is_nested_too_deep_is_posted_whole_as_it_was_written(platform: Platform) {
    let scene = Scene::start(platform).await;
    let delivery =
        scene.deliver(&scene.outbound("deep", &format!("{}가\n{}", "- ".repeat(1000), "나\n".repeat(3500)))).await;
    assert_eq!(delivery.status(), DeliveryStatus::Sent);
    let posted = scene.texts().concat();
    assert_eq!(['-', '가', '나'].map(|mark| posted.matches(mark).count()), [1000, 1, 3500]);
    assert!(delivery.posted_ids.len() <= 6, "{}", delivery.posted_ids.len());
}
