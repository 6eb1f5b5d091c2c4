//! The parts of set-up that also work alone.

use std::os::unix::fs::PermissionsExt;

use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{ListKeysRequest, SetKeysRequest};
use guildhall_tests::Stack;
use guildhall_tests::platforms::Platform;

use super::*;

#[tokio::test]
async fn the_command_that_a_new_bot_shows_makes_an_owner_and_a_plain_approval_can_be_raised() {
    let chat = FakeChat::start(Platform::Telegram, &["bot"]).await;
    let stack = Stack::with(json!({ "channels": chat.channels_with(json!({ "dmPolicy": "pairing" }), &[]) }));
    let stack = stack.start().await;
    chat.connected().await;
    assert!(stack.cli(&["health"]).await.ok().stdout.contains("Nobody owns the bots"));
    chat.say("jay", "Hello").dm("bot").send();
    let code = code_of(&chat, "jay").await;
    assert!(chat.posts()[0].text.contains(&format!("guildhall pairing approve {code} --owner")));
    stack.cli(&["pairing", "approve", &code]).await.ok();
    assert!(!stack.cli(&["pairing", "list", "--approved", "--json"]).await.stdout.contains(&code));
    stack.cli(&["pairing", "approve", &code, "--owner"]).await.ok();
    chat.wait_post(|post| post.text.contains("as an owner")).await;
    assert!(stack.read(CONFIG).contains(&chat.person("jay")));

    chat.say("mina", "Hello").dm("bot").send();
    code_of(&chat, "mina").await;
    assert!(!chat.posts().last().unwrap().text.contains("--owner"), "a stranger is invited to become an owner");
}

#[tokio::test]
async fn an_agent_is_added_to_its_teams_room_and_removed_without_a_trace() {
    let chat = FakeChat::start(Platform::Telegram, &["bot"]).await;
    let channels = chat.channels(json!({ "requireMention": false, "agents": ["engineer"] }));
    let stack = Stack::template("team", json!({ "channels": channels })).start().await;
    stack.model.respond(|_| Reply::text(ANSWER));
    let config = async || stack.cli(&["config", "get", "--json"]).await.json()["value"].take();
    let before = config().await;
    let add = ["agents", "add", "editor", "--name", "편집자", "--persona", "You cut words.", "--from", "commander"];
    stack.cli(&add).await.ok();
    chat.connected().await;
    chat.say("jay", "@editor 안녕하세요").send();
    chat.wait_post(|post| post.text.contains("편집자")).await;
    assert!(stack.model.last_request().system.contains("You cut words."));
    let listed = stack.cli(&["agents", "list", "--json"]).await.json();
    assert_eq!(listed["agents"][0]["handsWorkTo"][4], "editor");

    for refused in [&add[..], &["agents", "add", "../Bad Id", "--persona", "x"], &["agents", "remove", "nobody"]] {
        assert_eq!(stack.cli(refused).await.code, 1, "{refused:?}");
    }
    stack.cli(&["agents", "remove", "editor"]).await.ok();
    assert_eq!(config().await, before);
    assert!(stack.path("workspaces/editor/SOUL.md").exists() && !stack.path("Bad Id").exists());
}

#[tokio::test]
async fn a_second_agent_leaves_the_first_as_the_default_with_no_service_running() {
    let site = Stack::with(json!({})).offline();
    site.cli(&["agents", "add", "bo", "--tools", "write, edit"]).await.ok();
    let agents = site.cli(&["agents", "list", "--json"]).await.json()["agents"].take();
    assert_eq!((&agents[0]["default"], &agents[1]["id"]), (&json!(true), &json!("bo")));
}

#[tokio::test]
async fn a_second_bot_answers_for_its_agent_and_takes_nothing_from_the_first() {
    let chat = FakeChat::start(Platform::Discord, &["first", "second"]).await;
    let agents = json!({ "list": [{ "id": "ada", "default": true }, { "id": "bo" }] });
    let stack = Stack::with(json!({ "agents": agents, "owners": [chat.person("jay")] }));
    let stack = stack.file("workspaces/bo/SOUL.md", "You are Bo.").start().await;
    stack.model.respond(|_| Reply::text(ANSWER));
    let add = async |bot: &str, more: &[&str]| {
        stack.cli(&[&["channels", "add", "discord", "--token", &tokens(&chat, bot)[0]], more].concat()).await
    };
    let added = add("first", &["--api-url", &api_url(&chat)]).await.ok();
    assert!(added.stdout.contains(&format!("client_id={}&", chat.user_id("first"))), "{added:?}");
    for (bot, more, words) in
        [("second", &[][..], "is the bot first"), ("first", &["--agent", "bo"], "connected already")]
    {
        let refused = add(bot, more).await;
        assert!(refused.code == 1 && refused.stderr.contains(words), "{refused:?}");
    }
    assert_eq!(add("second", &["--agent", "nobody"]).await.code, 1);
    assert!(!stack.read(".env").contains(&tokens(&chat, "second")[0]));

    add("second", &["--agent", "bo"]).await.ok();
    is_answered_in_private(&chat, "jay", "second").await;
    assert!(stack.model.last_request().system.contains("You are Bo."));
    is_answered_in_private(&chat, "jay", "first").await;
    assert!(!stack.model.last_request().system.contains("You are Bo."));
}

#[tokio::test]
async fn a_key_is_written_beside_the_other_lines_and_is_never_given_back() {
    let stack =
        Stack::with(json!({})).env("FROM_SHELL", "x").file(".env", "# Mine\r\nOLD=1\r\nMAIL_KEY=a").start().await;
    std::fs::set_permissions(stack.path(".env"), std::fs::Permissions::from_mode(0o600)).unwrap();
    let service = || ConfigServiceClient::new(stack.channel("router"));
    let set = async |name: &str, value: &str| {
        service().set_keys(SetKeysRequest { keys: [(name.to_owned(), value.to_owned())].into() }).await
    };
    set("MAIL_KEY", "pa$$ #hunter2\n").await.unwrap();
    set("OLD", "").await.unwrap();
    for (name, value) in
        [("GUILDHALL_TOKEN", "hunter2"), ("sk-hunter2", "a"), ("A", "hunter2\nB=1"), ("FROM_SHELL", "hunter2")]
    {
        assert!(!set(name, value).await.unwrap_err().message().contains("hunter2"));
    }
    assert!(stack.read(".env").starts_with("# Mine\r\nMAIL_KEY=\"pa\\$\\$ #hunter2\"\r\n"), "{}", stack.read(".env"));
    assert_eq!(std::fs::metadata(stack.path(".env")).unwrap().permissions().mode() & 0o777, 0o600);

    let keys = service().list_keys(ListKeysRequest {}).await.unwrap().into_inner().keys;
    assert_eq!(keys.iter().filter(|key| key.is_set).map(|key| key.name.as_str()).collect::<Vec<_>>(), ["MAIL_KEY"]);
    let audit = stack.cli(&["audit", "list", "--json"]).await.ok().stdout;
    assert!(audit.contains("MAIL_KEY") && !format!("{keys:?}{audit}{}", stack.logs()).contains("hunter2"));
}

#[test]
fn the_manual_and_both_guides_show_the_same_slack_manifest() {
    let manifest = |path: &str| {
        let text = std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        text.split_once("```yaml").unwrap().1.split_once("```").unwrap().0.to_owned()
    };
    for language in ["en", "ko"] {
        assert_eq!(
            manifest(&format!("services/gateway/src/platforms/slack/guide.{language}.md")),
            manifest("docs/slack.md")
        );
    }
}
