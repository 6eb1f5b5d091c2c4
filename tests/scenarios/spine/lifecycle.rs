//! Making a home, starting, failing to start, and stopping.

use std::os::unix::fs::PermissionsExt;

use guildhall_tests::{Answer, Gate, Output, Process, Reply, Site, Stack, eventually, http, json};
use rustix::process::Signal;

/// `guildhall up` with a Redis of its own, once it answers.
pub async fn up(site: &Site) -> Process {
    let process = site.background(&mut site.command(&["up"]));
    eventually("`up` to be ready", async || {
        assert!(process.is_running());
        http().get(site.url("/readyz")).send().await.is_ok_and(|response| response.status() == 200)
    })
    .await;
    process
}

#[track_caller]
fn could_not_run(output: Output, phrases: &[&str]) {
    assert!(output.code == 2 && phrases.iter().all(|phrase| output.stderr.contains(phrase)), "{output:?}");
    assert_eq!(output.stderr.matches("guildhall: ").count(), 1, "{output:?}");
}

#[tokio::test]
async fn init_makes_private_secrets_and_never_replaces_anything() {
    let site = Site::new().env("GUILDHALL_TOKEN", "");
    site.cli(&["init"]).await.ok();
    let token = site.cli(&["token"]).await.ok().stdout;
    assert_eq!(token.trim().len(), 64);
    assert_eq!(site.path(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    site.write("workspaces/assistant/SOUL.md", "mine");
    site.cli(&["init"]).await.ok();
    assert_eq!(site.cli(&["init", "--template", "solo"]).await.code, 1);
    assert_eq!((site.cli(&["token"]).await.stdout, site.read("workspaces/assistant/SOUL.md")), (token, "mine".into()));
}

#[tokio::test]
async fn init_keeps_a_key_that_was_put_in_env_first() {
    let site = Site::new().env("GUILDHALL_TOKEN", "");
    site.write(".env", "\u{feff}OPENAI_API_KEY=mine");
    site.cli(&["init"]).await.ok();
    assert!(site.read(".env").starts_with("\u{feff}OPENAI_API_KEY=mine\nGUILDHALL_TOKEN="));
}

#[tokio::test]
async fn up_makes_its_own_home_and_says_that_a_key_is_missing() {
    let site = Site::new().env("GUILDHALL_TOKEN", "");
    let _up = up(&site).await;
    eventually("the greeting", async || site.logs().contains("guildhall chat assistant")).await;
    let chat = site.cli(&["chat", "assistant", "hi"]).await;
    assert!(chat.code == 1 && chat.stderr.contains("ANTHROPIC_API_KEY"), "{chat:?}");
    let status = site.cli(&["status", "--json"]).await.json();
    let faults = status["checks"].as_array().unwrap().iter().filter(|check| check["state"] != "ok");
    assert_eq!(faults.map(|check| &check["name"]).collect::<Vec<_>>(), ["model"], "{status}");
}

#[tokio::test]
async fn up_keeps_a_conversation_through_kill_9_and_its_redis_does_not_outlive_it() {
    let builder = Stack::with(json!({}));
    let (model, site) = (builder.model.clone(), builder.offline());
    let first = up(&site).await;
    site.cli(&["chat", "ada", "my cat is Nabi"]).await.ok();
    first.kill();
    // This one can lock the data only once the first one's Redis has ended.
    let second = up(&site).await;
    site.cli(&["chat", "ada", "and?"]).await.ok();
    assert!(model.last_request().contains("Nabi"));
    assert_eq!(second.stop().await, Some(0));
}

#[tokio::test]
async fn each_fault_at_start_is_one_message_with_its_remedy() {
    let site = || Stack::with(json!({})).offline();
    let absent = site();
    let url = format!("redis://:hunter2@{}", absent.spare_address());
    let output = absent.env("GUILDHALL_REDIS_URL", &url).cli(&["up"]).await;
    assert!(!output.stderr.contains("hunter2"));
    could_not_run(output, &["can't use Redis at", "GUILDHALL_REDIS_URL"]);

    could_not_run(site().cli(&["serve", "router"]).await, &["GUILDHALL_REDIS_URL is not set"]);
    could_not_run(site().env("GUILDHALL_TOKEN", "").cli(&["serve", "router"]).await, &["guildhall init"]);
    could_not_run(site().env("PATH", "/nowhere").cli(&["up"]).await, &["redis-server", "GUILDHALL_REDIS_URL"]);
    could_not_run(site().cli(&["chat", "ada", "hi"]).await, &["does not answer", "guildhall up"]);

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    could_not_run(site().env("GUILDHALL_TOOLS_ADDR", &address).cli(&["up"]).await, &[&address, "GUILDHALL_TOOLS_ADDR"]);

    let misspelt = Stack::text("{\n  agents: { list: [{ id: 'ada' }] },\n  bindngs: [],\n}").offline();
    could_not_run(misspelt.cli(&["up"]).await, &["guildhall.json5:3", "bindings"]);
}

#[tokio::test]
async fn sigterm_lets_the_turn_in_hand_finish() {
    let stack = Stack::with(json!({})).start().await;
    let gate = Gate::new();
    stack.model.script([Reply::call("memory_search", json!({ "query": "x" })).held(&gate), Reply::text("finished")]);
    let body = json!({ "model": "ada", "messages": [{ "role": "user", "content": "hi" }] });
    let waiting = tokio::spawn(stack.completion(&body).send());
    stack.model.wait_requests(1).await;
    let process = stack.process("up");
    process.signal(Signal::TERM);
    eventually("the gateway to take no more", async || http().get(stack.url("/healthz")).send().await.is_err()).await;
    gate.open();
    assert_eq!(Answer::read(waiting.await.unwrap().unwrap()).await.text, "finished");
    assert_eq!(process.exit_code().await, Some(0));
}

#[tokio::test]
async fn a_message_stored_before_redis_is_killed_is_answered_once_it_is_back() {
    let stack = Stack::with(json!({})).start().await;
    let gate = Gate::new();
    stack.model.respond({
        let gate = gate.clone();
        move |_| Reply::text("still here").held(&gate)
    });
    let (answer, ()) = tokio::join!(stack.say_as("jay", "ada", "hi"), async {
        stack.model.wait_requests(1).await;
        stack.redis.kill().await;
        gate.open();
        stack.redis.revive().await;
    });
    assert_eq!(answer.text, "still here");
}

#[tokio::test]
async fn a_store_of_a_newer_format_is_refused_untouched() {
    let stack = Stack::with(json!({})).start().await;
    stack.kill("up");
    let mut redis = stack.redis.connection().await;
    redis::pipe().flushdb().set("format", 999).exec_async(&mut redis).await.unwrap();
    could_not_run(stack.cli(&["up"]).await, &["format 999", "Upgrade"]);
    assert_eq!(redis::cmd("DBSIZE").query_async::<u32>(&mut redis).await.unwrap(), 1);
}
