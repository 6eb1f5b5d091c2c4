//! `doctor`, with and without servers.

use guildhall_tests::{Site, Stack, Value, json};

use super::{CONFIG, TEAM, findings};

async fn live_codes(site: &Site) -> Vec<String> {
    let report = site.cli(&["doctor", "--json"]).await.json();
    report["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_sound_config_gives_no_finding_however_it_was_saved() {
    for text in [TEAM.to_owned(), format!("\u{feff}{}", TEAM.replace('\n', "\r\n"))] {
        let site = Stack::text(&text).offline();
        assert_eq!(findings(&site).await, [Value::Null; 0]);
        assert_eq!(std::fs::read_dir(site.path("")).unwrap().count(), 1, "lint wrote something");
    }
}

#[tokio::test]
async fn every_template_is_sound() {
    for template in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../services/setup/templates")).unwrap() {
        let (site, name) = (Site::new(), template.unwrap().file_name());
        site.cli(&["init", "--template", name.to_str().unwrap()]).await.ok();
        assert_eq!(findings(&site).await, [Value::Null; 0], "{name:?}");
    }
}

#[tokio::test]
async fn a_parse_error_is_a_finding_and_a_missing_file_is_not() {
    let site = Stack::text("{\n  owners: [],\n  owners: [] }").offline();
    let expected = json!({
        "code": "duplicate-key", "severity": "error", "message": "owners is written twice, here and on line 2",
        "configPath": "owners", "line": 3, "fix": "merge the two into one",
    });
    assert_eq!(findings(&site).await, [expected]);

    std::fs::remove_file(site.path(CONFIG)).unwrap();
    let missing = site.cli(&["doctor", "--lint"]).await;
    assert!(missing.code == 2 && missing.stderr.contains("guildhall init"), "{}", missing.stderr);
}

#[tokio::test]
async fn a_faulty_workflow_file_is_a_finding() {
    let site = Stack::text(TEAM).file("workflows/brief.json5", "{\n  stpes: [] }").offline();
    let finding = findings(&site).await.remove(0);
    assert_eq!((&finding["file"], &finding["line"]), (&json!("workflows/brief.json5"), &json!(2)));
}

#[tokio::test]
async fn a_running_stack_is_checked_for_durability_keys_and_folders() {
    let stack = Stack::text(TEAM).start().await;
    let mut redis = stack.redis.connection().await;
    let mut set =
        async |settings: &[&str]| redis::cmd("CONFIG").arg("SET").arg(settings).exec_async(&mut redis).await.unwrap();
    set(&["appendonly", "yes", "appendfsync", "always"]).await;
    guildhall_tests::eventually("no finding", async || live_codes(&stack).await.is_empty()).await;

    set(&["appendfsync", "everysec"]).await;
    let patch = "{agents: {list: {bo: {model: 'openai/gpt-6.2-sol', sharedFolders: {notes: {path: 'missing'}}}}}}";
    stack.cli(&["config", "patch", patch]).await.ok();
    guildhall_tests::eventually("all three findings", async || {
        live_codes(&stack).await == ["volume", "redis-durability", "model"]
    })
    .await;
}

#[tokio::test]
async fn stopped_services_and_a_loopback_address_in_a_container_are_findings() {
    let team = Stack::text(TEAM);
    assert_eq!(live_codes(&team.site).await, ["service-down"]);

    // The name stands for another container's; with no token, nothing is dialled.
    let in_container = Stack::text(TEAM).env("container", "podman").env("GUILDHALL_RUNTIME_ADDR", "runtime:7703");
    assert_eq!(
        live_codes(&in_container.env("GUILDHALL_TOKEN", "").offline()).await,
        ["loopback-in-container", "token"]
    );
}

#[tokio::test]
async fn guild_commands_tell_a_team_with_no_guild_how_to_add_one() {
    let (offline, running) = (Stack::text(TEAM).offline(), Stack::text(TEAM).start().await);
    for refused in [offline.cli(&["guild", "members"]).await, running.cli(&["guild", "members"]).await] {
        assert_eq!(refused.code, 1, "{refused:?}");
        assert!(refused.stderr.contains("has no guild") && refused.stderr.contains("`guild` section"), "{refused:?}");
    }
}
