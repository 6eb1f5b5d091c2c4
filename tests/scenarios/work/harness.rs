//! Outside coding harnesses.

use guildhall_tests::{Reply, Value, json};

use super::support::*;
use super::tasks::{spawn, team};

/// Claims success at once, and does the work only when it is sent back. It needs its secret, and no other.
const LAZY: &str = r#"test "$CODER_KEY" = sk-harness-key-0123456789 && test -z "$OTHER_KEY" || exit 9
case "$GUILDHALL_PROMPT" in *"was not accepted"*) sed -i s/1/0/ publish.yml;; esac
echo 'Thinking…'
echo '{"summary": "Changed the exit code.", "changed": ["publish.yml"]}'"#;

fn harnesses(agents: &[&str]) -> Value {
    json!({"tasks": {"harnesses": {"lazy": {"command": LAZY, "agents": agents, "secrets": ["CODER_KEY"]}}}})
}

#[tokio::test]
async fn a_harness_works_in_its_own_worktree_and_is_verified_like_any_doer() {
    let builder = team(harnesses(&["coder"]))
        .env("CODER_KEY", "sk-harness-key-0123456789")
        .env("OTHER_KEY", "another-secret-0123456789");
    let stack = builder.start().await;
    let hand_off = json!({"runtime": "lazy", "task": "Exit with 0; $(touch injected)", "mustChange": ["publish.yml"], "checks": ["grep -q 'exit(0)' publish.yml"]});
    cast(&stack, [(ANYONE, vec![spawn(hand_off)])]);
    stack.say("lead", "Go.").await;

    let task = ended_task(&stack).await;
    let id = task["id"].as_str().unwrap();
    assert_eq!(differences(&task["attempts"][0]).len(), 3, "{task:#}");
    assert_eq!(
        (&task["state"], &task["attempts"][1]["changed"]),
        (&json!("verified"), &json!([format!("shared/blog/.worktrees/{id}/publish.yml")]))
    );
    assert_eq!(git(&stack.path("blog"), &["status", "--short"]), "", "the main checkout is as it was");
    assert_eq!(
        git(&stack.path(&format!("blog/.worktrees/{id}")), &["status", "--short", "--branch"]),
        format!("## guildhall/{id}\n M publish.yml\n")
    );
}

#[tokio::test]
async fn a_harness_is_only_for_the_agents_that_it_names() {
    let stack = team(harnesses(&["qa"])).start().await;
    stack.model.script([spawn(json!({"runtime": "lazy"})), Reply::text("ok")]);
    stack.say("lead", "Go.").await;
    assert!(stack.model.last_request().tool_results()[0].contains("coder is not in tasks.harnesses.lazy.agents"));
}

#[tokio::test]
async fn a_workflow_step_can_be_a_task_for_a_harness() {
    let file = r#"{
      steps: [
        {id: "mend", agent: "coder", prompt: "Exit with 0.",
         task: {harness: "lazy", cwd: "shared/blog", mustChange: ["publish.yml"], checks: ["grep -q 'exit(0)' publish.yml"]}},
        {id: "check", code: "validate", inputs: ["mend"]},
        {id: "note", code: "render", inputs: ["check"], template: {heading: "{summary} See {branch}."}},
      ],
      output: {type: "object"},
      delivery: {to: "none"},
    }"#;
    let builder = team(harnesses(&["coder"])).env("CODER_KEY", "sk-harness-key-0123456789");
    let stack = builder.file("workflows/mend.json5", file).start().await;
    let run = stack.cli(&["workflow", "test", "mend", "--json"]).await.ok().json();
    assert!(run["text"].as_str().unwrap().starts_with("Changed the exit code. See guildhall/"), "{run:#}");
}
