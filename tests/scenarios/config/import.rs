//! `import openclaw`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use guildhall_tests::{Site, Value, json, shared};

use super::{CONFIG, explain, findings};

const OPENCLAW: &str = r#"{
  agents: { $include: ["./agents.json5", "./more/agents.json5"], defaults: { model: "anthropic/claude-sonnet-4-5-20250929" } },
  bindings: [{ agentId: "scribe", match: { channel: "telegram", accountId: "scribe" } }],
  channels: { telegram: { groupPolicy: "open", accounts: {
    default: { botToken: "111:pa$s 'w\"rd" },
    scribe: { botToken: { source: "file", provider: "vault", id: "/telegram/scribe" } },
  } } },
  secrets: { providers: { vault: { source: "file", path: "~/.openclaw/vault.json" } } },
  gateway: { auth: { token: "left-behind-secret" } },
}"#;

/// A state folder beside the home, as if copied from another machine.
fn state_folder(site: &Site) -> PathBuf {
    for (path, text) in [
        ("openclaw.json", OPENCLAW),
        ("agents.json5", "\u{feff}{ list: [{ id: 'main', subagents: { allowAgents: ['scribe'] } }] }\r\n"),
        ("more/agents.json5", "{ list: [{ id: 'scribe', workspace: '/home/kim/.openclaw/workspace/scribe' }] }"),
        (".env", "export ANTHROPIC_API_KEY=\"sk-test\"\r\nUNRELATED=1\r\n"),
        ("vault.json", r#"{"telegram": {"scribe": "222:second"}}"#),
        ("workspace/SOUL.md", "나는 비서다."),
        ("workspace/memory/2026-02-14.md", "A note."),
        ("workspace/scribe/MEMORY.md", "The scribe's own."),
        ("skills/weather/SKILL.md", "---\nname: weather\ndescription: Tells the weather.\n---\n"),
        (
            "cron/jobs.json",
            r#"{"jobs": [{"name": "Brief", "schedule": {"kind": "every", "everyMs": 3600000}, "payload": {"message": "Brief me"}}]}"#,
        ),
    ] {
        site.write(&format!("../state/{path}"), text);
    }
    site.path("../state").canonicalize().unwrap()
}

/// A site whose home's parent exists, and whose home is empty.
fn site() -> Site {
    let site = Site::new();
    fs::create_dir_all(site.path("")).unwrap();
    site
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

async fn import(site: &Site, source: &Path) -> Value {
    site.cli(&["import", "openclaw", source.to_str().unwrap(), "--json"]).await.ok().json()
}

#[tokio::test]
async fn a_state_folder_moves_in_and_is_left_as_it_was() {
    let site = site();
    let state = state_folder(&site);
    std::os::unix::fs::symlink(state.join(".env"), state.join("workspace/link")).unwrap();
    std::os::unix::fs::symlink("../SOUL.md", state.join("workspace/scribe/SOUL.md")).unwrap();
    let before = files(&state);
    let report = import(&site, &state).await;
    assert_eq!(files(&state), before);

    assert_eq!([site.read("workspaces/main/SOUL.md"), site.read("workspaces/scribe/SOUL.md")], ["나는 비서다."; 2]);
    assert_eq!(site.read("workspaces/scribe/MEMORY.md"), "The scribe's own.");
    assert!(
        site.path("workspaces/main/memory/2026-02-14.md").exists() && site.path("skills/weather/SKILL.md").exists()
    );
    assert!(!site.path("workspaces/main/scribe").exists() && !site.path("workspaces/main/link").exists());
    assert_eq!(report["notCarried"].as_array().unwrap().len(), 2, "{report:#}");

    let (config, env) = (site.read(CONFIG), site.read(".env"));
    for secret in ["111:pa", "222:second", "sk-test"] {
        assert!(env.contains(secret) && !config.contains(secret) && !report.to_string().contains(secret), "{secret}");
    }
    assert!(!env.contains("UNRELATED") && !env.contains("left-behind"), "{env}");
    assert_eq!(fs::metadata(site.path(".env")).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!config.contains("claude-sonnet-4-5") && report["changes"].to_string().contains("ended on 2026-11-30"));
    assert_eq!(findings(&site).await.iter().map(|it| &it["code"]).collect::<Vec<_>>(), ["no-owner"]);
    assert_eq!(site.cli(&["config", "get", "cron.jobs.brief.every"]).await.ok().stdout, "60m\n");

    let patched =
        site.cli(&["config", "patch", "--file", report["handOffPatch"].as_str().unwrap(), "--json"]).await.ok().json();
    assert_eq!(
        patched["permissions"],
        json!([{"subject": "agent main", "gained": ["hand-offs to scribe"], "lost": []}])
    );
}

#[tokio::test]
async fn an_awkward_secret_reaches_the_provider_unchanged() {
    const KEY: &str = r#"pa$s'w"rd\n#1"#;
    let stack = guildhall_tests::Stack::with(json!({})).start().await;
    let models = json!([{"id": "scripted", "cost": {"input": 0, "output": 0}}]);
    let lab = json!({"baseUrl": stack.model.url(), "apiKey": KEY, "models": models});
    let openclaw = json!({"models": {"providers": {"lab": lab}}, "agents": {"defaults": {"model": "lab/scripted"}}});
    let imported = site();
    import(&imported, &imported.write("../state/openclaw.json", openclaw.to_string())).await;

    stack.write(".env", imported.read(".env"));
    stack.write(CONFIG, imported.read(CONFIG).replacen("{\n", "{ memory: { embeddings: 'off' },\n", 1));
    let is_known = async || stack.say_as("jay", "main", "hi").await.status != 404;
    stack.model.respond(|_| guildhall_tests::Reply::text("moved in"));
    guildhall_tests::eventually("the imported agent", is_known).await;
    assert_eq!(stack.say("main", "hi").await.text, "moved in");
    assert_eq!(stack.model.last_request().headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn a_home_is_never_overwritten_and_a_bad_source_writes_nothing() {
    let site = site();
    let state = state_folder(&site);
    let arguments = ["import", "openclaw", state.to_str().unwrap()];
    site.write("../outside.json5", "{}");
    for (include, cause) in [("../openclaw.json", "includes itself"), ("../../outside.json5", "is not a file inside")] {
        site.write("../state/more/agents.json5", format!("{{ $include: '{include}' }}"));
        let failed = site.cli(&arguments).await;
        assert!(failed.code == 2 && failed.stderr.contains(cause), "{}", failed.stderr);
    }
    state_folder(&site);
    site.cli(&[&arguments[..], &["--dry-run"]].concat()).await.ok();
    assert!(files(&site.path("")).is_empty());

    site.cli(&["init"]).await.ok();
    let before = files(&site.path(""));
    assert_eq!(site.cli(&arguments).await.code, 1);
    assert_eq!(files(&site.path("")), before);
}

/// Imports one of the published configs, and checks who answers each `(account, peer, mentioned)`.
async fn routes_as_written(name: &str, channel: &str, routes: &[(&str, &str, bool, Option<&str>)]) {
    let site = site().env("SLACK_OWNER_ID", "U1");
    import(&site, &shared().join("cases/openclaw-configs").join(name)).await;
    assert!(findings(&site).await.iter().all(|finding| finding["severity"] == "warning"));
    assert!(!site.read(CONFIG).contains("FAKE-BOT-TOKEN"));
    for (account, peer, mentioned, agent) in routes {
        let is_direct = peer.starts_with('U');
        let event = json!({
            "channel": channel, "accountId": account, "peer": {"kind": if is_direct { "direct" } else { "group" }, "id": peer},
            "guildId": "100000000000000001", "senderId": if is_direct { peer } else { "7" }, "text": "hello",
            "mentions": if *mentioned { vec![account] } else { vec![] },
        });
        let decision = explain(&site, &event).await;
        assert_eq!(
            decision["agent"].as_str().filter(|_| decision["outcome"] == "answer"),
            *agent,
            "{event}\n{decision}"
        );
    }
}

#[tokio::test]
#[ignore = "reads the outside files in GUILDHALL_SHARED"]
async fn shared_seven_discord_bots_route_as_written() {
    let everyones = "100000000000000002";
    let own =
        ["alder", "birch", "cedar", "dogwood", "elm", "firtree", "ginkgo"].map(|bot| (bot, everyones, true, Some(bot)));
    let others = [
        ("birch", everyones, false, Some("alder")),
        ("elm", "100000000000000007", false, None),
        ("elm", "100000000000000008", true, None),
    ];
    routes_as_written("discord-seven-bots.json5", "discord", &[&own[..], &others].concat()).await;
}

#[tokio::test]
#[ignore = "reads the outside files in GUILDHALL_SHARED"]
async fn shared_ten_telegram_bots_route_as_written() {
    let bots = ["coder", "qa", "devops", "researcher", "growth", "content", "community", "leadgen", "ops"];
    let own = bots.map(|bot| (bot, "-1000000000010:topic:11", true, Some(bot)));
    let others = [
        ("default", "-1000000000010:topic:1", false, Some("orchestrator")),
        ("default", "-1000000000010:topic:17", false, Some("coder")),
        ("default", "-1000000000010:topic:11", true, None),
        ("leadgen", "-1000000000010:topic:14", false, Some("leadgen")),
    ];
    routes_as_written("telegram-ten-bots.json5", "telegram", &[&own[..], &others].concat()).await;
}

#[tokio::test]
#[ignore = "reads the outside files in GUILDHALL_SHARED"]
async fn shared_telegram_topics_route_as_written() {
    let routes = [
        ("default", "-1000000000001:topic:2", false, Some("cto")),
        ("default", "-1000000000001:topic:3", true, None),
        ("default", "-1000000000002", true, Some("cto")),
        ("default", "-1000000000002", false, None),
    ];
    routes_as_written("telegram-cto-topics.json5", "telegram", &routes).await;
}

#[tokio::test]
#[ignore = "reads the outside files in GUILDHALL_SHARED"]
async fn shared_slack_pipeline_routes_as_written() {
    let routes =
        [("default", "U1", false, Some("lead")), ("default", "U2", false, None), ("default", "C1", true, None)];
    routes_as_written("slack-entries-pipeline.json5", "slack", &routes).await;
}

#[tokio::test]
async fn an_agent_that_could_not_send_is_offered_no_edge() {
    let site = site();
    let config = "{agents: {entries: {ada: {}, bo: {tools: {deny: ['sessions_send']}}}}}";
    let file = site.write("../state/openclaw.json", config);
    let report = site.cli(&["import", "openclaw", file.to_str().unwrap(), "--dry-run", "--json"]).await.json();
    let patch = report["patch"].as_str().unwrap();
    assert!(patch.contains(r#"from: "ada""#) && !patch.contains(r#"from: "bo""#), "{patch}");
}
