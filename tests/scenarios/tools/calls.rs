//! The way of a call from a turn's journal.

use guildhall_proto::common::ToolStatus::{Ok, Unknown};
use guildhall_proto::tools::RunCallRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{HeldTurn, Reply, Stack, eventually, json};
use tonic::Code;

use super::{Expect, Server, full};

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
