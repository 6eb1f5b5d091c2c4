//! Several writers of one file, and a disk that fills under them.

use std::process::{Command, Stdio};

use futures::future::join_all;
use guildhall_proto::common::ToolResult;
use guildhall_proto::common::ToolStatus::{Failed, Ok};
use guildhall_proto::tools::InvokeRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{Process, Reply, Stack, TOKEN, Value, eventually, json};

use super::{Expect, call, can_confine, full};

/// `None` while nothing answers there.
async fn call_at(address: &str, tool: &str, arguments: Value) -> Option<ToolResult> {
    let [agent_id, audience, tool] = ["ada", "owner", tool].map(String::from);
    let asked = InvokeRequest { agent_id, audience, tool, arguments_json: arguments.to_string(), ..Default::default() };
    let mut request = tonic::Request::new(asked);
    request.metadata_mut().insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
    let channel = tonic::transport::Endpoint::from_shared(format!("http://{address}")).unwrap().connect().await.ok()?;
    ToolsServiceClient::new(channel).invoke(request).await.ok()?.into_inner().result
}

#[tokio::test]
async fn edits_on_two_replicas_and_notes_to_the_same_file_all_stay() {
    let stack = Stack::with(full(json!({}))).file("workspaces/ada/MEMORY.md", "TOP\n").start().await;
    let addresses = [stack.address("tools"), stack.spare_address()];
    let _second = stack.background(&mut stack.command(&["serve", "tools", "--listen", &addresses[1]]));
    eventually("the second replica", async || call_at(&addresses[1], "read", json!({"path": "."})).await).await;
    let writes = (0..60).map(async |n| {
        let (tool, arguments) = match n % 3 {
            0 => ("memory_write", json!({"text": format!("line {n}."), "layer": "long-term"})),
            _ => ("edit", json!({"path": "MEMORY.md", "oldText": "TOP", "newText": format!("TOP\nline {n}.")})),
        };
        call_at(&addresses[n % 2], tool, arguments).await.unwrap().is(Ok, "");
    });
    join_all(writes).await;
    let text = stack.read("workspaces/ada/MEMORY.md");
    assert_eq!((0..60).filter(|n| !text.contains(&format!("line {n}."))).collect::<Vec<_>>(), [0; 0]);
}

#[tokio::test]
async fn a_command_writes_over_nothing_that_was_changed_while_it_ran() {
    let mut builder = Stack::with(full(json!({"tiers": {"exec": "green"}})));
    for name in ["log", "plan", "old", "sync/keep"] {
        builder = builder.file(&format!("workspaces/ada/{name}"), "first\n");
    }
    let stack = builder.start().await;
    if !can_confine(&stack).await {
        return;
    }
    let command = "echo command >> log; echo command > plan; echo command > new; rm old; \
                   touch sync/ready; until [ -e sync/go ]; do sleep 0.05; done";
    let meanwhile = async {
        eventually("the command to start", async || stack.path("workspaces/ada/sync/ready").exists()).await;
        for path in ["log", "plan", "old", "new", "sync/go"] {
            call(&stack, "write", json!({"path": path, "content": "edited\n"})).await.is(Ok, "");
        }
    };
    let (ran, ()) = tokio::join!(call(&stack, "exec", json!({"command": command})), meanwhile);
    let read = |name: &str| stack.read(&format!("workspaces/ada/{name}"));
    assert_eq!(["log", "plan", "old", "new"].map(read), ["edited\ncommand\n", "edited\n", "edited\n", "edited\n"]);
    for name in ["plan.conflict-", "new.conflict-"] {
        let said = ran.is(Failed, name);
        assert_eq!(read(&said[said.find(name).unwrap()..][..name.len() + 8]), "command\n");
    }
}

/// Starts a role again, so that a write stops partway at a few KiB and fails, as it does on a full disk.
async fn with_little_room(stack: &Stack, role: &str) -> Process {
    stack.kill(role);
    let (usual, mut limited) = (stack.command(&["serve", role]), Command::new("sh"));
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"])
        .arg(usual.get_program())
        .args(usual.get_args());
    limited.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?)))).stderr(Stdio::null());
    let process = Process::start(&mut limited);
    eventually("the role to serve", async || stack.cli(&["health", role]).await.code == 0).await;
    process
}

#[tokio::test]
async fn a_write_that_does_not_fit_leaves_every_file_as_it_was() {
    let fact = "- The code word is PELICAN.\n";
    let stack = Stack::with(full(json!({}))).file("workspaces/ada/MEMORY.md", fact).split().start().await;
    let _limited = (with_little_room(&stack, "memory").await, with_little_room(&stack, "tools").await);
    let (address, long) = (stack.address("tools"), "회의록".repeat(2000));
    let patch = format!("*** Begin Patch\n*** Add File: a.md\n+short\n*** Add File: b.md\n+{long}\n*** End Patch");
    for (tool, arguments) in [
        ("memory_write", json!({"text": long, "layer": "long-term"})),
        ("write", json!({"path": "MEMORY.md", "content": long})),
        ("apply_patch", json!({"input": patch})),
    ] {
        let result = call_at(&address, tool, arguments).await.unwrap();
        assert!(result.status() != Ok && result.content.contains("too large"), "{result:?}");
        assert_eq!(stack.read("workspaces/ada/MEMORY.md"), fact);
        assert_eq!(std::fs::read_dir(stack.path("workspaces/ada")).unwrap().count(), 1);
    }
    call_at(&address, "memory_write", json!({"text": "short", "layer": "long-term"})).await.unwrap().is(Ok, "");
    stack.model.script([Reply::text("hi")]);
    stack.say("ada", "hi").await;
    assert!(
        stack
            .model
            .last_request()
            .system
            .contains(&format!("PELICAN.\n- {} short", jiff::Timestamp::now().strftime("%F")))
    );
}
