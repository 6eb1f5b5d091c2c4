//! What only WhatsApp has: its webhook, its kinds of message, and its numbers.

use std::collections::BTreeSet;

use guildhall_proto::common::{Address, Button, DeliveryStatus, Outbound, OutboundFile};
use guildhall_tests::platforms::whatsapp::{ACCESS_TOKEN, APP_SECRET, signed};
use guildhall_tests::platforms::{Exchange, FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, http, json};

use super::{Scene, assert_has};
use crate::spine::clients::python_client;

/// The fields that make a message as old as this.
pub(super) fn hours_ago(hours: i64) -> Value {
    json!({ "timestamp": (jiff::Timestamp::now().as_second() - hours * 3600).to_string() })
}

/// A post by `ada` to a person.
pub(super) fn post_to(scene: &Scene, person: &str, id: &str, text: &str) -> Outbound {
    let address = Address { conversation_id: String::new(), user_id: scene.chat.user_id(person), ..scene.address("") };
    Outbound { address: Some(address), ..scene.outbound(id, text) }
}

/// Waits until `explain` says this of a message, and returns all that it says.
pub(super) async fn explained(scene: &Scene, id: &str, words: &str) -> String {
    let explain = async || Some(scene.stack.cli(&["explain", id]).await.stdout).filter(|text| text.contains(words));
    eventually(&format!("`{words}` in explain"), explain).await
}

/// As a person writes it, such as `+82 10-1234-5678`.
fn written(chat: &FakeChat, person: &str) -> String {
    let digits = chat.user_id(person);
    format!("+{} {}-{}-{}", &digits[..2], &digits[2..4], &digits[4..8], &digits[8..])
}

fn events(chat: &FakeChat) -> Vec<Value> {
    chat.traffic().into_iter().filter(|it| it.method == "EVENT").map(|it| it.response).collect()
}

fn buttons(pairs: &[(&str, &str)]) -> Vec<Button> {
    pairs.iter().map(|(label, command)| Button { label: (*label).into(), command: (*command).into() }).collect()
}

#[tokio::test]
async fn a_request_that_is_unsigned_replayed_stale_or_oversized_is_explained_and_starts_no_turn() {
    let scene = Scene::start(Platform::WhatsApp).await;
    let url = scene.stack.url("/platforms/whatsapp");
    scene.ask("jay", "genuine").await;
    let genuine = events(&scene.chat).remove(0);
    let changed = |id: &str, pointer: &str, value: Value| {
        let mut event = genuine.clone();
        event["entry"][0]["changes"][0]["value"]["messages"][0]["id"] = id.into();
        *event["entry"][0]["changes"][0]["value"].pointer_mut(pointer).unwrap() = value;
        signed(&event)
    };
    let written_at = |id: &str, hours: i64| changed(id, "/messages/0/timestamp", hours_ago(hours)["timestamp"].take());
    let (fresh, signature) = written_at("wamid.fresh", 0);

    for ((body, signature), status, reason) in [
        ((fresh.clone(), String::new()), 401, "(unsigned)"),
        ((fresh.replace("genuine", "altered"), signature), 401, "not made with appSecret"),
        (signed(&genuine), 200, "(replayed)"),
        (written_at("wamid.old", 11 * 24), 400, "(stale)"),
        (changed("wamid.other", "/metadata/phone_number_id", "123456123".into()), 200, "(unknown-address)"),
        (signed(&json!({ "object": "page" })), 400, "(unreadable)"),
    ] {
        let answer = http().post(&url).header("x-hub-signature-256", signature).body(body).send().await.unwrap();
        assert_eq!(answer.status(), status, "{reason}");
        explained(&scene, answer.text().await.unwrap().rsplit(' ').next().unwrap(), reason).await;
    }
    // The gateway answers before it has read the body, so the sender may see only a broken connection.
    http().post(&url).body(vec![b' '; (3 << 20) + 1]).send().await.ok();
    assert_has(&scene.stack.cli(&["explain", "--recent"]).await.stdout, &["oversized"]);
    let handshake = http().get(format!("{url}?hub.mode=subscribe&hub.challenge=7&hub.verify_token=guess"));
    assert_eq!(handshake.send().await.unwrap().status(), 401);
    assert_eq!(scene.stack.model.requests().len(), 1);

    // Meta sends a message again for a week, and one that comes so late is still answered.
    scene.chat.say("jay", "are you there?").dm("ada").fields(hours_ago(6 * 24)).send();
    scene.chat.wait_posts(2).await;
    assert_has(scene.stack.model.last_request().last_user_text(), &["are you there?", "written 144 h 0 min ago"]);
}

