//! Owners are people: each has their own notes, conversations and schedules, and an owner's rights.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{FakeModel, Gate, Redis, Reply, Site, Stack, Value, eventually, json, key, project};

use super::call;
use crate::spine::lifecycle::up;

fn reminder(name: &str) -> Value {
    json!({"action": "add", "job": {"name": name, "schedule": {"everyMs": 86_400_000}, "payload": {"message": name}}})
}

#[tokio::test]
async fn a_second_owner_has_an_owners_rights_and_none_of_the_firsts_notes_sessions_or_jobs() {
    let folders = json!({"plans": {"path": "plans", "audiences": ["owner"]}, "diary": {"path": "diary", "audiences": ["person:api:jay"]}});
    let config = json!({
        "owners": ["api:jay", "api:mina"],
        "session": {"dmScope": "main"},
        "agents": {"defaults": {"sharedFolders": folders}},
        "tools": {"profile": "full", "tiers": {"*": "green"}},
    });
    let files = [("workspaces/ada/USER.md", "jay-profile"), ("plans/a.md", "the-plan"), ("diary/a.md", "jay-diary")];
    let stack = files.iter().fold(Stack::with(config), |stack, (path, text)| stack.file(path, text)).start().await;
    for (owner, secret) in [("jay", "jay-secret"), ("mina", "mina-secret")] {
        call(&stack, Some(owner), "memory_write", json!({"text": secret, "layer": "long-term"})).await;
        assert!(call(&stack, Some(owner), "cron", reminder(secret)).await.contains("jobId"));
    }

    for (who, own, other) in
        [(Some("mina"), "mina-secret", "jay-"), (Some("jay"), "jay-secret", "mina-"), (None, "jay-secret", "mina-")]
    {
        let looks = [
            ("read", json!({"path": "MEMORY.md"})),
            ("memory_search", json!({"query": "secret"})),
            ("sessions_history", json!({"sessionKey": "agent:ada:main", "includeTools": true, "limit": 100})),
            ("cron", json!({"action": "list"})),
        ];
        for (tool, arguments) in looks {
            let seen = call(&stack, who, tool, arguments).await;
            assert!(tool == "sessions_history" || seen.contains(own), "{who:?} got {seen} from {tool}");
            assert!(!stack.model.last_request().contains(other), "{who:?} saw the other's with {tool}");
        }
    }

    let as_mina = async |tool, arguments| call(&stack, Some("mina"), tool, arguments).await;
    assert!(as_mina("read", json!({"path": "shared/plans/a.md"})).await.contains("the-plan"));
    assert!(!as_mina("read", json!({"path": "shared/diary/a.md"})).await.contains("jay-diary"));
    assert!(as_mina("gateway", json!({"action": "config.get", "path": "owners"})).await.contains("api:jay"));
    assert!(!stack.model.last_request().system.contains("not your owner"));
    assert!(stack.say_as("mina", "ada", "/status").await.text.contains("Spent today"));
    assert!(call(&stack, Some("jay"), "read", json!({"path": "shared/diary/a.md"})).await.contains("jay-diary"));
    assert!(call(&stack, Some("kim"), "gateway", json!({"action": "config.get"})).await.starts_with("Refused"));

    assert_eq!(stack.cli(&["memory", "forget", "api:jay"]).await.code, 1);
    stack.cli(&["memory", "forget", "api:mina"]).await.ok();
    assert!(!as_mina("read", json!({"path": "MEMORY.md"})).await.contains("mina-secret"));
}

#[tokio::test]
async fn what_a_schedule_writes_from_the_first_owners_files_goes_to_no_other_owner() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let owners = [chat.person("jay"), chat.person("mina")];
    let stack = Stack::with(json!({"channels": chat.channels(json!({})), "owners": owners})).start().await;
    chat.connected().await;
    stack.model.respond(|request| Reply::text(request.last_user_text().lines().last().unwrap()));
    for person in ["jay", "mina"] {
        chat.say(person, person).dm("ada").send();
        chat.wait_post(|post| post.text == person).await;
    }
    let minas = format!("person:{}", chat.person("mina"));
    for (job, audience, reader) in [("first", "owner", "jay"), ("second", &minas, "mina")] {
        stack.cli(&["cron", "add", job, "--every", "24h", "--message", job, "--audience", audience]).await.ok();
        stack.cli(&["cron", "run", job]).await.ok();
        assert_eq!(chat.wait_post(|post| post.text.ends_with(job)).await.dm_with, Some(chat.user_id(reader)));
    }
    // A post to each owner has come since the first, and each one's posts are in order.
    assert_eq!(chat.posts().iter().filter(|post| post.text.ends_with("first")).count(), 1);
}

