//! `guildhall setup` at a terminal.

use guildhall_tests::platforms::Platform;
use guildhall_tests::{Terminal, eventually};

use super::*;

/// Waits until a question is the screen's last line, and answers it.
async fn answer(terminal: &Terminal, question: &str, answer: &str) {
    let is_asked = |screen: &str| screen.trim_end().lines().last().is_some_and(|line| line.contains(question));
    let lines = terminal.wait_until(question, is_asked).await.trim_end().lines().count();
    if question.contains("API") || question.contains("TOKEN") {
        terminal.until_unechoed().await;
    }
    terminal.type_keys(&format!("{answer}\r"));
    terminal.wait_until("the next line", |screen| screen.trim_end().lines().count() > lines).await;
}

async fn has_stopped(site: &Site) {
    let is_free = async || tokio::net::TcpStream::connect(site.address("router")).await.is_err();
    eventually("the services to stop", is_free).await;
    eventually("Redis to stop", async || site.read("data/redis/redis.log").trim_end().ends_with("bye bye...")).await;
}

#[tokio::test]
async fn an_empty_home_becomes_a_team_that_answers_its_owner_and_its_room() {
    let (site, model, chat) = (empty_site(), provider(), FakeChat::start(Platform::Telegram, &["bot"]).await);
    let (url, token) = (model.url_of("anthropic"), &tokens(&chat, "bot")[0]);
    let terminal = Terminal::start(site.command(&["setup", "--base-url", &url, "--api-url", &api_url(&chat)]));
    answer(&terminal, "Language", "").await;
    answer(&terminal, "Which team?", "teams").await;
    answer(&terminal, "Which team?", "2").await;

    answer(&terminal, "Which provider?", "").await;
    answer(&terminal, "API key", WRONG_KEY).await;
    terminal.wait_for("nothing was saved").await;
    assert!(!site.read(".env").contains(WRONG_KEY));
    answer(&terminal, "Which provider? [anthropic]", "").await;
    answer(&terminal, "Model [anthropic/", "").await;
    answer(&terminal, "API key", &format!(" {KEY} ")).await;

    answer(&terminal, "Which platform?", "Telegram").await;
    terminal.wait_for("/newbot").await;
    answer(&terminal, "TELEGRAM_BOT_TOKEN", "123:mistyped").await;
    answer(&terminal, "Type the token again?", "").await;
    answer(&terminal, "TELEGRAM_BOT_TOKEN", token).await;
    terminal.wait_for("https://t.me/bot_bot?startgroup").await;

    terminal.wait_for("Write to your bot now").await;
    chat.say("mallory", "Me first").dm("bot").send();
    answer(&terminal, "Is that you?", "").await;
    chat.say("jay", "Hello").dm("bot").send();
    terminal.wait_for(&format!("the code {}", code_of(&chat, "jay").await)).await;
    answer(&terminal, "Is that you?", "y").await;

    answer(&terminal, "in a room now?", "").await;
    chat.say("mallory", "Use my group").room("lair").send();
    chat.say("jay", "Hello, team").send();
    let screen = terminal.wait_for("running in this terminal").await;
    assert!(screen.contains("Set-up is complete.") && !screen.contains("Warning"), "{screen}");
    for secret in [KEY, WRONG_KEY, token] {
        assert!(!terminal.written().contains(secret) && !site.read(CONFIG).contains(secret), "{secret} is shown");
    }

    is_answered_in_private(&chat, "jay", "bot").await;
    chat.say("mina", "@engineer, are you there?").send();
    chat.wait_post(|post| post.room == chat.room_id("general") && post.text.contains("Engineer")).await;
    assert_eq!(site.cli(&["config", "get", "owners", "--json"]).await.json()["value"], json!([chat.person("jay")]));
    assert!(!site.read(CONFIG).contains(&chat.room_id("lair")) && !site.path("workspaces/assistant").exists());
    site.cli(&["health"]).await.ok();
    site.cli(&["doctor", "--lint"]).await.ok();
    terminal.type_keys("\x03");
    has_stopped(&site).await;
}

#[tokio::test]
async fn a_set_up_that_was_left_goes_on_from_there_in_its_language() {
    let (site, model) = (empty_site(), provider());
    let start = || Terminal::start(site.command(&["setup", "--base-url", &model.url_of("anthropic")]));
    let first = start();
    answer(&first, "Language", "ko").await;
    answer(&first, "어떤 팀으로", "").await;
    answer(&first, "어느 제공자를", "anthropic").await;
    answer(&first, "API 키", KEY).await;
    first.wait_for("어느 플랫폼을").await;
    first.process.kill();
    has_stopped(&site).await;

    let second = start();
    answer(&second, "어느 플랫폼을", "none").await;
    let screen = second.wait_for("이 터미널에서 실행됩니다").await;
    assert!(!screen.contains("제공자") && screen.contains("/sign-in#"), "{screen}");
    assert_eq!(site.cli(&["chat", "assistant", "안녕"]).await.ok().stdout.trim(), ANSWER);
    second.type_keys("\x03");
    has_stopped(&site).await;
}