#[tokio::test]
async fn one_address_serves_two_numbers_and_people_are_known_however_their_numbers_are_written() {
    let chat = FakeChat::start(Platform::WhatsApp, &["ada", "bob"]).await;
    let account = |bot: &str| json!({ "phoneNumberId": chat.tokens(bot)["phoneNumberId"] });
    let config = json!({
        "agents": { "list": [{ "id": "ada" }, { "id": "bob" }] },
        "owners": [format!("whatsapp:{}", written(&chat, "jay"))],
        "bindings": chat.bindings(),
        "channels": chat.channels_with(json!({
            "dmPolicy": "pairing",
            "allowFrom": [written(&chat, "kim"), "010-1234-5678"],
            "accessToken": "${WHATSAPP_ACCESS_TOKEN}",
            "accounts": { "ada": account("ada"), "bob": account("bob") },
        }), &[]),
    });
    let stack = Stack::with(config).env("WHATSAPP_ACCESS_TOKEN", ACCESS_TOKEN).env("WHATSAPP_APP_SECRET", APP_SECRET);
    let scene = Scene::run(chat, stack).await;
    let lint = scene.stack.cli(&["doctor", "--lint", "--json"]).await.json();
    let codes: Vec<&Value> = lint["findings"].as_array().unwrap().iter().map(|finding| &finding["code"]).collect();
    assert!(!codes.is_empty() && codes.iter().all(|code| *code == "not-an-id"), "{lint:#}");

    for (person, bot) in [("jay", "ada"), ("kim", "bob")] {
        scene.chat.say(person, person).dm(bot).send();
        assert_eq!(scene.answer_to(person).await.bot, bot);
    }
    eventually("the menu", async || scene.chat.menu("bob").contains(&"new".to_owned())).await;

    // A stranger who hides their number is paired under the id that Meta gives them.
    let id = scene.chat.hide_number("eve");
    scene.chat.say("eve", "hello").dm("ada").send();
    let offer = scene.chat.wait_post(|post| post.dm_with == Some(scene.chat.user_id("eve"))).await;
    let pairing = scene.stack.cli(&["pairing", "list", "--json"]).await.json()["pairings"][0].take();
    assert_eq!(pairing["person"], format!("whatsapp:{id}"));
    assert_has(&offer.text, &[pairing["code"].as_str().unwrap()]);
    scene.stack.cli(&["pairing", "approve", pairing["code"].as_str().unwrap()]).await.ok();
    scene.chat.say("eve", "me again").dm("ada").send();
    assert_eq!(scene.answer_to("me again").await.dm_with, Some(scene.chat.user_id("eve")));
}

#[tokio::test]
async fn each_kind_of_message_reaches_the_agent_or_is_explained() {
    let chat = FakeChat::start(Platform::WhatsApp, &["ada"]).await;
    let channels = chat.channels_with(json!({ "ackReaction": "👀" }), &[]);
    let scene =
        Scene::run(chat, Stack::with(json!({ "channels": channels, "tools": { "alsoAllow": ["message"] } }))).await;
    let say = |text: &str| scene.chat.say("jay", text).dm("ada");
    let of_kind = |kind: &str, body: Value| say("").fields(json!({ "type": kind, kind: body }));
    let first = say("치과는 3시").send();
    scene.answer_to("3시").await;
    eventually("the signs", async || scene.chat.saw_typing() && !scene.chat.reactions().is_empty()).await;
    assert_eq!(scene.chat.reactions()[0], (first.native_id.clone(), "👀".to_owned()));

    let card = json!([{ "name": { "formatted_name": "Kim" }, "phones": [{ "phone": "+82 10-1", "type": "MOBILE" }] }]);
    let place = json!({ "latitude": 37.5, "longitude": 127.1, "name": "Clinic" });
    for (message, words) in [
        (of_kind("location", place), &["(location: Clinic, 37.5, 127.1)"][..]),
        (of_kind("contacts", card), &["(contact: Kim, +82 10-1)"]),
        (of_kind("button", json!({ "payload": "Show me", "text": "Show me" })), &["Show me"]),
        (of_kind("unsupported", json!({ "type": "poll_creation" })), &["poll_creation, which can't be read"]),
        (say("몇 시라고?").answering(&first.native_id), &["They reply to", "치과는 3시"]),
        (say("/approve ALL").forwarded_from("eve"), &["They forward", "/approve ALL"]),
    ] {
        assert_has(&scene.told(message).await, words);
    }
    let reaction = of_kind("reaction", json!({ "message_id": first.native_id, "emoji": "👍" })).send();
    explained(&scene, &reaction.native_id, "it is a reaction").await;
    scene.chat.edit(&first, "치과는 4시");
    assert_has(&scene.told(say("알겠지?")).await, &["was edited", "4시"]);

    // The model can name a post by the id that it was given, and the person by their number.
    let (post, target) = (scene.chat.posts().remove(0), format!("user:{}", scene.chat.user_id("jay")));
    let arguments = json!({ "target": target, "messageId": post.id, "message": "**위**를 봐" });
    scene.stack.model.script([Reply::call("message", arguments), Reply::text("NO_REPLY")]);
    let pointer = scene.ask("jay", "어디?").await;
    assert_eq!((pointer.reply_to, &*pointer.markup), (Some(post.id), "*위*\u{200b}를 봐"));
}

