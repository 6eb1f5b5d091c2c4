//! `guildhall setup` in a script.

use guildhall_tests::Stack;
use guildhall_tests::platforms::Platform;

use super::*;

async fn with_only_flags(platform: Platform, template: &str) {
    let (site, model, chat) = (empty_site(), provider(), FakeChat::start(platform, &["bot"]).await);
    let (url, api, owner, tokens) = (model.url(), api_url(&chat), chat.person("jay"), tokens(&chat, "bot"));
    let mut flags = vec!["setup", "--json", "--template", template, "--language", "en", "--provider", "custom"];
    flags.extend(["--base-url", &url, "--model", "org/small", "--key", KEY, "--platform", platform.name()]);
    flags.extend(["--api-url", &api, "--owner", &owner]);
    flags.extend(tokens.iter().flat_map(|token| ["--token", token]));
    let report = site.cli(&flags).await.ok().json();
    assert_eq!(
        (&report["canAnswer"], &report["gaps"], &report["owners"][0]),
        (&json!(true), &json!([]), &json!(owner))
    );
    let files = [CONFIG, ".env"].map(|file| site.read(file));
    site.cli(&flags).await.ok();
    assert_eq!([CONFIG, ".env"].map(|file| site.read(file)), files, "a second run changed something");

    let up = site.background(&mut site.command(&["up"]));
    chat.connected().await;
    is_answered_in_private(&chat, "jay", "bot").await;
    chat.say("jay", "Over here").mention("bot").send();
    site.cli(&["channels", "add", platform.name(), "--room", "last"]).await.ok();
    chat.say("mina", "And me?").mention("bot").send();
    chat.wait_post(|post| post.room == chat.room_id("general") && post.text.contains(ANSWER)).await;
    up.stop().await;
}

#[tokio::test]
async fn flags_alone_set_up_a_guild_on_discord() {
    with_only_flags(Platform::Discord, "guild").await;
}

#[tokio::test]
async fn flags_alone_set_up_a_team_on_feishu() {
    with_only_flags(Platform::Feishu, "team").await;
}

#[tokio::test]
async fn the_name_lark_is_kept_in_the_config_that_set_up_writes() {
    let (site, model, chat) = (empty_site(), provider(), FakeChat::start(Platform::Feishu, &["bot"]).await);
    let (url, api, tokens) = (model.url(), api_url(&chat), tokens(&chat, "bot"));
    let owner = format!("lark:{}", chat.user_id("jay"));
    let mut flags = vec!["setup", "--json", "--template", "solo", "--language", "ko", "--provider", "custom"];
    flags.extend(["--base-url", &url, "--model", "org/small", "--key", KEY, "--platform", "lark"]);
    flags.extend(["--api-url", &api, "--owner", &owner, "--token", &tokens[0], "--token", &tokens[1]]);
    assert_eq!(site.cli(&flags).await.ok().json()["owners"], json!([chat.person("jay")]));
    let written = site.cli(&["config", "get", "channels.lark.appSecret"]).await.ok().stdout;
    assert!(written.contains("${FEISHU_APP_SECRET}"), "{written}");
}

#[tokio::test]
async fn flags_alone_set_up_a_brief_on_slack() {
    with_only_flags(Platform::Slack, "brief").await;
}

#[tokio::test]
async fn the_first_to_write_becomes_the_owner_when_the_flag_says_so() {
    let chat = FakeChat::start(Platform::Telegram, &["bot"]).await;
    let stack = Stack::with(json!({ "channels": chat.channels_with(json!({ "dmPolicy": "pairing" }), &[]) }));
    let stack = stack.start().await;
    chat.connected().await;
    chat.say("mallory", "I was here yesterday").dm("bot").send();
    code_of(&chat, "mallory").await;
    let setup = stack.background(&mut stack.command(&["setup", "--owner", "first"]));
    guildhall_tests::eventually("set-up to wait", async || stack.logs().contains("Write to your bot now")).await;
    chat.say("jay", "Hello").dm("bot").send();
    assert_eq!(setup.exit_code().await, Some(0));
    assert_eq!(stack.cli(&["config", "get", "owners", "--json"]).await.json()["value"], json!([chat.person("jay")]));
}

