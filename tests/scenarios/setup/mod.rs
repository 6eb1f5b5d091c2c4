//! From an empty home to a first answer.

mod alone;
mod browser;
mod flags;
mod terminal;

use guildhall_tests::platforms::FakeChat;
use guildhall_tests::{FakeModel, Reply, Site, json};

const KEY: &str = "sk-right-0123456789";
const WRONG_KEY: &str = "sk-wrong-0123456789";
const ANSWER: &str = "Hello, I am here.";
const CONFIG: &str = "guildhall.json5";

/// No home, and no token: what a newcomer has.
fn empty_site() -> Site {
    Site::new().env("GUILDHALL_TOKEN", "")
}

/// A provider that knows one key, and whose model passes set-up's test.
fn provider() -> FakeModel {
    let model = FakeModel::start();
    behave(&model);
    model
}

fn behave(model: &FakeModel) {
    model.respond(|request| match request.tool_results().as_slice() {
        _ if request.key() != KEY => {
            let message = format!("Incorrect API key provided: {}", request.key());
            Reply::error_body(401, json!({ "error": { "message": message, "code": "invalid_api_key" } }))
        }
        _ if request.tools != ["get_code_word"] => Reply::text(ANSWER),
        [] => Reply::call("get_code_word", json!({})),
        [word, ..] => Reply::text(*word),
    });
}

fn api_url(chat: &FakeChat) -> String {
    chat.channels(json!({}))[chat.platform.name()]["apiUrl"].as_str().unwrap().to_owned()
}

fn tokens(chat: &FakeChat, bot: &str) -> Vec<String> {
    chat.tokens(bot).as_object().unwrap().values().map(|token| token.as_str().unwrap().to_owned()).collect()
}

/// The code in the bot's answer to somebody's first message.
async fn code_of(chat: &FakeChat, person: &str) -> String {
    let is_offer = |post: &_| is_to(chat, person, post) && post.text.contains("pairing approve ");
    chat.wait_post(is_offer).await.text.split_once("pairing approve ").unwrap().1[..8].to_owned()
}

fn is_to(chat: &FakeChat, person: &str, post: &guildhall_tests::platforms::Post) -> bool {
    post.dm_with == Some(chat.user_id(person))
}

async fn is_answered_in_private(chat: &FakeChat, person: &str, bot: &str) {
    chat.say(person, "Are you there?").dm(bot).send();
    chat.wait_post(|post| post.text.ends_with(ANSWER) && post.bot == bot && is_to(chat, person, post)).await;
}
