//! `memory forget` leaves nothing of a person, and all of everyone else.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, eventually};

use super::*;
use crate::spine::lifecycle::up;

/// The files of the home that hold a word, as it is or compressed once or twice.
fn files_holding(site: &Site, word: &str) -> Vec<PathBuf> {
    fn holds(bytes: &[u8], word: &str) -> bool {
        const FRAME: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
        let mut frames = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(&FRAME));
        String::from_utf8_lossy(bytes).contains(word)
            || frames.any(|at| {
                let mut content = Vec::new();
                std::io::copy(&mut zstd::Decoder::new(&bytes[at..]).unwrap().single_frame(), &mut content).ok();
                holds(&content, word)
            })
    }
    let files = files_under(&site.path("")).into_iter().filter(|path| !path.ends_with("reserve"));
    files.filter(|path| std::fs::read(path).is_ok_and(|bytes| holds(&bytes, word))).collect()
}

#[tokio::test]
async fn nothing_of_them_is_left_in_redis_its_files_the_objects_or_the_audit_log() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let config = json!({
        "channels": chat.channels(json!({})),
        "owners": (["jay", "mina"].map(|name| format!("discord:{}", chat.user_id(name)))),
        "tools": { "profile": "full", "tiers": { "exec": "green", "cron": "green", "apply_patch": "red" } },
    });
    let (builder, id) = (with_page(config), chat.user_id("mina"));
    let builder = builder.file(&format!("workspaces/ada/audiences/person.discord.{id}/note.txt"), page("PRIVATEWORD"));
    let (model, site) = (builder.model.clone(), builder.offline());
    let _up = up(&site).await;
    chat.connected().await;
    let say = async |who: &str, text: &str, calls: Vec<(&str, Value)>| {
        let done = format!("done {}", model.requests().len());
        model.script(
            calls.into_iter().map(|(tool, arguments)| Reply::call(tool, arguments)).chain([Reply::text(&done)]),
        );
        chat.say(who, text).dm("ada").send();
        chat.wait_post(|post| post.text.contains(&done)).await;
    };
    say("jay", "KEPTWORD", vec![("memory_write", json!({ "text": "Jay has KEPTWORD." }))]).await;
    say("mina", &page("PRIVATEWORD")[..1900], vec![("exec", json!({ "command": "cat note.txt # PRIVATEWORD" }))]).await;
    site.cli(&["storage", "prune"]).await.ok();
    let patch = "*** Begin Patch\n*** Add File: PRIVATEWORD-a.txt\n+PRIVATEWORD\n*** End Patch";
    let job = json!({ "name": "pills", "schedule": { "kind": "at", "at": "2099-01-01T00:00:00Z" }, "payload": { "message": "PRIVATEWORD" } });
    let calls = vec![
        ("memory_write", json!({ "text": "Mina has PRIVATEWORD." })),
        ("apply_patch", json!({ "input": patch })),
        ("cron", json!({ "action": "add", "job": job })),
    ];
    say("mina", "PRIVATEWORD again", calls).await;
    assert!(files_holding(&site, "PRIVATEWORD").iter().any(|path| path.starts_with(site.path("data/objects"))));
    // An owner approves the patch, and its result starts a turn.
    let waiting = site.cli(&["approvals", "list", "--json"]).await.ok().json();
    model.script([Reply::text("patched")]);
    site.cli(&["approvals", "approve", waiting["approvals"][0]["id"].as_str().unwrap()]).await.ok();
    chat.wait_post(|post| post.text.contains("patched")).await;
    say("mina", "and once again", vec![("apply_patch", json!({ "input": patch.replace("a.txt", "PRIVATEWORD.txt") }))])
        .await;
    let head = site.cli(&["audit", "verify", "--json"]).await.ok().json()["head"].as_str().unwrap().to_owned();

    // One of their turns is running, and would write a note once it went on.
    let (gate, asked) = (Gate::new(), model.requests().len());
    model.script([Reply::call("memory_write", json!({ "text": "PRIVATEWORD, late." })).held(&gate)]);
    chat.say("mina", "PRIVATEWORD once more").dm("ada").send();
    model.wait_requests(asked + 1).await;
    let gone = site.cli(&["memory", "forget", &format!("discord:{id}"), "--json"]).await.ok().json();
    gate.open();
    assert_eq!(
        ["transcripts", "turns", "messages", "approvals", "schedules"].map(|it| gone[it].as_u64().unwrap()),
        [1, 5, 4, 2, 1],
        "{gone}"
    );

    eventually("Redis to delete its old log", async || files_holding(&site, "PRIVATEWORD").is_empty()).await;
    let log = site.cli(&["audit", "export"]).await.ok().stdout;
    assert!(log.contains("KEPTWORD") && !log.contains("PRIVATEWORD") && !log.contains(&id.to_string()));
    site.cli(&["audit", "verify", "--head", &head]).await.ok();
    site.write("../log.jsonl", &log);
    site.cli(&["audit", "verify", "--file", "log.jsonl"]).await.ok();
    site.write("../log.jsonl", log.replace("\"action\":\"exec\"", "\"action\":\"read\""));
    assert_eq!(site.cli(&["audit", "verify", "--file", "log.jsonl"]).await.code, 1);
    say("jay", "and?", Vec::new()).await;
    assert!(model.last_request().texts().iter().any(|text| text.ends_with("KEPTWORD")));
}

