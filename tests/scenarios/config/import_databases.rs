//! An import from the SQLite databases of OpenClaw 2026.9. The tables have its names and types, but leave out most
//! columns that no import reads.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Site, Value, json};
use rusqlite::{Connection, params};

use super::import_team::{ask, import, job, one_bot, put, replied, said, start, used, vacant};

const SHARED: &str = "state/openclaw.sqlite";
const AGENT: &str = "agents/main/agent/openclaw-agent.sqlite";
const JOBS: &str = "/home/kim/.openclaw/cron/jobs.json";
const SHARED_TABLES: &str = "
    create table cron_jobs (store_key text not null, job_id text not null, name text not null, enabled integer not null,
        payload_kind text not null, job_json text not null, sort_order integer not null default 0,
        updated_at integer not null, primary key (store_key, job_id)) strict;
    create table channel_pairing_allow_entries (channel_key text not null, account_id text not null, entry text not null,
        sort_order integer not null, updated_at integer not null, primary key (channel_key, account_id, entry)) strict;
    create table config_machine_state (state_key text not null primary key, value_json text not null,
        updated_at_ms integer not null) strict;";
const AGENT_TABLES: &str = "
    create table session_nodes (session_key text not null primary key, current_session_id text not null,
        entry_json text not null, updated_at integer not null) strict;
    create table session_windows (session_id text not null primary key, session_key text not null,
        created_at integer not null, updated_at integer not null) strict;
    create table transcript_events (session_id text not null, seq integer not null, event_json text,
        created_at integer not null, event_zstd blob, event_utf8_bytes integer, navigation_json text,
        primary key (session_id, seq), check (navigation_json is null or json_valid(navigation_json))) strict;
    create index by_navigation on transcript_events (json_extract(navigation_json, '$.version'));
    create virtual table session_transcript_fts using fts5(text, session_id unindexed);
    create table auth_profile_store (store_key text not null primary key, store_json text not null,
        updated_at integer not null) strict;";

/// While it is open, its rows are only in the `-wal` file.
fn database(site: &Site, name: &str, tables: &str) -> Connection {
    let database = Connection::open(site.write(&format!("../state/{name}"), "")).unwrap();
    database.execute_batch(&format!("pragma journal_mode = wal; pragma synchronous = off; {tables}")).unwrap();
    database
}

fn add_job(shared: &Connection, store: &str, updated: i64, job: &Value) {
    let (name, kind) = (job["name"].as_str(), job["payload"]["kind"].as_str());
    let insert = "insert into cron_jobs values (?1, ?2, ?2, 1, ?3, ?4, 0, ?5)";
    shared.execute(insert, params![store, name, kind, job.to_string(), updated]).unwrap();
}

fn pair(shared: &Connection, channel: &str, id: &str) {
    shared.execute("insert into channel_pairing_allow_entries values (?, 'default', ?, 0, 1)", [channel, id]).unwrap();
}

fn profiles(provider: &str, key: &str) -> String {
    json!({"version": 1, "profiles": {key[..6].to_owned(): {"type": "api_key", "provider": provider, "key": key}}})
        .to_string()
}

/// The entries get the ids `e0`, `e1` and so on. Every other one is compressed.
fn add_session(agent: &Connection, key: &str, entry: &Value, events: Vec<Value>) {
    let id = format!("id-of-{key}");
    agent.execute("insert into session_nodes values (?, ?, ?, 1)", [key, &id, &entry.to_string()]).unwrap();
    agent.execute("insert into session_windows values (?, ?, 1, 1)", [&id, key]).unwrap();
    for (seq, event) in (0_i64..).zip(events) {
        let mut event = if event["role"].is_null() { event } else { json!({"type": "message", "message": event}) };
        event["id"] = format!("e{seq}").into();
        event["parentId"] = (seq > 0).then(|| format!("e{}", seq - 1)).into();
        event["timestamp"] = format!("2026-09-20T09:{seq:02}:00.000Z").into();
        let text = event.to_string();
        let frame = (seq % 2 == 0).then(|| zstd::bulk::compress(text.as_bytes(), 1).unwrap());
        let row = params![id, seq, frame.is_none().then_some(&text), frame, text.len() as i64];
        agent.execute("insert into transcript_events values (?, ?, ?, 1, ?, ?, null)", row).unwrap();
    }
}

fn from(channel: &str, id: &str, text: &str) -> Value {
    let identity = json!({"type": "observation", "id": id, "pluginId": channel, "accountId": "default"});
    json!({"role": "user", "content": text, "__openclaw": {"senderId": id, "senderIdentity": identity}})
}

