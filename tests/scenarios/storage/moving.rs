//! What is finished leaves Redis, and reads as before.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use guildhall_tests::{Process, Redis, eventually, http};

use super::*;
use crate::spine::lifecycle::up;

async fn place(site: &Site, name: &str) -> Value {
    let status = site.cli(&["storage", "status", "--json"]).await.json();
    status["places"].as_array().unwrap().iter().find(|place| place["name"] == name).unwrap().clone()
}

async fn bytes_of_turns(stack: &Stack) -> u64 {
    let shares = place(stack, "redis").await["shares"].as_array().unwrap().clone();
    let of_turns =
        shares.iter().filter(|share| share["kind"] == "transcripts" || share["kind"] == "turns and tool results");
    of_turns.map(|share| share["bytes"].as_u64().unwrap()).sum()
}

/// Two turns leave Redis, and come back in every command, in the next turn and from a backup.
async fn move_out_and_read_back(builder: StackBuilder) -> Stack {
    let stack = builder.split().start().await;
    let first = stack.say("ada", &format!("{}work", page("MESSAGEWORD"))).await;
    stack.say("ada", "more work").await;
    let shown = async || {
        let mut shown = Vec::new();
        for command in [&["sessions", "export", OPERATORS_SESSION][..], &["explain", &first.id], &["audit", "export"]] {
            shown.push(stack.cli(&[command, &["--json"]].concat()).await.ok().stdout);
        }
        shown
    };
    let before = shown().await;
    stack.cli(&["storage", "prune"]).await.ok();
    assert!(bytes_of_turns(&stack).await < 4096 && keys(&stack, "journal:*").await.is_empty());
    assert!(place(&stack, "objects").await["usedBytes"].as_u64().unwrap() > 10_000);
    assert!(shown().await == before);
    stack.cli(&["audit", "verify"]).await.ok();

    stack.say("ada", "and?").await;
    let request = stack.model.last_request();
    assert!(
        request.contains("MESSAGEWORD")
            && request.texts().iter().filter(|text| **text == page("PAGEWORD")).count() == 2
    );

    stack.cli(&["backup", "all.tar"]).await.ok();
    let redis = Redis::start().await;
    let new = Site::new().env("GUILDHALL_REDIS_URL", &redis.url());
    new.cli(&["restore", stack.path("../all.tar").to_str().unwrap()]).await.ok();
    let _up = up(&new).await;
    assert!(export(&new, OPERATORS_SESSION).await == export(&stack, OPERATORS_SESSION).await);
    new.cli(&["audit", "verify"]).await.ok();
    stack
}

#[tokio::test]
async fn a_session_that_was_moved_to_the_homes_folder_reads_as_before() {
    let stack = move_out_and_read_back(with_page(json!({}))).await;
    assert!(!files_under(&stack.path("data/objects/guildhall/owner/transcripts")).is_empty());
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn a_session_that_was_moved_to_s3_reads_as_before() {
    let s3 = Site::new();
    let identity = json!({ "name": "team", "credentials": [{ "accessKey": "team", "secretKey": "s3-secret-for-tests" }], "actions": ["Admin", "Read", "Write", "List"] });
    let anonymous = json!({ "name": "anonymous", "actions": ["Admin:team"] });
    let settings = s3.write("s3.json", json!({ "identities": [identity, anonymous] }).to_string());
    let port = || s3.spare_address().rsplit(':').next().unwrap().to_owned();
    let (endpoint, mut weed) = (port(), Command::new("weed"));
    weed.args([
        "server",
        "-s3",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]);
    weed.args([format!("-s3.port={endpoint}"), format!("-s3.config={}", settings.display())]);
    for name in [
        "master.port",
        "master.port.grpc",
        "volume.port",
        "volume.port.grpc",
        "filer.port",
        "filer.port.grpc",
        "s3.port.grpc",
    ] {
        weed.arg(format!("-{name}={}", port()));
    }
    let _weed = Process::start(weed.arg("-dir=.").current_dir(s3.path("")).stdout(Stdio::null()).stderr(Stdio::null()));
    let endpoint = format!("http://127.0.0.1:{endpoint}");
    let make_bucket = async || http().put(format!("{endpoint}/team")).send().await.is_ok_and(|it| it.status() == 200);
    eventually("a bucket", make_bucket).await;

    let builder =
        with_page(json!({})).env("GUILDHALL_OBJECTS_URL", "s3://team/records").env("AWS_ENDPOINT_URL", &endpoint);
    let builder = builder.env("AWS_ACCESS_KEY_ID", "team").env("AWS_SECRET_ACCESS_KEY", "s3-secret-for-tests");
    let stack = move_out_and_read_back(builder).await;
    assert_eq!(place(&stack, "objects").await["location"], "s3://team/records/guildhall");
    assert!(!stack.path("data/objects").exists());

    stack.say_as("mina", "ada", "work").await;
    stack.cli(&["storage", "prune"]).await.ok();
    let count = async || {
        place(&stack, "objects").await["shares"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == "transcripts")
            .unwrap()["count"]
            .as_u64()
            .unwrap()
    };
    let before = count().await;
    stack.cli(&["memory", "forget", "api:mina"]).await.ok();
    assert_eq!(count().await, before - 1);
}

#[tokio::test]
async fn a_result_is_in_redis_once_and_compressed() {
    let stack = with_page(json!({ "tools": { "profile": "coding", "tiers": { "exec": "green" } } })).start().await;
    stack.model.script([Reply::call("exec", json!({ "command": "cat public/page.txt" })), Reply::text("ok")]);
    stack.say("ada", "by a command").await;
    assert!(stack.model.last_request().contains("PAGEWORD"));
    stack.say("ada", "work").await;
    assert!(bytes_of_turns(&stack).await < 2 * page("PAGEWORD").len() as u64);
}

#[tokio::test]
async fn a_lowered_retention_deletes_the_attachments_that_are_past_it_and_nobodys_own_files() {
    let files = [
        "attachments/0123456789ab/old.pdf",
        "audiences/room.api.1/attachments/0123456789ab/old.png",
        "attachments/mine/old.txt",
        "attachments/ba9876543210/new.pdf",
    ];
    let builder = with_page(json!({}));
    for name in files {
        let path = builder.site.write(&format!("workspaces/ada/{name}"), "content");
        let age = Duration::from_hours(if name.contains("old") { 24 * 40 } else { 24 });
        File::options().write(true).open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
    }
    let stack = builder.start().await;
    let left = || files.map(|name| stack.path(&format!("workspaces/ada/{name}")).exists());
    stack.cli(&["storage", "prune"]).await.ok();
    assert_eq!((left(), place(&stack, "attachments").await["usedBytes"].as_u64()), ([true; 4], Some(21)));
    stack.cli(&["config", "patch", "{agents: {defaults: {attachmentDays: 30}}}", "--yes"]).await.ok();
    eventually("the old ones to go", async || left() == [false, false, true, true]).await;
}