#[tokio::test]
async fn the_patch_that_doctor_offers_links_two_ids_and_their_conversation_and_jobs_follow() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let tools = json!({"alsoAllow": ["cron"], "tiers": {"cron": "green"}});
    let config =
        json!({"channels": chat.channels(json!({})), "owners": ["api:jay", chat.person("jay")], "tools": tools});
    let stack = Stack::with(config).file("workspaces/ada/MEMORY.md", "The door code is 4711.").start().await;
    chat.connected().await;
    stack.model.script([Reply::call("cron", reminder("water")), Reply::text("Noted.")]);
    stack.model.respond(|_| Reply::text("ok"));
    chat.say("jay", "My cat is Nabi.").dm("ada").send();
    chat.wait_post(|post| post.text == "Noted.").await;
    assert!(!stack.model.last_request().contains("4711"));

    let findings = async || stack.cli(&["doctor", "--lint", "--json"]).await.json()["findings"].clone();
    let is_it = |finding: &&Value| finding["code"] == "unlinked-owners";
    let finding = findings().await.as_array().unwrap().iter().find(is_it).cloned().unwrap();
    let patch =
        finding["fix"].as_str().unwrap().split_once("guildhall config patch '").unwrap().1.trim_end_matches('\'');
    assert!(stack.cli(&["config", "patch", patch]).await.ok().stdout.contains("first owner's notes"));
    assert_eq!(findings().await.as_array().unwrap().iter().find(is_it), None);

    eventually("the session to follow", async || {
        sessions(&stack).await == ["owner agent:ada:telegram:ada:direct:owner 1"]
    })
    .await;
    eventually("the job to follow", async || job_audiences(&stack).await == ["ada/water owner"]).await;
    chat.say("jay", "And?").dm("ada").send();
    chat.wait_post(|post| post.text == "ok").await;
    let request = stack.model.last_request();
    assert!(request.contains("Nabi") && request.contains("4711"));
}

