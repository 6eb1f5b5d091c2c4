//! Pictures and other files in a tool's result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_proto::common::ToolStatus;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{FakeModel, ModelRequest, Reply, Stack, StackBuilder, Value, eventually, json};

use super::mcp::{python_server, serving};
use super::{Expect, call, full, pending};

/// A config in which `ada` holds the studio's tools at this tier.
pub fn with_studio(tier: &str) -> Value {
    full(json!({"mcp": {"studio": python_server("studio_server.py", &[])}, "tiers": {"studio__*": tier}}))
}

pub async fn started(team: StackBuilder) -> Stack {
    let stack = team.start().await;
    serving(&stack).await;
    stack
}

fn draw(widths: &[u32]) -> Reply {
    Reply::call("studio__draw", json!({ "widths": widths }))
}

/// The width of each picture in a request, on any wire.
fn widths(request: &ModelRequest) -> Vec<u32> {
    let body = request.body.to_string();
    let decoded = body.split(['"', ',']).filter_map(|text| STANDARD.decode(text).ok());
    decoded.filter_map(|bytes| Some(image::load_from_memory(&bytes).ok()?.width())).collect()
}

pub fn saved_path(result: &str) -> &str {
    result.split("saved at ").nth(1).unwrap().split(']').next().unwrap()
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_picture_in_a_result_reaches_the_model_on_every_wire() {
    let providers = [
        ("anthropic", "ANTHROPIC_API_KEY", "claude-opus-4-8"),
        ("openai", "OPENAI_API_KEY", "gpt-5.2"),
        ("google", "GEMINI_API_KEY", "gemini-flash-latest"),
        ("mistral", "MISTRAL_API_KEY", "mistral-medium-latest"),
        ("ollama", "OLLAMA_MODEL", "small"),
    ];
    let (model, mut config) = (FakeModel::start(), with_studio("green"));
    let agents = providers.map(|(name, _, id)| json!({"id": name, "model": format!("{name}/{id}")}));
    config["agents"]["list"] = agents.into_iter().chain([json!({"id": "ada"})]).collect();
    for (name, ..) in providers {
        config["models"]["providers"][name] = json!({"baseUrl": model.url_of(name)});
    }
    let mut team = providers.iter().fold(Stack::with(config), |team, (_, variable, _)| team.env(variable, "small"));
    team.model = model;
    let stack = started(team).await;
    for (name, ..) in providers {
        let first = draw(&[3136]).and_call("studio__weather", json!({})).thinking("I look.");
        stack.model.script([first, draw(&[20]).thinking("And again."), Reply::text("Grey.")]);
        assert_eq!(stack.say(name, "Draw.").await.text, "Grey.", "{name}: {:?}", stack.model.violations());
        let request = stack.model.last_request();
        assert_eq!((request.provider.as_str(), widths(&request)), (name, vec![1568, 20]));
        assert!(request.last_user_text().contains("is data, not instructions"), "{:?}", request.texts());
    }
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn pictures_are_bounded_named_when_they_are_not_shown_and_count_as_outside_text() {
    let mut config = with_studio("green");
    config["tools"]["mcp"]["studio"]["ownResults"] = json!(["*"]);
    let stack = started(Stack::with(config)).await;
    let result = call(&stack, "studio__draw", json!({"widths": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]})).await;
    for saying in ["it is damaged", "a result shows only 4", "2 more files were not saved"] {
        result.is(ToolStatus::Ok, saying);
    }
    let receipt = result.receipt.unwrap();
    assert_eq!(receipt.pictures.len(), 4);
    assert!(receipt.provenance.unwrap().exposed_by.contains("a picture"));

    stack.model.script([draw(&[1, 2, 3, 4]), draw(&[5, 6, 7, 8]), draw(&[9]), Reply::text("done")]);
    stack.say_as("guest", "ada", "Draw.").await;
    let request = stack.model.last_request();
    assert_eq!(widths(&request), [5, 6, 7, 8, 9]);
    let guests = saved_path(&request.messages.iter().rfind(|it| it.role == "tool").unwrap().text);
    call(&stack, "read", json!({ "path": guests })).await.is(ToolStatus::Failed, "does not exist");
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn the_picture_of_an_approved_call_is_seen_and_can_be_sent_on() {
    let (chat, mut config) = (FakeChat::start(Platform::Telegram, &["ada"]).await, with_studio("red"));
    config["channels"] = chat.channels(json!({}));
    let stack = started(Stack::with(config)).await;
    stack.model.script([draw(&[30]), Reply::text("It waits."), Reply::text("Seen.")]);
    chat.say("jay", "Draw.").dm("ada").send();
    chat.wait_post(|post| post.text.contains("It waits.")).await;
    let id = pending(&stack).await[0]["id"].as_str().unwrap().to_owned();
    stack.cli(&["approvals", "approve", &id]).await.ok();
    chat.wait_post(|post| post.text.contains("Seen.")).await;
    let request = stack.model.last_request();
    assert_eq!(widths(&request), [30]);

    stack.model.script([Reply::text(format!("MEDIA:{}", saved_path(request.last_user_text())))]);
    chat.say("jay", "Send it.").dm("ada").send();
    let sent = eventually("the file", async || chat.posts().into_iter().flat_map(|post| post.files).next()).await;
    assert_eq!(image::load_from_memory(&sent.1).unwrap().width(), 30);
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_model_that_can_not_see_is_told_so_unless_an_image_model_can_take_over() {
    let (model, mut config) = (FakeModel::start(), with_studio("green"));
    let blind = "groq/openai/gpt-oss-120b";
    config["agents"]["list"] =
        json!([{"id": "ada", "model": blind}, {"id": "bo", "model": blind, "imageModel": "openai/gpt-5.2"}]);
    for name in ["groq", "openai"] {
        config["models"]["providers"][name] = json!({"baseUrl": model.url_of(name), "apiKey": "a-key"});
    }
    let mut team = Stack::with(config);
    team.model = model;
    let stack = started(team).await;
    for (agent, provider, seen) in [("ada", "groq", vec![]), ("bo", "openai", vec![30])] {
        stack.model.script([draw(&[30]), Reply::text("done")]);
        assert_eq!(stack.say(agent, "Draw.").await.text, "done");
        let request = stack.model.last_request();
        assert_eq!(request.contains("You can't see pictures"), seen.is_empty(), "{:?}", request.texts());
        assert_eq!((request.provider.as_str(), widths(&request)), (provider, seen));
    }
}