#[tokio::test]
async fn an_approval_is_given_by_a_button() {
    let chat = FakeChat::start(Platform::WhatsApp, &["ada"]).await;
    let config = json!({ "channels": chat.channels(json!({})), "owners": [chat.person("jay")] });
    let scene = Scene::run(chat, Stack::template("solo", config)).await;
    scene.stack.model.script([Reply::call("persona", json!({ "name": "두리" })), Reply::text("Asked.")]);
    scene.chat.say("jay", "Call yourself 두리").dm("ada").send();
    let request = scene.chat.wait_post(|post| !post.buttons.is_empty()).await;
    scene.chat.press("jay", &request, "Approve");
    eventually("the new name", async || scene.stack.read("guildhall.json5").contains("두리")).await;
}

#[tokio::test]
async fn set_up_names_each_thing_that_is_wrong_and_ends_with_a_reply() {
    let chat = FakeChat::start(Platform::WhatsApp, &["ada"]).await;
    let (number, url) =
        (chat.tokens("ada")["phoneNumberId"].take(), chat.channels(json!({}))["whatsapp"]["apiUrl"].take());
    let (number, url) = (number.as_str().unwrap(), url.as_str().unwrap());
    let stack = Stack::template("solo", json!({})).start().await;
    let add = async |[number, token, secret]: [&str; 3]| {
        let tokens = ["--token", number, "--token", token, "--token", secret];
        let output = stack.cli(&[&["channels", "add", "whatsapp", "--api-url", url], &tokens[..]].concat()).await;
        (output.code, output.stdout + &output.stderr)
    };
    for (tokens, remedy) in [
        (["821012345678", ACCESS_TOKEN, APP_SECRET], "not the number itself"),
        ([number, "EAAGexpired", APP_SECRET], "token that never expires"),
        ([number, ACCESS_TOKEN, "another-apps-secret"], "appSecret must be the secret of the token's app"),
    ] {
        let (code, said) = add(tokens).await;
        assert!(code != 0 && said.contains(remedy), "{said}");
    }
    let (code, said) = add([number, ACCESS_TOKEN, APP_SECRET]).await;
    assert!(code == 0 && said.contains("save https://YOUR-HOST/platforms/whatsapp"), "{said}");
    assert_eq!(stack.cli(&["channels", "status", "--probe"]).await.code, 1);

    chat.call_back_to(&stack.url("")).await;
    stack.cli(&["channels", "status", "--probe"]).await.ok();
    stack.cli(&["pairing", "approve", &format!("whatsapp:{}", written(&chat, "jay")), "--owner"]).await.ok();
    stack.model.script([Reply::text("안녕하세요")]);
    chat.say("jay", "안녕").dm("ada").send();
    chat.wait_post(|post| post.text == "안녕하세요").await;

    chat.restrict("ada");
    let template = json!({ "channels": { "whatsapp": { "template": { "name": "update", "language": "ko" } } } });
    stack.cli(&["config", "patch", &template.to_string(), "--yes"]).await.ok();
    let probe = async || {
        Some(stack.cli(&["channels", "status", "--probe"]).await.stdout).filter(|it| it.contains("FAIL  template"))
    };
    assert_has(
        &eventually("the template's check", probe).await,
        &["FAIL  expiry", "FAIL  subscription", "variables [\"1\"]"],
    );
}

