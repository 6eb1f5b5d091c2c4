//! WhatsApp's receipts, and its 24-hour window.

use guildhall_proto::common::{Delivery, DeliveryStatus, Outbound, PostState};
use guildhall_store::gateway::PrivateChat;
use guildhall_store::{Commit, Store};
use guildhall_tests::platforms::{FakeChat, Fault, Platform};
use guildhall_tests::{Reply, Stack, eventually, json};

use super::whatsapp::{explained, hours_ago, post_to};
use super::{Scene, assert_has, paragraphs};

async fn store(scene: &Scene) -> Store {
    Store::connect(&scene.stack.redis.url(), "guildhall").await.unwrap()
}

async fn delivery_where(scene: &Scene, id: &str, is_it: impl Fn(&Delivery) -> bool) -> Delivery {
    let store = store(scene).await;
    eventually(&format!("a change in {id}"), async || store.delivery(&id.into()).await.unwrap().filter(&is_it)).await
}

async fn waiting(scene: &Scene, post: &Outbound) -> Delivery {
    scene.queue(post).await;
    delivery_where(scene, &post.id, |delivery| delivery.wait_time.is_some()).await
}

#[tokio::test]
async fn receipts_show_in_explain_and_only_the_part_that_failed_later_is_sent_again() {
    let (scene, parts) = (Scene::with(Platform::WhatsApp, json!({ "textChunkLimit": 100 })).await, paragraphs(3));
    let said = scene.chat.say("jay", "hello").dm("ada").send();
    let answer = scene.answer_to("hello").await;
    explained(&scene, &said.id, "receipt: delivered at").await;
    scene.chat.receipt(&answer, "read");
    scene.chat.receipt(&answer, "sent");

    scene.chat.fail_post_later(2, 131_026);
    scene.stack.model.script([Reply::text(parts.join("\n\n"))]);
    let long = scene.chat.say("jay", "write").dm("ada").send();
    let report = explained(&scene, &long.id, "delivery: dead").await;
    assert_has(&report, &["receipt: failed", "part 2 did not arrive: Meta answered 131026", "may not be on WhatsApp"]);
    let earlier = scene.stack.cli(&["explain", &said.id, "--json"]).await.json();
    assert_eq!(earlier["turns"][0]["delivery"]["receipt"], "read");

    scene.stack.cli(&["channels", "retry", "--all"]).await.ok();
    assert_has(&explained(&scene, &long.id, "receipt: delivered").await, &["delivery: sent, 3 posted"]);
    assert_eq!(scene.texts()[1..], [0, 2, 1].map(|position| parts[position].clone()));
}

#[tokio::test]
async fn a_post_whose_answer_is_lost_is_found_by_its_receipt_and_a_rate_limit_is_waited_out() {
    let scene = Scene::start(Platform::WhatsApp).await;
    scene.ask("jay", "hello").await;
    scene.chat.fail_post(1, Fault::LoseAnswer);
    assert_has(&scene.deliver(&post_to(&scene, "jay", "lost", "once")).await.detail, &["it was found posted"]);
    delivery_where(&scene, "lost", |delivery| delivery.receipt() == PostState::Delivered).await;
    scene.chat.fail_post(1, Fault::RateLimit);
    scene.deliver(&post_to(&scene, "jay", "limited", "later")).await;
    assert_eq!(scene.texts(), ["re: hello", "once", "later"]);

    scene.chat.fail_post(1, Fault::Refuse);
    assert_has(&scene.deliver(&post_to(&scene, "jay", "refused", "no")).await.detail, &["listed under To"]);
}