#[tokio::test]
async fn what_they_said_in_a_room_leaves_its_records_and_the_rest_is_named() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let stack = with_page(json!({ "channels": chat.channels(json!({ "requireMention": true })) })).start().await;
    chat.connected().await;
    chat.say("mina", "PRIVATEWORD, to nobody").send();
    chat.say("jay", "KEPTWORD, to nobody").send();
    eventually("both to be recorded", async || keys(&stack, "message:*").await.len() == 2).await;
    let said = stack.cli(&["memory", "forget", &format!("discord:{}", chat.user_id("mina"))]).await.ok().stdout;
    assert!(
        said.contains("Records of messages: 1") && said.contains(&format!("room:discord:{}", chat.room_id("general"))),
        "{said}"
    );

    chat.say("jay", "what was said?").mention("ada").send();
    let request = stack.model.wait_requests(1).await.remove(0);
    assert!(request.contains("KEPTWORD") && !request.contains("PRIVATEWORD"));

    chat.say("mina", "see this").file("scan.txt", "SCANWORD").mention("ada").send();
    stack.model.wait_requests(2).await;
    assert_eq!(files_holding(&stack, "SCANWORD").len(), 1);
    stack.cli(&["memory", "forget", &format!("discord:{}", chat.user_id("mina"))]).await.ok();
    assert_eq!(files_holding(&stack, "SCANWORD"), [""; 0].map(PathBuf::from));
}

#[tokio::test]
async fn their_approved_call_in_a_room_is_stopped_and_the_runs_of_their_schedule_go() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let mina = format!("discord:{}", chat.user_id("mina"));
    let config = json!({
        "channels": chat.channels(json!({})),
        "owners": [format!("discord:{}", chat.user_id("jay")), mina],
        "tools": { "profile": "full", "tiers": { "exec": "red" } },
    });
    let stack = with_page(config).start().await;
    chat.connected().await;
    chat.say("mina", "hi").dm("ada").send();
    chat.wait_post(|post| post.text == "ok").await;
    let audience = format!("person:{mina}");
    stack.cli(&["cron", "add", "pills", "--every", "24h", "--message", "pills", "--audience", &audience]).await.ok();
    stack.model.script([Reply::text("take them")]);
    stack.cli(&["cron", "run", "pills"]).await.ok();
    chat.wait_post(|post| post.text.ends_with("take them")).await;
    assert_eq!(keys(&stack, "schedule-runs:*").await.len(), 1);

    stack.model.script([Reply::call("exec", json!({ "command": "sleep 600" })), Reply::text("asked")]);
    chat.say("mina", "wait a while").mention("ada").send();
    chat.wait_post(|post| post.text.starts_with("asked")).await;
    let waiting = stack.cli(&["approvals", "list", "--json"]).await.ok().json();
    stack.cli(&["approvals", "approve", waiting["approvals"][0]["id"].as_str().unwrap()]).await.ok();
    eventually("the command to begin", async || !keys(&stack, "calling:*approval*").await.is_empty()).await;

    for expected in [1, 0] {
        let gone = stack.cli(&["memory", "forget", &mina, "--json"]).await.ok().json();
        assert_eq!(["approvals", "schedules"].map(|it| gone[it].as_u64().unwrap_or(0)), [expected; 2], "{gone}");
        for family in ["approval:*", "schedule-runs:*"] {
            assert_eq!(keys(&stack, family).await, [""; 0]);
        }
    }
}
