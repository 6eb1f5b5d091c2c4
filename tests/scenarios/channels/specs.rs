//! Our calls and the fakes' answers, against the platforms' published descriptions.

use std::collections::BTreeSet;

use guildhall_proto::common::{Address, Button, Outbound, OutboundFile};
use guildhall_tests::platforms::{Exchange, Fault, Platform, ROOM};
use guildhall_tests::{Value, eventually, json, shared};

use super::Scene;

fn spec(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(shared().join("reference/specs").join(name)).unwrap()).unwrap()
}

/// Makes the gateway use every call that it knows.
async fn traffic(platform: Platform) -> Vec<Exchange> {
    let keys = json!({ "ackReaction": "👀", "replyToMode": "all", "streamReplies": "always" });
    let scene = Scene::pair(platform, keys, &[("*", json!({ "requireMention": false }))]).await;
    let chat = &scene.chat;
    let held = guildhall_tests::Gate::new();
    scene.stack.model.script([guildhall_tests::Reply::text("re: hi").held(&held)]);
    let first = chat.say("jay", &format!("{} hi", chat.role_mention("ada"))).file("a.md", "a").send();
    eventually("typing", async || platform == Platform::Slack || chat.saw_typing()).await;
    held.open();
    let answer = scene.answer_to("hi").await;
    chat.say("jay", "a reply").reply_to(&answer).file("b.png", "b").send();
    chat.say("jay", "a thread").thread_of(&first).send();
    chat.say("jay", "/whoami").slash("ada").send();
    chat.wait_posts(4).await;

    let other = chat.say("eve", "an anchor").as_bot().send();
    let named = |room| Address { new_thread_name: "A name".to_owned(), ..scene.address(room) };
    let private = Address { conversation_id: String::new(), user_id: chat.user_id("jay"), ..scene.address(ROOM) };
    let addresses = [private, named(ROOM), named("forum"), Address { reply_to_id: other.native_id, ..named(ROOM) }];
    for (number, address) in addresses.into_iter().enumerate() {
        let buttons = vec![Button { label: "Approve".to_owned(), command: "/approve X".to_owned() }];
        let files = ["a.md", "b.png"]
            .map(|name| OutboundFile { name: name.to_owned(), content: vec![1], ..OutboundFile::default() })
            .into();
        chat.fail_post(1, if number == 1 { Fault::RateLimit } else { Fault::LoseAnswer });
        scene
            .deliver(&Outbound {
                address: Some(address),
                buttons,
                files,
                ..scene.outbound(&number.to_string(), "**hi**")
            })
            .await;
    }
    scene
        .explain(&chat.press(
            "eve",
            &chat.wait_post(|post| !post.buttons.is_empty() && post.dm_with.is_none()).await,
            "Approve",
        ))
        .await;
    scene.deliver(&scene.outbound("table", "| a | b |\n|---|---|\n| 1 | 2 |")).await;
    // One preview becomes its reply, and a mention makes the next give way to a new post.
    for (place, words) in [(None, "Edited"), (None, "<@7> Replaced"), (Some("ada"), "Drafted")] {
        let rest = guildhall_tests::Gate::new();
        scene
            .stack
            .model
            .script([guildhall_tests::Reply::text(format!("{words} {}done", "and so on ".repeat(9))).stalled(&rest)]);
        let (question, word) = (chat.say("jay", "go on"), words.rsplit(' ').next().unwrap());
        match place {
            Some(bot) => question.dm(bot).send(),
            None => question.send(),
        };
        chat.wait_showing(word).await;
        rest.open();
        chat.wait_post(|post| post.text.contains(word)).await;
    }
    scene.stack.cli(&["channels", "status", "--probe"]).await;

    scene.stack.process("up").stop().await;
    chat.say("jay", "missed").send();
    scene.stack.spawn("up").await;
    scene.answer_to("missed").await;
    chat.traffic()
}

/// What is wrong with a value, by a schema that may refer to the rest of its document.
fn violations(document: &Value, shared_part: &str, schema: &Value, value: &Value) -> Vec<String> {
    let rooted = json!({ "allOf": [schema], shared_part: document[shared_part] });
    let validator = jsonschema::validator_for(&rooted).unwrap();
    validator.iter_errors(value).map(|error| format!("at {}: {error}", error.instance_path())).collect()
}