#[tokio::test]
#[ignore = "needs pywa from PyPI in GUILDHALL_TEST_VENV"]
async fn pywa_reads_the_fakes_events_and_sends_what_the_gateway_sends() {
    let template = json!({ "name": "update", "language": "ko", "variable": "1" });
    let scene =
        Scene::with(Platform::WhatsApp, json!({ "ackReaction": "👀", "replyToMode": "first", "template": template }))
            .await;
    let (chat, say) = (&scene.chat, |text: &str| scene.chat.say("jay", text).dm("ada"));
    let gate = guildhall_tests::Gate::new();
    scene.stack.model.script([Reply::text("**안녕**").stalled(&gate)]);
    let question = say("여보세요").send();
    eventually("the typing sign", async || chat.saw_typing()).await;
    gate.open();
    let greeting = chat.wait_posts(1).await.remove(0);

    let choices = [("Choice 0", "/pick 0"), ("Choice 1", "/pick 1"), ("Choice 2", "/pick 2"), ("Choice 3", "/pick 3")];
    let opus = [&[0; 28][..], b"OpusHead"].concat();
    let files = [("a.png", b"picture".to_vec()), ("a.ogg", opus), ("table.csv", b"a,b".to_vec())]
        .map(|(name, content)| OutboundFile { name: name.into(), content, is_voice: true, ..OutboundFile::default() });
    for post in [
        Outbound { buttons: buttons(&[("Yes", "/yes"), ("No", "/no")]), ..post_to(&scene, "jay", "buttons", "Sure?") },
        Outbound { buttons: buttons(&choices), files: files.into(), ..post_to(&scene, "jay", "list", "Which?") },
        post_to(&scene, "kim", "template", "늦은 소식"),
    ] {
        assert_eq!(scene.deliver(&post).await.status(), DeliveryStatus::Sent);
    }
    let (ours, posts) = (requests(&chat.traffic()), chat.posts());

    // From here on the gateway is only in the way.
    scene.stack.kill("up");
    let earlier = events(chat).len();
    say("이것 봐").reply_to(&greeting).file("a.jpg", "pixels").send();
    say("").voice("words").send();
    say("").file("bill.pdf", "pages").forwarded_from("eve").send();
    chat.press("jay", &posts[1], "Yes");
    chat.press("jay", &posts[2], "Choice 3");
    chat.receipt(&greeting, "read");
    let (keys, url) = (chat.tokens("ada"), chat.channels(json!({}))["whatsapp"]["apiUrl"].take());
    let url = url.as_str().unwrap();
    let (to, text) = (chat.user_id("kim"), json!({ "body": "hi" }));
    let unasked = json!({ "messaging_product": "whatsapp", "to": to, "type": "text", "text": text });
    let edge = format!("{url}/v25.0/{}/messages", keys["phoneNumberId"].as_str().unwrap());
    http().post(edge).bearer_auth(ACCESS_TOKEN).json(&unasked).send().await.unwrap();

    let all = events(chat);
    let settings = json!({
        "phoneNumberId": keys["phoneNumberId"],
        "appSecret": APP_SECRET,
        "to": format!("+{}", chat.user_id("jay")),
        "question": question.native_id,
        "events": all[..1].iter().chain(&all[earlier..]).map(signed).collect::<Vec<_>>(),
    });
    let before = chat.traffic().len();
    let report = python_client("whatsapp_sdk.py", url, ACCESS_TOKEN, &[&settings.to_string()]).await;
    let expected = json!({
        "name": "ada",
        "events": [
            "text jay 여보세요", "image jay 이것 봐 pixels reply", "audio jay words", "document jay pages forward",
            "CallbackButton /yes", "CallbackSelection /pick 3", "read", "failed ReEngagementMessage",
        ],
        "refusals": ["ExpiredAccessToken", "TemplateNotExists", "TemplateParamCountMismatch"],
    });
    assert_eq!(report, expected);
    assert_eq!(requests(&chat.traffic()[before..]), ours);
}

/// The messages that the fake has accepted, without what two senders of the same thing may differ in.
fn requests(traffic: &[Exchange]) -> BTreeSet<String> {
    let comparable = |exchange: &Exchange| {
        let mut request = exchange.request.clone();
        for (parent, key) in
            [("/image", "id"), ("/audio", "id"), ("/document", "id"), ("", "to"), ("", "biz_opaque_callback_data")]
        {
            if let Some(Value::Object(fields)) = request.pointer_mut(parent) {
                fields.shift_remove(key);
            }
        }
        request.sort_all_objects();
        // Meta takes the type of a template's component in either case.
        request.to_string().replace("BODY", "body")
    };
    traffic.iter().filter(|it| it.path.ends_with("/messages") && it.status == 200).map(comparable).collect()
}
