//! Guildhall as an MCP server.

use guildhall_tests::{Gate, Reply, Stack, TOKEN, Value, eventually, http, json, project, samples};

use super::{echo, heard, post, read, token};
use crate::spine::clients::python_client;

const GREET: &str = r#"{
  description: "Greets somebody.",
  inputSchema: {type: "object", required: ["name"], properties: {name: {type: "string"}}},
  steps: [
    {id: "make", code: "compute", value: "['Hello ' ~ inputs.name]"},
    {id: "check", code: "validate", inputs: ["make"]},
    {id: "post", code: "render", inputs: ["check"], template: "{{ output }}"},
  ],
  output: {type: "array"},
  delivery: {to: "none"},
}"#;

fn rpc(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

async fn tools(stack: &Stack, token: &str) -> String {
    let (_, listed) = read(post(stack, token, "/mcp", &rpc("tools/list", json!({})))).await;
    let names = listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    names.collect::<Vec<_>>().join(" ")
}

/// What the caller's model reads. A failure begins with `error`.
async fn call(stack: &Stack, token: &str, tool: &str, arguments: Value) -> String {
    let body = rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
    let (_, answer) = read(post(stack, token, "/mcp", &body)).await;
    let Some(content) = answer["result"]["content"].as_array() else { return format!("error {}", answer["error"]) };
    let texts = content.iter().map(|block| block["text"].as_str().or(block["mimeType"].as_str()).unwrap());
    let mark = (answer["result"]["isError"] == true).then_some("error");
    mark.into_iter().chain(texts).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn a_token_has_only_its_roles_tools_and_its_own_audience() {
    let agents = json!([{ "id": "ada", "default": true }, { "id": "bo", "tools": { "deny": ["memory_search"] } }]);
    let providers = json!({ "fake": { "apiKey": "sk-a-long-provider-key" } });
    let config = json!({ "models": { "providers": providers }, "agents": { "list": agents } });
    let builder = Stack::with(config).file("workspaces/ada/MEMORY.md", "- The door code is 4417.\n");
    let minas = "- The bike code is 9021, and the key is sk-a-long-provider-key.\n";
    let stack = builder.file("workspaces/ada/audiences/person.api.mina/MEMORY.md", minas).start().await;
    stack.model.respond(echo);
    let (mina, kim) = (token(&stack, "mina", "chat").await, token(&stack, "kim", "member").await);
    let for_all = "ask_agent read_conversation search_memory";
    assert_eq!(tools(&stack, &mina).await, for_all);
    assert_eq!(tools(&stack, &kim).await, format!("{for_all} score_article"));
    assert!(tools(&stack, TOKEN).await.ends_with("explain_message list_workflows run_workflow get_workflow_run"));
    for tool in ["score_article", "explain_message", "list_workflows", "run_workflow", "get_workflow_run"] {
        assert!(call(&stack, &mina, tool, json!({})).await.contains("this token has no such tool"), "{tool}");
    }
    let unsigned = http().post(stack.url("/mcp")).json(&rpc("tools/list", json!({}))).send().await.unwrap();
    assert!(unsigned.status() == 401 && unsigned.headers()["www-authenticate"] == "Bearer");

    for (token, finds) in [(TOKEN, [true, false]), (&mina, [false, true]), (&kim, [false, false])] {
        let found = call(&stack, token, "search_memory", json!({ "query": "code" })).await;
        assert!(["4417", "9021"].map(|code| found.contains(code)) == finds && !found.contains("sk-a"), "{found}");
    }
    assert!(call(&stack, &mina, "search_memory", json!({ "query": "code", "agent": "bo" })).await.contains("denies"));
    let chosen = call(&stack, &mina, "search_memory", json!({ "query": "code", "audience": "owner" })).await;
    assert!(chosen.starts_with("error") && chosen.contains("unknown field"), "{chosen}");

    call(&stack, &mina, "ask_agent", json!({ "message": "my secret" })).await;
    call(&stack, &kim, "ask_agent", json!({ "message": "hello" })).await;
    let request = stack.model.last_request();
    assert!(heard(&request) == ["hello"] && !request.contains("4417") && !request.contains("9021"));
    assert!(!call(&stack, &kim, "read_conversation", json!({})).await.contains("secret"));
    stack.cli(&["token", "revoke", "mina"]).await.ok();
    assert_eq!(read(post(&stack, &mina, "/mcp", &rpc("tools/list", json!({})))).await.0, 401);
}

#[tokio::test]
async fn a_slow_reply_is_read_later_on_another_gateway_and_a_model_cannot_approve() {
    let builder = Stack::with(json!({ "tools": { "allow": ["read", "write"], "tiers": { "write": "red" } } }));
    let stack = builder.file("workspaces/ada/chart.jpg", samples::photo(8, 8, 9)).start().await;
    let (second, listen) = (stack.spare_address(), stack.spare_address());
    let mut command = stack.command(&["serve", "gateway", "--listen", &listen]);
    let _second = stack.background(command.env("GUILDHALL_HTTP_ADDR", &second));
    let gate = Gate::new();
    stack.model.script([Reply::text("At last.").held(&gate)]);
    let early = call(&stack, TOKEN, "ask_agent", json!({ "message": "think", "wait_seconds": 0 })).await;
    assert!(early.contains("still working") && early.contains("read_conversation"), "{early}");
    assert!(call(&stack, TOKEN, "read_conversation", json!({ "wait_seconds": 0 })).await.contains("still working"));
    gate.open();
    let body = rpc("tools/call", json!({ "name": "read_conversation" }));
    let elsewhere = || http().post(format!("http://{second}/mcp")).bearer_auth(TOKEN).json(&body);
    let read: Value =
        eventually("the second gateway", async || elsewhere().send().await.ok()).await.json().await.unwrap();
    assert_eq!(read["result"]["content"][0]["text"], "[You]\nthink\n\n[ada]\nAt last.");

    stack.model.script([Reply::text("Here.\nMEDIA:chart.jpg")]);
    let drawn = call(&stack, TOKEN, "ask_agent", json!({ "message": "draw" })).await;
    assert!(drawn.starts_with("Here.\n") && drawn.contains("\nimage/jpeg\n"), "{drawn}");

    stack.model.script([Reply::call("write", json!({ "path": "a.txt", "content": "a" })), Reply::text("It waits.")]);
    stack.model.respond(echo);
    call(&stack, TOKEN, "ask_agent", json!({ "message": "write" })).await;
    let waiting = call(&stack, TOKEN, "read_conversation", json!({})).await;
    let id = waiting.split("approval, as ").nth(1).and_then(|rest| rest.split('.').next()).expect(&waiting);
    let approve = format!("/approve {id}");
    assert!(call(&stack, TOKEN, "ask_agent", json!({ "message": approve })).await.starts_with("re /approve"));
    assert!(!stack.path("workspaces/ada/a.txt").exists());
    stack.say("ada", &approve).await;
    eventually("the approved write", async || stack.path("workspaces/ada/a.txt").exists()).await;
}

#[tokio::test]
async fn each_older_versions_handshake_is_answered_in_that_version_with_no_session() {
    let stack = Stack::with(json!({})).start().await;
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello =
            json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "old", "version": "1" } });
        let response = post(&stack, TOKEN, "/mcp", &rpc("initialize", hello)).send().await.unwrap();
        assert!(!response.headers().contains_key("mcp-session-id"));
        assert_eq!(response.json::<Value>().await.unwrap()["result"]["protocolVersion"], version);
        let send = |body: Value| post(&stack, TOKEN, "/mcp", &body).header("mcp-protocol-version", version);
        let ready = send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).send().await.unwrap();
        assert_eq!(ready.status(), 202);
        assert_eq!(read(send(rpc("tools/list", json!({})))).await.1["result"]["tools"][0]["name"], "ask_agent");
    }
    assert_eq!(http().get(stack.url("/mcp")).bearer_auth(TOKEN).send().await.unwrap().status(), 405);
    let broken = post(&stack, TOKEN, "/mcp", &json!({})).body("{").send().await.unwrap();
    assert!(broken.status().is_client_error());
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn the_official_client_does_each_job_by_either_handshake() {
    let builder = Stack::with(json!({})).file("workflows/greet.json5", GREET);
    let stack = builder.file("workspaces/ada/MEMORY.md", "- 출시일은 금요일이다.\n").start().await;
    stack.model.respond(echo);
    let article = project("tests/data/article.ko.md");
    let runs = python_client("mcp_client.py", &stack.url("/mcp"), TOKEN, &[article.to_str().unwrap()]).await;
    let total = stack.cli(&["score", article.to_str().unwrap(), "--json"]).await.json()["total"].to_string();
    for (mode, version) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        let expected = [
            ("version", version),
            ("asked", "re 안녕"),
            ("found", "금요일"),
            ("explained", "Turn of ada: answered"),
            ("scored", &total),
            ("workflows", "Greets somebody."),
            ("ran", "Hello Mina"),
            ("refused", "name"),
        ];
        for (job, words) in expected {
            assert!(runs[mode][job].as_str().unwrap().contains(words), "{mode} {job}: {}", runs[mode][job]);
        }
    }
}