#[tokio::test]
async fn an_owner_who_is_no_longer_first_takes_their_conversation_along_with_the_turn_in_hand() {
    let (stack, gate) = (Stack::with(json!({"owners": ["api:jay", "api:mina"]})).start().await, Gate::new());
    stack.model.script([Reply::text("Hello.").held(&gate)]);
    stack.model.respond(|_| Reply::text("ok"));
    let reordering = async {
        stack.model.wait_requests(1).await;
        stack.cli(&["config", "patch", r#"{owners: ["api:mina", "api:jay"]}"#, "--yes"]).await.ok();
        eventually("the new order", async || stack.say_as("jay", "ada", "/whoami").await.text.contains("your own"))
            .await;
        stack.say_as("jay", "ada", "second words").await;
        gate.open();
    };
    tokio::join!(stack.say_as("jay", "ada", "first words"), reordering);
    let joined = ["person:api:jay agent:ada:api:default:direct:jay 2"];
    eventually("the sessions to be joined", async || sessions(&stack).await == joined).await;
    stack.say_as("jay", "ada", "And?").await;
    assert!(["first words", "second words"].iter().all(|words| stack.model.last_request().contains(words)));
}

#[tokio::test]
async fn the_first_owner_to_pair_gets_the_root_from_a_templates_stand_in() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let mut channels = chat.channels(json!({}));
    channels["telegram"]["accounts"]["ada"]["dmPolicy"] = json!("pairing");
    channels["telegram"]["accounts"]["ada"]["allowFrom"] = json!([]);
    let config = json!({"channels": channels, "owners": ["api:owner"]});
    let stack = Stack::with(config).file("workspaces/ada/MEMORY.md", "The door code is 4711.").start().await;
    chat.connected().await;
    stack.model.respond(|_| Reply::text("ok"));
    chat.say("jay", "Hello").dm("ada").send();
    let code = chat.wait_post(|post| post.text.contains("pairing approve")).await.text;
    let code = &code.split_once("pairing approve ").unwrap().1[..8];
    stack.cli(&["pairing", "approve", code, "--owner"]).await.ok();
    chat.say("jay", "Hello again").dm("ada").send();
    chat.wait_post(|post| post.text == "ok").await;
    assert!(stack.model.last_request().contains("4711"));
}

/// Each session as `audience key turns`, without the ids that code made up.
async fn sessions(site: &Site) -> Vec<String> {
    let listed = site.cli(&["sessions", "list", "--json"]).await.ok().json();
    let row = |it: &Value| {
        let key = it["key"].as_str().unwrap();
        let is_made_up = key.contains(":subagent:") || key.contains(":cron:");
        let key = if is_made_up { key.rsplit_once(':').unwrap().0 } else { key };
        format!("{} {key} {}", it["audience"].as_str().unwrap(), it["turns"])
    };
    let mut rows: Vec<_> = listed["sessions"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

async fn job_audiences(site: &Site) -> Vec<String> {
    let listed = site.cli(&["cron", "list", "--json"]).await.ok().json();
    let row = |it: &Value| format!("{} {}", it["id"].as_str().unwrap(), it["audience"].as_str().unwrap());
    listed["schedules"].as_array().unwrap().iter().map(row).collect()
}

/// The backup was written by version 0.1.0, with the owners `api:jay` and `api:mina`. Each talked in a session of
/// their own and made a job, which ran once; Mina also handed on a task. Then, under `dmScope: "main"`, both talked
/// and made a job in the one main session.
#[tokio::test]
async fn what_the_first_version_stored_for_a_second_owner_moves_to_them_once_and_whole() {
    let (model, redis) = (FakeModel::start(), Redis::start().await);
    let site = Site::new().env("GUILDHALL_REDIS_URL", &redis.url()).env("FAKE_MODEL_URL", &model.url());
    site.cli(&["restore", project("tests/data/format-1-two-owners.tar").to_str().unwrap()]).await.ok();
    // After 14 days only the transcripts say who spoke.
    let mut connection = redis.connection().await;
    let turns: Vec<String> = redis::Cmd::keys(key("turn:*")).query_async(&mut connection).await.unwrap();
    redis::Cmd::del(turns).exec_async(&mut connection).await.unwrap();

    let expected_sessions = [
        "owner agent:ada:api:default:direct:jay 2",
        "owner agent:ada:cron:ada/jay-gym 1",
        "owner agent:ada:main 2",
        "person:api:mina agent:ada:api:default:direct:mina 4",
        "person:api:mina agent:ada:cron:ada/mina-pills 1",
        "person:api:mina agent:ada:main 2",
        "person:api:mina agent:ada:subagent 1",
    ];
    let expected_jobs = [
        "ada/jay-gym owner",
        "ada/jay-rent owner",
        "ada/mina-dentist person:api:mina",
        "ada/mina-pills person:api:mina",
    ];
    for _ in 0..2 {
        redis::Cmd::del(key("sessions-follow-owners")).exec_async(&mut connection).await.unwrap();
        let up = up(&site).await;
        assert_eq!(sessions(&site).await, expected_sessions);
        eventually("the jobs to follow", async || job_audiences(&site).await == expected_jobs).await;
        assert_eq!(up.stop().await, Some(0));
    }

    let _up = up(&site).await;
    model.respond(|_| Reply::text("ok"));
    for (owner, own, other) in [("mina", "mina-in-main", "jay-"), ("jay", "jay-in-main", "mina-")] {
        site.cli(&["chat", "ada", "And?", "--user", owner]).await.ok();
        assert!(model.last_request().contains(own) && !model.last_request().contains(other), "{owner}");
    }
    let key = "agent:ada:api:default:direct:mina";
    assert!(site.cli(&["sessions", "show", key]).await.ok().stdout.contains("미나의 비밀"));
}
