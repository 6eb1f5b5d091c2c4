//! The way of a call from a turn's journal, and its receipt, which says no more than is known.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use guildhall_proto::common::ToolStatus::{Failed, Ok, Unknown};
use guildhall_proto::tools::RunCallRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::platforms::{FakeChat, Fault, Platform};
use guildhall_tests::{HeldTurn, Reply, Stack, eventually, json, key};
use rustix::process::Signal;
use tonic::Code;

use super::{Expect, Server, call, full, response};

#[tokio::test]
async fn an_agent_with_no_policy_is_shown_four_tools_in_a_small_request() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("hi")]);
    stack.say("ada", "hi").await;
    let request = stack.model.last_request();
    assert_eq!(request.tools, ["read", "memory_search", "memory_get", "memory_write"]);
    assert!(request.body.to_string().len() < 4000, "{}", request.body);
}

#[tokio::test]
async fn repeats_of_a_call_run_it_once_and_a_stale_lease_runs_nothing() {
    let stack = Stack::with(full(json!({}))).file("workspaces/ada/count.txt", "x.").start().await;
    let (mut turn, tools) = (HeldTurn::start(&stack, "ada").await, ToolsServiceClient::new(stack.channel("tools")));
    let run =
        async |request: RunCallRequest| tools.clone().run_call(request).await.map(|it| it.into_inner().result.unwrap());
    let request = turn.journal("edit", &json!({"path": "count.txt", "oldText": ".", "newText": "x."})).await;

    let mut stale = request.clone();
    stale.lease.as_mut().unwrap().fence += 1;
    assert_eq!(run(stale).await.unwrap_err().code(), Code::Aborted);
    assert_eq!(run(RunCallRequest { call_index: 1, ..request.clone() }).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(stack.read("workspaces/ada/count.txt"), "x.");

    let results = futures::future::try_join_all((0..8).map(|_| run(request.clone()))).await.unwrap();
    results[0].is(Ok, "Wrote count.txt");
    assert!(results.iter().all(|result| *result == results[0]));
    assert_eq!(stack.read("workspaces/ada/count.txt"), "xx.");
}

#[tokio::test]
async fn an_effect_cut_off_by_a_crash_is_unknown_and_is_not_run_again() {
    let blog = Server::start(|_| None).await;
    let config = full(json!({"tiers": {"publish": "green"}, "publish": {"blog": {"url": blog.url("/")}}}));
    let stack = Stack::with(config).split().start().await;
    let mut turn = HeldTurn::start(&stack, "ada").await;
    let request = turn.journal("publish", &json!({"target": "blog", "title": "A", "content": "a"})).await;
    let mut tools = ToolsServiceClient::new(stack.channel("tools"));
    let crash = async {
        eventually("the post to arrive", async || blog.seen().len() == 1).await;
        stack.kill("tools");
    };
    assert!(tokio::join!(tools.run_call(request.clone()), crash).0.is_err());

    stack.spawn("tools").await;
    let again = ToolsServiceClient::new(stack.channel("tools")).run_call(request).await.unwrap();
    again.into_inner().result.unwrap().is(Unknown, "not run again");
    assert_eq!(blog.seen().len(), 1);
}

#[tokio::test]
async fn the_tools_command_gives_the_line_behind_each_tool_and_tier() {
    let config = "{\n agents: {list: [{id: 'ada', tools: {\n  profile: 'coding',\n  deny: ['Bash'],\n  tiers: {'group:fs': 'yellow'},\n}}]}}";
    let stack = Stack::text(config).start().await;
    let tools = stack.cli(&["tools", "ada", "--all", "--json"]).await.ok().json()["tools"].clone();
    let of = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone();
    assert_eq!(of("exec")["allowedBy"], json!({"configPath": "agents.list[0].tools.deny[0]", "line": 4}));
    assert_eq!([&of("exec")["allowed"], &of("write")["allowed"]], [false, true]);
    assert_eq!((&of("write")["tier"], &of("write")["tierBy"]["line"]), (&json!("yellow"), &json!(5)));
    let unknown = stack.cli(&["tools", "bob"]).await;
    assert!(unknown.code == 1 && unknown.stderr.contains("agents.list has ada"), "{}", unknown.stderr);
}

#[tokio::test]
async fn among_21_000_files_a_command_s_receipt_counts_every_one_that_changed() {
    let mut config = full(json!({"tiers": {"exec": "green"}}));
    config["agents"] = json!({"list": [{"id": "ada", "receipts": "always"}]});
    let mut builder = Stack::with(config);
    for number in 0..21_000 {
        builder = builder.file(&format!("workspaces/ada/repo/node_modules/p{}/f{number}.js", number / 50), "");
    }
    for number in 0..50 {
        builder = builder.file(&format!("workspaces/ada/repo/src/f{number}.js"), "code");
    }
    let stack = builder.start().await;
    for (command, tally) in [("rm -r repo/src && echo new > repo/new.txt", 51), ("rm -r repo/node_modules", 21_000)] {
        stack.model.script([Reply::call("exec", json!({"command": command})), Reply::text("Done.")]);
        assert_eq!(stack.say("ada", "Go.").await.text, format!("Done.\n\n(1 tool run, {tally} files changed)"));
    }
}

#[tokio::test]
async fn a_call_that_reached_a_service_which_then_died_is_unknown_and_one_that_found_it_down_failed() {
    let stack = Stack::with(full(json!({"tiers": {"*": "green"}}))).split().start().await;
    let add = |name| json!({"action": "add", "job": {"name": name, "schedule": {"everyMs": 3_600_000}, "payload": {"message": "Hi."}}});
    call(&stack, "cron", add("first")).await.is(Ok, "first");

    stack.process("workflow").signal(Signal::STOP);
    let dying = async {
        let begun = async || {
            let mut redis = stack.redis.connection().await;
            redis::Cmd::keys(key("call:*")).query_async::<Vec<String>>(&mut redis).await.unwrap().len() == 2
        };
        eventually("the call to begin", begun).await;
        // Nothing shows that the request has left the tool service, which it does at once.
        tokio::time::sleep(Duration::from_secs(2)).await;
        stack.kill("workflow");
    };
    let (lost, ()) = tokio::join!(call(&stack, "cron", add("second")), dying);
    lost.is(Unknown, "Check what happened");
    call(&stack, "cron", add("third")).await.is(Failed, "does not answer");
}

#[tokio::test]
async fn a_post_that_may_be_there_is_unknown_and_one_that_was_refused_failed() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let mut config = full(json!({"tiers": {"*": "green"}}));
    (config["channels"], config["owners"]) = (chat.channels(json!({})), json!([chat.person("jay")]));
    let stack = Stack::with(config).start().await;
    chat.connected().await;
    // The first post is tried twice. The owner is sent a notice of it, before or after the second post.
    for (nth, fault) in [(1, Fault::LoseAnswer), (2, Fault::Refuse), (3, Fault::Refuse), (4, Fault::Refuse)] {
        chat.fail_post(nth, fault);
    }
    let post = |text| Reply::call("message", json!({"message": text}));
    stack.model.script([post("one"), post("two"), Reply::text("Sent.")]);
    chat.say("jay", "Go.").dm("ada").send();
    let reply = chat.wait_post(|post| post.text.starts_with("Sent.")).await.text;
    assert!(reply.contains("outcome is unknown"), "{reply}");
    let request = stack.model.requests().into_iter().find(|request| request.tool_results().len() == 2).unwrap();
    let results = request.tool_results();
    assert!(results[0].starts_with("Outcome unknown") && results[1].starts_with("Failed"), "{results:?}");
}

#[tokio::test]
async fn a_publication_that_was_cut_off_is_unknown_and_one_that_was_turned_away_failed() {
    let form = Server::start(|_| response(303, ("location", "/posts/1"), "")).await;
    let targets = json!({"site": {"repository": "site.git"}, "form": {"url": form.url("/posts")}});
    let stack = Stack::with(full(json!({"publish": targets, "tiers": {"publish": "green"}}))).start().await;
    let made = std::process::Command::new("git").args(["init", "-q", "--bare"]).arg(stack.path("site.git")).status();
    assert!(made.unwrap().success());
    let hook = |script: &str| {
        let path = stack.path("site.git/hooks/pre-receive");
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    };
    let publish =
        async |target| call(&stack, "publish", json!({"target": target, "title": "One", "content": "one"})).await;

    hook("exit 1");
    publish("site").await.is(Failed, "rejected");
    // The server goes away in the middle of the push, and can't be asked afterwards.
    hook("mv \"$PWD\" \"$PWD.gone\"; kill $PPID");
    publish("site").await.is(Unknown, "git push");
    publish("form").await.is(Unknown, "303");
}