#[tokio::test]
async fn outside_the_window_posts_wait_in_view_through_a_restart_and_go_first_when_the_person_writes() {
    let scene = Scene::start(Platform::WhatsApp).await;
    scene.stack.model.script([Reply::text("late answer")]);
    let late = scene.chat.say("jay", "hello").dm("ada").fields(hours_ago(25)).send();
    assert_has(&explained(&scene, &late.id, "delivery: waiting since").await, &["waits for the person to write"]);
    let audience = format!("person:{}", scene.chat.person("jay"));
    waiting(&scene, &Outbound { unprompted_for: audience, ..post_to(&scene, "jay", "brief", "오늘은 비") }).await;
    assert_has(
        &scene.stack.cli(&["channels", "status"]).await.stdout,
        &["posts wait until", &scene.chat.person("jay")],
    );
    assert_eq!(scene.chat.post_attempts(), 0);

    // A post that has waited a week becomes a dead letter.
    let chat = PrivateChat::new(&"whatsapp:ada".into(), &scene.chat.user_id("kim"));
    let (old, since) =
        (post_to(&scene, "kim", "old", "old"), jiff::Timestamp::now() - jiff::SignedDuration::from_hours(169));
    let (status, wait_time) = (DeliveryStatus::Sending.into(), Some(guildhall_proto::stamp(since)));
    let record = Delivery { id: "old".into(), status, wait_time, ..Delivery::default() };
    Commit::new().record_delivery(&record).hold_post(&chat, &old, since, None).run(&store(&scene).await).await.unwrap();
    scene.stack.kill("up");
    scene.chat.say("jay", "I am back").dm("ada").send();
    scene.stack.spawn("up").await;
    assert_has(&scene.ended("old").await.detail, &["did not write within 7 days"]);

    scene.answer_to("I am back").await;
    let texts = scene.texts();
    assert_has(&texts[0], &["_Written at 2", "late answer"]);
    assert_has(&texts[1], &["_작성 시각: 2", "오늘은 비"]);
    assert_eq!(texts.len(), 3);
    assert_eq!(scene.stack.model.last_request().last_user_text().matches("오늘은 비").count(), 1);
    assert_has(&explained(&scene, &late.id, "receipt: delivered").await, &["it waited for the person to write"]);
    assert!(!scene.stack.cli(&["channels", "status"]).await.stdout.contains("posts wait"));

    // Meta has the last word on whether the window is open.
    scene.chat.fail_post_later(1, 131_047);
    waiting(&scene, &post_to(&scene, "jay", "misjudged", "once more")).await;
    scene.chat.say("jay", "again").dm("ada").send();
    scene.chat.wait_post(|post| post.text.ends_with("once more")).await;
}

#[tokio::test]
async fn a_template_carries_a_short_post_and_announces_a_long_one() {
    let template = json!({ "name": "named_update", "language": "en", "variable": "news" });
    let scene = Scene::with(Platform::WhatsApp, json!({ "template": template })).await;
    let short = scene.deliver(&post_to(&scene, "jay", "short", "**Stove**\n\n- turn it off")).await;
    assert_eq!((short.status(), &*short.detail), (DeliveryStatus::Sent, "it went in a template"));
    assert_eq!(scene.texts(), ["An update: Stove · • turn it off Reply to go on."]);

    let long = "Rain all day. ".repeat(100) + "The end.";
    assert_has(&waiting(&scene, &post_to(&scene, "jay", "long", &long)).await.detail, &["to announce it"]);
    assert!(scene.texts()[1].ends_with("… Reply to go on."));
    scene.chat.fail_post_later(1, 131_042);
    let unpaid = waiting(&scene, &post_to(&scene, "jay", "unpaid", "Milk")).await;
    assert_has(&unpaid.detail, &["its template did not arrive", "add a payment method"]);

    scene.chat.say("jay", "go on").dm("ada").send();
    scene.answer_to("go on").await;
    let texts = scene.texts();
    assert!(texts.len() == 5 && texts[2].ends_with(&long) && texts[3].ends_with("Milk"), "{texts:#?}");
}

#[tokio::test]
async fn forgetting_a_person_removes_the_posts_that_wait_and_the_copies_of_their_messages() {
    let chat = FakeChat::start(Platform::WhatsApp, &["ada"]).await;
    let config = json!({ "channels": chat.channels(json!({})), "owners": [chat.person("jay")] });
    let scene = Scene::run(chat, Stack::with(config)).await;
    let said = scene.chat.say("kim", "my secret").dm("ada").fields(hours_ago(30)).send();
    explained(&scene, &said.id, "delivery: waiting since").await;

    let (store, person) = (store(&scene).await, scene.chat.person("kim"));
    assert!(store.message_copy(&said.native_id, &person.as_str().into()).await.unwrap().is_some());
    scene.stack.cli(&["memory", "forget", &person.replace(':', ":+")]).await.ok();
    let pattern = guildhall_tests::key(format!("channel:*{}*", scene.chat.user_id("kim")));
    let mut redis = scene.stack.redis.connection().await;
    let left: Vec<String> = redis::cmd("KEYS").arg(pattern).query_async(&mut redis).await.unwrap();
    assert_eq!((left, store.waiting_chats(jiff::Timestamp::MAX).await.unwrap()), (Vec::new(), Vec::new()));
}
