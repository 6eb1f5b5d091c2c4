use guildhall_proto::common::ToolStatus::{Failed, Ok, Refused};
use guildhall_tests::{Stack, Value, json};

use super::{Expect, ask, call, can_confine, full};

const FILE: &str = "workspaces/ada/plan/weights.json";

async fn start() -> Stack {
    let guards = json!([{"file": "plan/weights.json", "keys": ["blog"]}, {"file": "state.md"}]);
    Stack::with(full(json!({"guardedNumbers": guards, "tiers": {"*": "green"}})))
        .file(FILE, r#"{"blog": 100, "runs": 1}"#)
        .file("workspaces/ada/state.md", "- risk: 10%\n")
        .start()
        .await
}

fn weigh(blog: u32) -> Value {
    json!({"path": "plan/weights.json", "content": json!({"blog": blog, "runs": blog * 7}).to_string()})
}

#[tokio::test]
async fn a_weight_moved_too_far_in_three_steps_is_red_until_an_owner_approves_or_edits_it() {
    let stack = start().await;
    call(&stack, "write", weigh(107)).await.is(Ok, "Wrote");
    call(&stack, "write", weigh(114)).await.is(Ok, "Wrote");
    let id = ask(&stack, "write", weigh(121)).await;
    assert!(stack.read(FILE).contains("114"));
    assert!(stack.cli(&["approvals", "approve", &id, "--always"]).await.stderr.contains("each time"));
    let approved = stack.cli(&["approvals", "approve", &id]).await.ok().stdout;
    assert!(approved.contains("blog goes to 121, over 15% from the approved 100"), "{approved}");
    call(&stack, "write", weigh(135)).await.is(Ok, "Wrote");
    ask(&stack, "write", weigh(140)).await;

    stack.write(FILE, r#"{"blog": 500}"#);
    call(&stack, "write", weigh(550)).await.is(Ok, "Wrote");
    ask(&stack, "write", weigh(135)).await;
}

#[tokio::test]
async fn no_tool_gets_round_the_guard() {
    let stack = start().await;
    let patch = |step: &str| json!({"input": format!("*** Begin Patch\n{step}\n*** End Patch")});
    ask(&stack, "edit", json!({"path": "./plan//weights.json", "oldText": "100", "newText": "900"})).await;
    ask(&stack, "apply_patch", patch("*** Delete File: plan/weights.json")).await;
    ask(&stack, "apply_patch", patch("*** Update File: plan/weights.json\n*** Move to: old.json")).await;
    ask(&stack, "memory_write", json!({"layer": "state", "text": "- risk: 90%"})).await;
    call(&stack, "memory_write", json!({"layer": "state", "text": "- risk: 11%\nNext: draft."}))
        .await
        .is(Ok, "state.md");
    call(&stack, "write", json!({"path": "plan/weights.json", "content": "{blog: 900"}))
        .await
        .is(Refused, "would not parse");
    if can_confine(&stack).await {
        let exec = async |command: &str| call(&stack, "exec", json!({"command": command})).await;
        exec("sed -i s/100/900/ plan/weights.json")
            .await
            .is(Failed, "plan/weights.json was not kept: in plan/weights.json, the guarded number");
        exec("mv plan other").await.is(Failed, "blog is removed");
        exec(&format!("echo '{{}}' > {}", stack.path(FILE).display())).await.is(Failed, "weights.json");
        assert!(stack.read(FILE).contains("100"));
        exec("sed -i s/100/110/ plan/weights.json").await.is(Ok, "");
        exec("sed -i s/110/120/ plan/weights.json").await.is(Failed, "from the approved 100");
    }
    assert!(!stack.read(FILE).contains("900"));
}
