use guildhall_store::Store;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

/// Saves a changed config, and waits until it is the newest version.
async fn edit(stack: &Stack, change: impl FnOnce(&mut Value)) {
    let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
    let before = store.config_number().await.unwrap();
    let mut config: Value = serde_json::from_str(&stack.read("guildhall.json5")).unwrap();
    change(&mut config);
    stack.write("guildhall.json5", config.to_string());
    eventually("a new version", async || store.config_number().await.unwrap() > before).await;
    // Each service follows at its own pace, and only a turn that a message began names its version.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
}

/// Runs the job, whose model tries to write. Returns whether it could.
async fn job_writes(stack: &Stack) -> bool {
    let requests = stack.model.requests().len();
    stack.model.script([Reply::call("write", json!({"path": "a.md", "content": "x"})), Reply::text("Done.")]);
    stack.cli(&["cron", "run", "ada/hourly"]).await.ok();
    stack.model.wait_requests(requests + 2).await;
    let has_ended = async || !stack.cli(&["cron", "runs", "ada/hourly", "--json"]).await.stdout.contains("running");
    eventually("the run to end", has_ended).await;
    let request = stack.model.last_request();
    let (is_offered, has_written) = (request.tools.contains(&"write".into()), request.contains("Wrote a.md"));
    assert!(request.tools.contains(&"read".into()) && is_offered == has_written, "{:?}", request.tools);
    has_written
}

#[tokio::test]
async fn a_job_keeps_its_rooms_limits_when_the_entry_is_moved_or_removed() {
    for (platform, map) in
        [(Platform::Discord, "guilds"), (Platform::Telegram, "groups"), (Platform::Slack, "channels")]
    {
        let chat = FakeChat::start(platform, &["ada"]).await;
        let limited =
            chat.channels(json!({"requireMention": false, "systemPrompt": "Be brief.", "tools": {"deny": ["write"]}}));
        let ada = json!({"id": "ada", "tools": {"allow": ["cron", "read", "write"], "tiers": {"cron": "green"}}});
        let config = json!({"agents": {"list": [ada]}, "channels": limited, "owners": [chat.person("jay")]});
        let stack = Stack::with(config).start().await;
        chat.connected().await;
        let (schedule, payload) =
            (json!({"kind": "every", "everyMs": 3_600_000}), json!({"kind": "agentTurn", "message": "Go."}));
        let add = json!({"action": "add", "job": {"name": "hourly", "schedule": schedule, "payload": payload}});
        stack.model.script([Reply::call("cron", add), Reply::text("Set.")]);
        chat.say("jay", "Every hour, please.").send();
        chat.wait_posts(1).await;

        let name = platform.name();
        edit(&stack, |config| {
            let section = config["channels"][name].as_object_mut().unwrap();
            section["accounts"]["ada"][map] = section.remove(map).unwrap();
        })
        .await;
        assert!(!job_writes(&stack).await, "moved on {name}");
        assert!(stack.model.last_request().system.contains("Be brief."));
        edit(&stack, |config| config["channels"] = chat.channels_with(json!({}), &[("*", json!({}))])).await;
        assert!(!job_writes(&stack).await, "removed on {name}");
        edit(&stack, |config| config["channels"] = chat.channels(json!({}))).await;
        assert!(job_writes(&stack).await, "lifted on {name}");
    }
}
