//! Seven faults that keep a bot silent. Each is named with its fix at the first try, or can't happen.

use guildhall_tests::{Reply, Site, Stack, Value, json};

use super::{explain, findings};

const HERALD: &str = "channels.discord.accounts.herald";

/// Herald is bound to channel 2001 of server 1001.
fn team(herald: Value, mother: Value) -> Value {
    let wanted = json!({"channel": "discord", "accountId": "herald", "peer": {"kind": "channel", "id": "2001"}});
    let mut accounts = json!({"mother": mother, "herald": herald});
    accounts["mother"]["token"] = "mothers-token".into();
    accounts["herald"]["token"] = "heralds-token".into();
    json!({
        "agents": {"list": [{"id": "mother", "default": true}, {"id": "herald"}]},
        "bindings": [{"agentId": "herald", "match": wanted}],
        "channels": {"discord": {"accounts": accounts}},
    })
}

fn listening() -> Value {
    json!({"guilds": {"1001": {"requireMention": false}}})
}

fn submission() -> Value {
    json!({
        "channel": "discord", "accountId": "herald", "peer": {"kind": "channel", "id": "2001"}, "guildId": "1001",
        "senderId": "42", "text": "please read this",
    })
}

async fn only_finding(site: &Site, code: &str) -> Value {
    let mut findings = findings(site).await;
    assert!(findings.len() == 1 && findings[0]["code"] == code && findings[0]["line"].is_u64(), "{findings:#?}");
    findings.remove(0)
}

async fn apply(site: &Site, accounts: Value) {
    let patch = json!({"channels": {"discord": {"accounts": accounts}}});
    site.cli(&["config", "patch", &patch.to_string()]).await.ok();
}

async fn assert_mended(site: &Site) {
    assert_eq!(findings(site).await, [Value::Null; 0]);
    assert_eq!(explain(site, &submission()).await["agent"], "herald");
}

#[tokio::test]
async fn an_open_policy_beside_a_server_list_is_named_and_ids_stay_ids() {
    let open = json!({"groupPolicy": "open", "guilds": {"1001": {"requireMention": false, "channels": {"2001": {}}}}});
    let site = Stack::with(team(open, json!({}))).offline();
    assert_eq!(only_finding(&site, "group-policy-contradicted").await["configPath"], format!("{HERALD}.groupPolicy"));
    apply(&site, json!({"herald": {"groupPolicy": "allowlist"}})).await;
    assert_mended(&site).await;
}

#[tokio::test]
async fn a_room_listed_by_name_fails_lint() {
    let named =
        json!({"guilds": {"1001": {"requireMention": false, "channels": {"2001": {}, "content-pipeline": {}}}}});
    let finding = only_finding(&Stack::with(team(named, json!({}))).offline(), "not-an-id").await;
    assert_eq!(finding["configPath"], format!("{HERALD}.guilds.1001.channels.content-pipeline"));
}

#[tokio::test]
async fn the_unset_mention_default_is_named() {
    let site = Stack::with(team(json!({"guilds": {"1001": {}}}), json!({}))).offline();
    let finding = only_finding(&site, "mention-by-default").await;
    assert!(finding["fix"].as_str().unwrap().starts_with(&format!("set {HERALD}.guilds.1001.requireMention to false")));
    assert_eq!(explain(&site, &finding["example"]).await["reason"], "no-mention");
    apply(&site, json!({"herald": listening()})).await;
    assert_mended(&site).await;
}

#[tokio::test]
async fn a_misspelt_model_is_named_with_the_right_one() {
    let mut config = team(listening(), json!({}));
    config["agents"]["list"][1]["model"] = "anthropic/claude-sonnet-4.5".into();
    let finding = only_finding(&Stack::with(config).offline(), "unknown-model").await;
    assert!(finding["fix"].as_str().unwrap().starts_with("did you mean \"anthropic/claude-sonnet-4-5\"?"), "{finding}");
}

#[tokio::test]
async fn a_session_has_no_file_whose_path_could_be_wrong() {
    let elsewhere = tempfile::tempdir().unwrap();
    let workspace = elsewhere.path().join("전령 workspace");
    let stack = Stack::with(json!({"agents": {"list": [{"id": "herald", "workspace": workspace}]}})).start().await;
    stack.model.script([Reply::text("first"), Reply::text("second")]);
    stack.say("herald", "remember the bell").await;
    std::fs::remove_dir_all(&workspace).ok();
    assert_eq!(stack.say("herald", "again").await.text, "second");
    assert!(stack.model.last_request().contains("remember the bell"));
}

#[tokio::test]
async fn a_server_with_no_channel_map_passes_every_channel() {
    assert_mended(&Stack::with(team(listening(), json!({}))).offline()).await;
}

#[tokio::test]
async fn two_bots_in_one_room_are_named_and_so_is_each_wrong_turn_in_parting_them() {
    let in_one_room = || json!({"guilds": {"1001": {"requireMention": false, "channels": {"2001": {}}}}});
    let site = Stack::with(team(in_one_room(), listening())).offline();
    only_finding(&site, "two-listeners").await;

    let shut = |channels: Value| json!({"guilds": {"1001": {"requireMention": false, "channels": channels}}});
    let site = Stack::with(team(in_one_room(), shut(json!({"2001": {"allowed": false}})))).offline();
    assert_eq!(only_finding(&site, "unknown-key").await["fix"], "did you mean `enabled`?");

    let site = Stack::with(team(in_one_room(), shut(json!({"2001": {"enabled": false}})))).offline();
    only_finding(&site, "only-disabled-rooms").await;
    apply(&site, json!({"mother": shut(json!({"*": {}}))})).await;
    assert_mended(&site).await;
}