#[tokio::test]
#[ignore = "reads Discord's OpenAPI description from GUILDHALL_SHARED"]
async fn shared_discord_traffic_fits_its_openapi_description() {
    let spec = spec("discord-openapi.json");
    let (mut faults, mut operations) = (BTreeSet::new(), BTreeSet::new());
    for Exchange { method, path, request, status, response } in traffic(Platform::Discord).await {
        let Some(path) = path.strip_prefix("/api/v10") else { continue };
        let fits = |template: &str| {
            template.split('/').count() == path.split('/').count()
                && template
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(wanted, found)| wanted == found || wanted.starts_with('{'))
        };
        let paths = spec["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        let (template, methods) = paths.min_by_key(|(template, _)| template.matches('{').count()).expect(path);
        let operation = &methods[method.to_lowercase()];
        operations.insert(operation["operationId"].as_str().expect(path).to_owned());
        let answer = operation["responses"].get(status.to_string()).unwrap_or(&operation["responses"]["4XX"]);
        assert!(status >= 400 || operation["responses"].get(status.to_string()).is_some(), "{status} for {template}");
        let answer = answer["$ref"].as_str().map_or(answer, |pointer| spec.pointer(&pointer[1..]).unwrap());
        for (described, value) in [(&operation["requestBody"], &request), (answer, &response)] {
            if let Some(schema) = described.pointer("/content/application~1json/schema") {
                faults.extend(
                    violations(&spec, "components", schema, value).iter().map(|it| format!("{method} {template} {it}")),
                );
            }
        }
    }
    assert_eq!(faults, BTreeSet::new());
    assert!(operations.len() >= 21, "{operations:?}");
    let too_long = json!({ "content": "hi", "nonce": "n".repeat(26) });
    let schema = json!({ "$ref": "#/components/schemas/MessageCreateRequest" });
    assert_eq!(violations(&spec, "components", &schema, &too_long).len(), 1);
}

/// The Bot API's description names each field's types in words.
fn fits_bot_api(spec: &Value, kind: &str, value: &Value) -> bool {
    let described = &spec["types"][kind];
    match (kind, kind.strip_prefix("Array of ")) {
        (_, Some(item)) => value.as_array().is_some_and(|items| items.iter().all(|it| fits_bot_api(spec, item, it))),
        ("Integer", _) => value.is_i64(),
        ("String" | "InputFile", _) => value.is_string(),
        ("Boolean", _) => value.is_boolean(),
        _ if described["subtypes"].is_array() => fits_any(spec, &described["subtypes"], value),
        _ => described.is_object() && fits_fields(spec, described, value),
    }
}

fn fits_any(spec: &Value, kinds: &Value, value: &Value) -> bool {
    kinds.as_array().unwrap().iter().any(|kind| fits_bot_api(spec, kind.as_str().unwrap(), value))
}

fn fits_fields(spec: &Value, described: &Value, value: &Value) -> bool {
    let fields = described["fields"].as_array().cloned().unwrap_or_default();
    let is_known = |name: &String| fields.iter().any(|field| field["name"] == *name);
    value.as_object().is_some_and(|object| object.keys().all(is_known))
        && fields.iter().all(|field| match value.get(field["name"].as_str().unwrap()) {
            Some(value) => fits_any(spec, &field["types"], value),
            None => field["required"] == false,
        })
}

#[tokio::test]
#[ignore = "reads the Bot API's description from GUILDHALL_SHARED"]
async fn shared_telegram_traffic_fits_the_bot_api() {
    let spec = spec("telegram-bot-api.json");
    let mut methods = BTreeSet::new();
    for Exchange { path, request, response, .. } in traffic(Platform::Telegram).await {
        let Some((_, name)) = path.strip_prefix("/bot").and_then(|rest| rest.split_once('/')) else { continue };
        let method = &spec["methods"][name];
        assert!(method.is_object() && fits_fields(&spec, method, &request), "{name} {request}");
        assert!(
            response["ok"] != true || fits_any(&spec, &method["returns"], &response["result"]),
            "{name} {response}"
        );
        methods.insert(name.to_owned());
    }
    assert!(methods.len() >= 17, "{methods:?}");
    assert!(!fits_fields(&spec, &spec["methods"]["sendMessage"], &json!({ "chat_id": 1, "text": "a", "thread": 2 })));
}

/// The description dates from 2021 and forbids fields that Slack has added since, so names and required fields are
/// compared, not whole schemas.
#[tokio::test]
#[ignore = "reads Slack's descriptions from GUILDHALL_SHARED"]
async fn shared_slack_traffic_fits_its_descriptions() {
    const NEWER: [&str; 5] = [
        "apps.connections.open",
        "files.getUploadURLExternal",
        "files.completeUploadExternal",
        "metadata",
        "include_all_metadata",
    ];
    let (spec, wrapper) = (spec("slack-web-openapi-v2.json"), spec("slack-event-wrapper.schema.json"));
    let mut methods = BTreeSet::new();
    for Exchange { method, path, request, response, .. } in traffic(Platform::Slack).await {
        if response["type"] == "events_api" {
            jsonschema::validate(&wrapper, &response["payload"]).unwrap();
        }
        let Some(name) = path.strip_prefix("/api/").filter(|name| !NEWER.contains(name)) else { continue };
        let operation = &spec["paths"][format!("/{name}")][method.to_lowercase()];
        let parameters = operation["parameters"].as_array().expect(name);
        for sent in request.as_object().unwrap().keys().filter(|sent| !NEWER.contains(&sent.as_str())) {
            assert!(parameters.iter().any(|known| known["name"] == *sent), "{name} has no {sent}");
        }
        for needed in parameters.iter().filter(|it| it["required"] == true && it["name"] != "token") {
            assert!(request.get(needed["name"].as_str().unwrap()).is_some(), "{name} needs {}", needed["name"]);
        }
        for field in operation["responses"]["200"]["schema"]["required"].as_array().unwrap() {
            assert!(response["ok"] == false || response.get(field.as_str().unwrap()).is_some(), "{name} lacks {field}");
        }
        methods.insert(name.to_owned());
    }
    assert!(methods.len() >= 10, "{methods:?}");
}
