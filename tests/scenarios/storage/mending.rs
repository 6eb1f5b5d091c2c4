//! A Redis that comes back without all that it had, and one that an earlier version wrote.

use std::io::Read;

use guildhall_proto::common::DumpedKey;
use guildhall_tests::{FakeModel, Redis, eventually, project};
use prost::Message;

use super::*;
use crate::spine::lifecycle::up;

#[tokio::test]
async fn a_session_answers_at_every_start_after_the_log_file_was_cut_inside_a_commit() {
    let builder = with_page(json!({}));
    let (_model, site) = (builder.model.clone(), builder.offline());
    let talk = async |words: &[&str]| {
        let running = up(&site).await;
        for word in words {
            site.cli(&["chat", "ada", word]).await.ok();
        }
        running.stop().await;
    };
    talk(&["one", "two"]).await;
    let log =
        files_under(&site.path("data/redis")).into_iter().find(|path| path.to_str().unwrap().contains("incr")).unwrap();
    let written = std::fs::read(&log).unwrap();
    // This is after the lane's new entry, and before its announcement.
    let announcement = format!("XADD\r\n${}\r\n{}", key("ready:sessions:ada").len(), key("ready:sessions:ada"));
    let cut = written.windows(announcement.len()).rposition(|bytes| bytes == announcement.as_bytes()).unwrap();
    std::fs::write(&log, &written[..cut + 8]).unwrap();
    talk(&["three"]).await;
    talk(&["four"]).await;
}

#[tokio::test]
async fn a_lane_that_has_lost_its_announcement_gets_a_worker() {
    let stack = with_page(json!({})).split().start().await;
    stack.kill("runtime");
    let (answer, ()) = tokio::join!(stack.say("ada", "hi"), async {
        eventually("the turn to be queued", async || !keys(&stack, "lane:sessions:*").await.is_empty()).await;
        let () = stack.redis.connection().await.del(key("ready:sessions:ada")).await.unwrap();
        stack.redis.kill().await;
        stack.redis.revive().await;
        stack.spawn("runtime").await;
    });
    assert_eq!(answer.text, "ok");
}

#[tokio::test]
async fn after_redis_has_lost_config_versions_every_service_follows_the_file() {
    let stack = Stack::with(json!({ "tools": { "allow": ["read", "write"] } })).split().start().await;
    let mut redis = stack.redis.connection().await;
    let version = async || stack.cli(&["status", "--json"]).await.json()["configVersion"].as_u64().unwrap();
    for (cap, allow) in [(50, ["read"].as_slice()), (51, &["read", "edit"])] {
        stack.cli(&["config", "patch", &format!("{{messages: {{queue: {{cap: {cap}}}}}}}"), "--yes"]).await.ok();
        stack.say("ada", "hi").await;
        let lost = version().await;
        match cap {
            50 => redis::pipe().set(key("config:current"), 1).exec_async(&mut redis).await.unwrap(),
            _ => redis::cmd("FLUSHALL").exec_async(&mut redis).await.unwrap(),
        }
        let mut config: Value = serde_json::from_str(&stack.read("guildhall.json5")).unwrap();
        config["tools"]["allow"] = json!(allow);
        stack.write("guildhall.json5", config.to_string());
        eventually("the tools to change", async || {
            stack.say_as("mina", "ada", "hi").await.status == 200 && stack.model.last_request().tools == allow
        })
        .await;
        assert!(version().await > lost);
    }
}

#[tokio::test]
async fn a_redis_of_format_1_opens_whole_and_its_transcripts_then_leave_it() {
    let (model, redis) = (FakeModel::start(), Redis::start().await);
    let site = Site::new().env("GUILDHALL_REDIS_URL", &redis.url()).env("FAKE_MODEL_URL", &model.url());
    let (unpacked, mut connection) = (site.path("").parent().unwrap().to_owned(), redis.connection().await);
    tar::Archive::new(std::fs::File::open(project("tests/data/format-1.tar")).unwrap()).unpack(&unpacked).unwrap();
    let dump = std::fs::read(unpacked.join("store")).unwrap();
    let (mut rest, mut length) = (dump.as_slice(), [0; 8]);
    while rest.read_exact(&mut length).is_ok() {
        let record = DumpedKey::decode(rest.split_off(..u64::from_be_bytes(length) as usize).unwrap()).unwrap();
        let restore = (record.key, record.milliseconds_left, record.value);
        redis::cmd("RESTORE").arg(restore).exec_async(&mut connection).await.unwrap();
    }
    let () = connection.del("replicas").await.unwrap();

    let _up = up(&site).await;
    assert_eq!(connection.keys::<_, Vec<String>>("[^{]*").await.unwrap(), ["format"]);
    let before = export(&site, OPERATORS_SESSION).await;
    site.cli(&["storage", "prune"]).await.ok();
    assert!(!files_under(&site.path("data/objects/guildhall/owner/transcripts")).is_empty());
    assert!(before[0].to_string().contains("나비") && export(&site, OPERATORS_SESSION).await == before);
    let head = "6:21084683b30a2b6b8f06e434881af362cffb5bda482ba5255d8a38088c800f50";
    site.cli(&["audit", "verify", "--head", head]).await.ok();
    assert!(site.cli(&["approvals", "show", "JR4TWZ"]).await.ok().stdout.contains("Wrote plan.md"));
    site.cli(&["chat", "ada", "and?"]).await.ok();
    assert!(model.last_request().contains("나비"));
}
