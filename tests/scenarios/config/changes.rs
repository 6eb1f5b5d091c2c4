//! `config patch`, `rollback`, and the commands that look back.

use futures::future::join_all;
use guildhall_tests::{Site, Stack, eventually, json};

use super::{CONFIG, TEAM, serving};

const RENAME: &str = "{agents: {list: {ada: {name: 'Countess'}}}}";

#[tokio::test]
async fn a_patch_keeps_comments_and_variables_and_shows_no_secret() {
    let stack = Stack::text(TEAM).start().await;
    let patched = stack.cli_with_input(&["config", "patch", "--stdin"], RENAME).await.ok();
    assert_eq!(stack.read(CONFIG), TEAM.replace("\"Ada\"", "\"Countess\""));
    assert!(patched.stdout.ends_with("Version 2 serves.\n"), "{}", patched.stdout);

    let history = stack.cli(&["config", "history", "--json"]).await.json();
    assert_eq!(
        (&history["versions"][0]["origin"], &history["versions"][0]["changed"]),
        (&json!("patch"), &json!(["agents.list[0].name"]))
    );
    assert!(
        stack
            .cli(&["config", "diff"])
            .await
            .ok()
            .stdout
            .contains("+      { id: \"ada\", default: true, name: \"Countess\" },")
    );
    let shown = stack.cli(&["config", "get"]).await.ok().stdout;
    assert!(
        shown.contains("// She runs things.") && shown.contains("${FAKE_MODEL_URL}") && !shown.contains("literal-key"),
        "{shown}"
    );
    eventually("the audit entry", async || {
        stack.cli(&["audit", "list", "--json"]).await.stdout.contains("agents.list[0].name")
    })
    .await;
}

#[tokio::test]
async fn a_dry_run_shows_the_routes_and_permissions_that_would_move() {
    let discord = json!({"token": "a-token", "guilds": {"1001": {"requireMention": false}}});
    let agents = json!([{"id": "ada", "default": true}, {"id": "bo", "heartbeat": {}}]);
    let site = Stack::with(json!({"agents": {"list": agents}, "channels": {"discord": discord}})).offline();
    let before = site.read(CONFIG);
    let patch =
        "{bindings: [{agentId: 'bo', match: {channel: 'discord', guildId: '1001'}}], tools: {alsoAllow: ['write']}}";
    let preview = site.cli(&["config", "patch", patch, "--dry-run", "--json"]).await.ok().json();
    let moved = json!({
        "message": "discord rooms that are not listed of server 1001, bot default: a message",
        "before": "ada answers", "after": "bo answers",
    });
    assert_eq!((&preview["outcome"], &preview["routes"][0]), (&json!("previewed"), &moved));
    assert_eq!(preview["permissions"][0], json!({"subject": "agent ada", "gained": ["write"], "lost": []}));
    assert_eq!(site.read(CONFIG), before);
}

async fn patch_twenty_at_once(site: &Site) {
    let patches: Vec<_> =
        (0..20).map(|n| format!("{{session: {{identityLinks: {{person{n}: ['discord:{n}']}}}}}}")).collect();
    for patched in join_all(patches.iter().map(async |patch| site.cli(&["config", "patch", patch]).await)).await {
        patched.ok();
    }
    let text = site.read(CONFIG);
    assert!((0..20).all(|n| text.contains(&format!("\"discord:{n}\""))), "{text}");
}

#[tokio::test]
async fn twenty_concurrent_patches_lose_no_change() {
    let stack = Stack::text(TEAM).start().await;
    stack.replica("router", &[]).await;
    patch_twenty_at_once(&stack).await;
    let links = serving(&stack, "session.identityLinks").await;
    assert_eq!((&links["version"], links["value"].as_object().unwrap().len()), (&json!(21), 20));
}

#[tokio::test]
async fn twenty_concurrent_patches_lose_no_change_with_no_server() {
    patch_twenty_at_once(&Stack::text(TEAM).offline()).await;
}

#[tokio::test]
async fn a_patch_on_a_stale_version_is_refused() {
    let stack = Stack::text(TEAM).start().await;
    stack.write(CONFIG, TEAM.replace("the founder", "edited by hand"));
    let stale = stack.cli(&["config", "patch", RENAME, "--base-version", "1"]).await;
    assert!(stale.code == 1 && stale.stderr.contains("version 2 serves now"), "{}", stale.stderr);
    stack.cli(&["config", "patch", RENAME, "--base-version", "2"]).await.ok();
    assert!(stack.read(CONFIG).contains("edited by hand"));
}

#[tokio::test]
async fn an_invalid_patch_or_a_new_warning_changes_nothing_unasked() {
    let site = Stack::text(TEAM).offline();
    let misspelt = "{agents: {list: {bo: {model: 'fake/scriptd'}}}}";
    for (patch, outcome) in [("{agnets: {}}", "invalid"), ("{agents: ", "invalid"), (misspelt, "unconfirmed")] {
        let refused = site.cli(&["config", "patch", patch, "--json"]).await;
        assert_eq!((refused.code, &refused.json()["outcome"], site.read(CONFIG).as_str()), (1, &json!(outcome), TEAM));
    }
    site.cli(&["config", "patch", misspelt, "--yes"]).await.ok();
    // A warning that was there before is not asked about again.
    site.cli(&["config", "patch", RENAME]).await.ok();
}

#[tokio::test]
async fn a_mass_removal_needs_a_yes_and_can_be_rolled_back_with_its_secrets() {
    let stack = Stack::text(TEAM).start().await;
    let wipe = "{agents: {defaults: null, list: [{id: 'ada'}]}, models: null}";
    let asked = stack.cli(&["config", "patch", wipe]).await;
    assert_eq!((asked.code, stack.read(CONFIG).as_str()), (1, TEAM));
    assert!(
        asked.stdout.contains("-      { id: \"bo\" },") && asked.stdout.contains("removes 1 of the 2 agents"),
        "{}",
        asked.stdout
    );

    stack.cli(&["config", "patch", wipe, "--yes"]).await.ok();
    assert!(!stack.read(CONFIG).contains("literal-key"));
    assert_eq!(stack.cli(&["config", "rollback", "--json"]).await.ok().json()["version"], 3);
    assert_eq!(stack.read(CONFIG), TEAM);
    assert_eq!(stack.cli(&["config", "rollback", "9"]).await.code, 1);
}

#[tokio::test]
async fn a_rollback_replaces_a_refused_edit_and_sets_it_aside() {
    let stack = Stack::text(TEAM).start().await;
    stack.write(CONFIG, "{ an hour's work");
    stack.cli(&["config", "rollback"]).await.ok();
    assert_eq!(
        (stack.read(CONFIG).as_str(), stack.read("data/config/refused.json5").as_str()),
        (TEAM, "{ an hour's work")
    );
}

#[tokio::test]
async fn the_schema_takes_a_sound_config_and_no_unknown_key() {
    let schema = Site::new().cli(&["config", "schema"]).await.ok().json();
    let config = |key: &str| json!({"agents": {"list": [{"id": "ada"}]}, "channels": {"discord": {"accounts": {"ada": {key: false}}}}});
    assert!(jsonschema::is_valid(&schema, &config("enabled")) && !jsonschema::is_valid(&schema, &config("allowed")));
}