#[tokio::test]
async fn with_no_model_everything_says_so_and_a_bad_key_replaces_no_good_one() {
    let stack = Stack::text("{agents: {list: [{id: 'ada'}]}, memory: {embeddings: 'off'}}").split().start().await;
    behave(&stack.model);
    for command in ["health", "status", "setup"] {
        let report = stack.cli(&[command]).await;
        let says = |words| report.stdout.contains(words);
        assert!(report.code == 1 && says("No model is set up") && says("`guildhall setup`"), "{report:?}");
    }
    let url = stack.model.url_of("anthropic");
    stack.cli(&["setup", "--provider", "anthropic", "--base-url", &url, "--key", KEY]).await.ok();
    let refused = stack.cli(&["setup", "--provider", "anthropic", "--key", WRONG_KEY]).await;
    assert!(refused.code == 1 && !refused.stderr.contains(WRONG_KEY), "{refused:?}");
    stack.cli(&["health"]).await.ok();
    assert_eq!(stack.say("ada", "Hello").await.text, ANSWER);

    // A key that is revoked later shows once it has been used.
    stack.model.respond(|_| Reply::error(401));
    stack.say("ada", "Hello").await;
    let health = stack.cli(&["health"]).await;
    assert!(health.code == 1 && health.stdout.contains("refused the key"), "{health:?}");
    behave(&stack.model);
    stack.cli(&["setup", "--key", KEY]).await.ok();

    let config = stack.read(CONFIG);
    let late = stack.cli(&["setup", "--template", "team"]).await;
    assert!(late.code == 1 && late.stderr.contains("never replaces") && stack.read(CONFIG) == config, "{late:?}");
}

#[tokio::test]
async fn a_running_first_start_takes_a_template_with_its_workflows() {
    let stack = Stack::text("");
    std::fs::remove_file(stack.site.path(CONFIG)).unwrap();
    let stack = stack.start().await;
    stack.cli(&["setup", "--language", "ko"]).await;
    stack.cli(&["setup", "--template", "brief"]).await;
    assert_eq!(stack.cli(&["config", "get", "language", "--json"]).await.json()["value"], "ko");
    let listed = stack.cli(&["workflow", "list"]).await.ok();
    assert!(listed.stdout.contains("daily-brief") && stack.path("workspaces/editor/SOUL.md").exists(), "{listed:?}");
}

#[tokio::test]
async fn an_agent_with_a_model_of_its_own_gets_the_new_one_only_when_asked() {
    let agents = "[{id: 'ada', default: true}, {id: 'bo', model: 'groq/gone'}]";
    let stack = Stack::text(&format!("{{agents: {{list: {agents}}}, memory: {{embeddings: 'off'}}}}")).start().await;
    behave(&stack.model);
    let first = stack.cli(&["setup", "--provider", "openai", "--base-url", &stack.model.url(), "--key", KEY]).await;
    assert!(
        first.code == 1 && first.stdout.contains("--for-all") && stack.read(CONFIG).contains("groq/gone"),
        "{first:?}"
    );
    stack.cli(&["setup", "--for-all"]).await.ok();
    assert_eq!(stack.say("bo", "Hello").await.text, ANSWER);
}

#[tokio::test]
async fn a_second_home_never_changes_the_one_that_runs() {
    let stack = Stack::with(json!({})).start().await;
    let (config, other) = (stack.read(CONFIG), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str]| stack.command(arguments).env("GUILDHALL_HOME", other.path()).output().unwrap();
    for _ in ["with no home", "with a home"] {
        let refused = guildhall_tests::Output::from(run(&["setup", "--language", "ko"]));
        assert!(refused.code == 2 && refused.stderr.contains("다른 홈") && stack.read(CONFIG) == config, "{refused:?}");
        run(&["init"]);
    }
}