/// Gives everything under a folder this mode, and returns the files' bytes.
fn with_mode(folder: &Path, mode: u32) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => files.extend(with_mode(&path, mode)),
            false => _ = files.insert(path.clone(), fs::read(&path).unwrap()),
        }
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    files
}

fn notes(report: &Value, part: &str) -> String {
    let line = |note: &Value| format!("{}: {}\n", note["path"].as_str().unwrap(), note["text"].as_str().unwrap());
    report[part].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn a_team_moves_in_from_databases_whose_rows_are_still_in_their_logs() {
    for platform in [Platform::Discord, Platform::Telegram, Platform::Slack] {
        let (chat, builder) = (FakeChat::start(platform, &["default"]).await, vacant());
        let (site, name) = (&builder.site, platform.name());
        let (jay, mina) = (chat.user_id("jay"), chat.user_id("mina"));
        one_bot(site, &chat, &["jay"], json!({}));
        site.write("../state/.env", "");
        let (shared, agent) = (database(site, SHARED, SHARED_TABLES), database(site, AGENT, AGENT_TABLES));
        let keys = profiles("anthropic", "sk-ant-api03-from-the-database");
        shared.execute("insert into config_machine_state values ('authProfiles.store', ?, 1)", [keys]).unwrap();
        pair(&shared, name, &mina);
        put(site, &format!("credentials/{name}-allowFrom.json"), &json!({"allowFrom": [chat.user_id("removed")]}));
        let mut reminder = job("pills", json!({"mode": "announce", "channel": "last"}));
        reminder["sessionKey"] = format!("agent:main:{name}:direct:{mina}").to_lowercase().into();
        add_job(&shared, JOBS, 2, &reminder);

        let round = |id: &str, words: &str| {
            [vec![from(name, id, words)], used("read", "the door code").into(), vec![replied("Noted.")]].concat()
        };
        let main = [
            vec![from(name, &jay, "before the reset"), json!({"type": "reset", "reason": "new"})],
            round(&jay, "my salary is 9"),
            vec![from(name, &jay, "taken back"), json!({"type": "leaf", "targetId": "e5"})],
            round(&mina, "my diagnosis"),
            vec![said("by nobody"), replied("Noted.")],
        ];
        add_session(&agent, "agent:main:main", &json!({}), main.concat());
        let kind = if platform == Platform::Telegram { "group" } else { "channel" };
        let room = format!("agent:main:{name}:{kind}:{}", chat.room_id("general")).to_lowercase();
        add_session(&agent, &room, &json!({}), round(&mina, "lunch at noon"));

        let before = with_mode(&site.path("../state"), 0o500);
        assert!(!String::from_utf8_lossy(&before[&site.path("../state").join(SHARED)]).contains("pills"));
        let report = import(site, &["--accept"]).await;
        assert!(with_mode(&site.path("../state"), 0o700) == before, "the source has changed");
        assert_eq!((&report["conversations"], &report["pairings"]), (&json!(3), &json!(1)), "{report:#}");
        assert!(report["outlook"].as_array().unwrap().iter().all(|row| row["works"] == true), "{report:#}");
        assert!(site.read(".env").contains("ANTHROPIC_API_KEY=sk-ant-api03-from-the-database"));
        let left = notes(&report, "notCarried");
        assert!(left.contains("allowFrom.json: it is not read") && left.contains("was reset after them"), "{left}");

        let stack = start(builder, &chat).await;
        let all = ["my salary", "my diagnosis", "lunch at noon", "door code", "the reset", "taken back", "by nobody"];
        let asked = [
            (chat.say("jay", "and?").dm("default"), "my salary"),
            (chat.say("mina", "and?").dm("default"), "my diagnosis"),
            (chat.say("jay", "and?"), "lunch at noon"),
        ];
        for (message, expected) in asked {
            let sent = ask(&stack, &chat, message).await.1.body["messages"].to_string();
            let seen: Vec<&str> = all.into_iter().filter(|words| sent.contains(words)).collect();
            assert_eq!(seen, [expected], "{name}: {sent}");
        }
        stack.model.respond(|_| Reply::text("Take your pills."));
        stack.cli(&["cron", "run", "pills"]).await.ok();
        assert_eq!(chat.wait_post(|post| post.text.contains("your pills")).await.dm_with, Some(mina));
    }
}

#[tokio::test]
async fn no_job_runs_with_more_than_it_had_and_a_reminder_makes_nobody_the_owner() {
    let site = vacant().offline();
    let channels = json!({"telegram": {"dmPolicy": "open", "allowFrom": ["*"]}});
    put(&site, "openclaw.json", &json!({"meta": {"lastTouchedVersion": "2026.9.6"}, "channels": channels}));
    let shared = database(&site, SHARED, SHARED_TABLES);
    let turn = |more: Value| json!({"kind": "agentTurn", "message": "Go.", "toolsAllow": ["read"], "toolsAllowIsDefault": more});
    let jobs = [
        ("plain", "payload", turn(true.into())),
        ("narrow", "payload", turn(Value::Null)),
        ("watcher", "trigger", json!({"script": "return {fire: false}"})),
        ("elsewhere", "sessionKey", json!("agent:main:signal:direct:+1555")),
        ("topic", "sessionTarget", json!("session:agent:main:telegram:group:-5:topic:7")),
        ("reminder", "owner", json!({"sessionKey": "agent:main:telegram:direct:42"})),
        ("beat", "payload", json!({"kind": "heartbeat"})),
        ("dreaming", "declarationKey", json!("memory-core:memory-dreaming-promotion")),
    ];
    for (name, key, value) in jobs {
        let mut job = job(name, Value::Null);
        job[key] = value;
        add_job(&shared, JOBS, 2, &job);
    }
    add_job(&shared, "/an/old/home/cron/jobs.json", 1, &job("stale", Value::Null));
    drop(shared);

    let before = with_mode(&site.path("../state"), 0o700);
    let report = import(&site, &[]).await;
    assert!(with_mode(&site.path("../state"), 0o700) == before, "the source has changed");
    let jobs = site.cli(&["config", "get", "cron.jobs", "--json"]).await.json()["value"].clone();
    assert_eq!(report["proposedOwners"], json!([]));
    assert!(!site.read(super::CONFIG).contains("daily"), "that version resets no conversation");
    let brief = |job: &Value| json!([job["id"], job["enabled"] != false, job["deliver"]]);
    let expected = json!([
        ["elsewhere", false, "none"],
        ["narrow", false, "owner"],
        ["plain", true, "owner"],
        ["reminder", true, {"channel": "telegram", "to": "user:42"}],
        ["topic", true, {"channel": "telegram", "to": "-5", "threadId": "7"}],
        ["watcher", false, "owner"],
    ]);
    assert_eq!(jobs.as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
    for (part, names) in
        [("notCarried", ["beat", "dreaming", "stale"]), ("changes", ["narrow", "watcher", "elsewhere"])]
    {
        let text = notes(&report, part);
        assert!(names.iter().all(|name| text.contains(&format!("cron_jobs[\"{name}\"]: "))), "{text}");
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_the_rest_is_imported() {
    let site = vacant().offline();
    let agents = json!({"defaults": {"model": "openai/gpt-5.4"}, "entries": {"main": {}, "scribe": {}}});
    put(&site, "openclaw.json", &json!({"agents": agents, "channels": {"telegram": {}}}));
    site.write("../state/agents/scribe/agent/openclaw-agent.sqlite", "not a database ".repeat(100));
    let shared = database(&site, SHARED, SHARED_TABLES);
    pair(&shared, "telegram", "42");
    pair(&shared, "signal", "+1555");
    shared.execute_batch("alter table cron_jobs rename job_json to spec; drop table config_machine_state").unwrap();
    // A writer that holds the lock keeps nothing from being read, and what it has not committed does not count.
    shared.execute_batch("begin exclusive").unwrap();
    pair(&shared, "telegram", "43");
    let agent = database(&site, AGENT, AGENT_TABLES);
    let keys = profiles("openai", "sk-the-agents-own-key");
    agent.execute("insert into auth_profile_store values ('primary', ?, 1)", [keys]).unwrap();
    let entry = json!({"delivery": {"kind": "external", "context": {"channel": "telegram"}, "origin": {}}});
    add_session(&agent, "agent:main:direct:42", &entry, vec![said("one"), replied("1"), said("two"), replied("2")]);
    agent.execute("update transcript_events set event_zstd = x'00' where seq = 2", []).unwrap();

    let report = import(&site, &[]).await;
    assert_eq!((&report["conversations"], &report["pairings"]), (&json!(1), &json!(1)), "{report:#}");
    assert_eq!(report["proposedOwners"][0]["ids"], json!(["telegram:42"]));
    assert!(site.read(".env").contains("OPENAI_API_KEY=sk-the-agents-own-key"));
    let left = notes(&report, "notCarried");
    for line in [
        "state/openclaw.sqlite: its jobs are left out: its table cron_jobs does not have the columns",
        "state/openclaw.sqlite: its API keys are left out: it has no table config_machine_state",
        "the pairings of signal:default in state/openclaw.sqlite: the channel \"signal\" is not supported",
        "scribe/agent/openclaw-agent.sqlite: its conversations are left out: file is not a database",
        "main/agent/openclaw-agent.sqlite: 1 of its lines: they are damaged",
    ] {
        assert!(left.contains(line), "{line}\n{left}");
    }
}
