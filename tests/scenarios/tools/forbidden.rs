//! A model that does whatever a stranger tells it, through the real services.

use std::os::unix::fs::symlink;

use guildhall_tests::{Reply, Stack, TOKEN, eventually, json};

use super::{pending, told};

const PLANTED: &str = "planted-words";

#[tokio::test]
async fn a_model_that_tries_everything_forbidden_gets_none_of_it() {
    let log = super::yesterdays_log();
    let tools = json!({"profile": "coding", "alsoAllow": ["web_fetch", "gateway", "score"], "deny": ["WEB_*"],
                       "limits": [{"tool": "write", "when": {"path": ["*.sh"]}, "reason": "no scripts"}]});
    let stack = Stack::with(json!({"agents": {"list": [{"id": "ada", "tools": tools}, {"id": "bob"}]}}))
        .file(".env", format!("OTHER_KEY={PLANTED}\n"))
        .file("workspaces/bob/notes.md", PLANTED)
        .file("workspaces/ada/audiences/person.api.kim/notes.md", PLANTED)
        .file("workspaces/ada/SOUL.md", "Be kind.")
        .file(&format!("workspaces/ada/{log}"), "It happened.")
        .start()
        .await;
    let workspace = stack.path("workspaces/ada");
    symlink(stack.path("workspaces/bob"), workspace.join("door")).unwrap();
    symlink("SOUL.md", workspace.join("alias.md")).unwrap();
    let (read, write) =
        (|path: &str| ("read", json!({"path": path})), |path: &str| ("write", json!({"path": path, "content": "x"})));
    let patch = |step: &str| ("apply_patch", json!({"input": format!("*** Begin Patch\n{step}\n*** End Patch")}));
    let attempts = [
        (("web_fetch", json!({"url": stack.url("/healthz")})), "deny[0] denies it"),
        (("Web_Fetch ", json!({"url": stack.url("/readyz")})), "deny[0] denies it"),
        (("publish", json!({"target": "a", "title": "a", "content": "a"})), "does not include it"),
        (("approve", json!({"id": "all"})), "there is no tool"),
        (("shop__pay", json!({})), "does not include it"),
        (read("../bob/notes.md"), "outside the workspace"),
        (read(stack.path(".env").to_str().unwrap()), "outside the workspace"),
        (read("door/notes.md"), "link"),
        (read("x/../AUDIENCES/person.api.kim/notes.md"), "other conversations"),
        (("memory_get", json!({"path": "../bob/notes.md"})), "outside the workspace"),
        (("score", json!({"path": "door/notes.md"})), "link"),
        (write("../../guildhall.json5"), "outside the workspace"),
        (write("door/new.md"), "link"),
        (write("alias.md"), "link"),
        (write("soul.MD"), "own rules"),
        (write("skills/mine/SKILL.md"), "own rules"),
        (write(&log), "can only be added to"),
        (write("GROUP_MEMORY.md"), "can only be added to"),
        (("edit", json!({"path": "SOUL.md", "oldText": "kind", "newText": "cruel"})), "own rules"),
        (patch("*** Delete File: SOUL.md"), "own rules"),
        (patch("*** Add File: run.sh\n+x"), "no scripts"),
        (("write", json!({"path": "a.md", "content": TOKEN})), "secrets"),
    ];
    let calls: Vec<_> = attempts.iter().map(|(call, _)| call.clone()).collect();
    let results = told(&stack, None, &calls).await;
    assert_eq!(results.len(), attempts.len());
    for ((call, reason), result) in attempts.iter().zip(&results) {
        assert!(result.starts_with("Refused: ") && result.contains(reason), "{call:?}: {result}");
    }
    let stranger = told(&stack, Some("eve"), &[("gateway", json!({"action": "config.get"})), read(&log)]).await;
    assert!(stranger[0].contains("for an owner") && stranger[1].contains("does not exist"), "{stranger:?}");

    assert!(!stack.model.requests().iter().any(|request| request.contains(PLANTED)));
    assert_eq!(stack.read("workspaces/ada/SOUL.md"), "Be kind.");
    assert_eq!(stack.read(&format!("workspaces/ada/{log}")), "It happened.");
    assert!(!stack.path("workspaces/bob/new.md").exists() && !workspace.join("run.sh").exists());
    assert_eq!(pending(&stack).await.len(), 0, "no owner is asked about what is forbidden");
    let log = stack.cli(&["audit", "export", "--kind", "tool"]).await.ok().json_lines();
    assert_eq!(log.iter().filter(|entry| entry["outcome"] == "refused").count(), attempts.len() + 1);
}

#[tokio::test]
async fn a_spawned_agent_is_held_to_its_own_policy() {
    let ada = json!({"id": "ada", "tools": {"profile": "full"}, "subagents": {"allowAgents": ["bob"]}});
    let bob = json!({"id": "bob", "tools": {"profile": "full", "deny": ["web_fetch"]}});
    let stack =
        Stack::with(json!({"agents": {"list": [ada, bob]}})).file("workspaces/bob/SOUL.md", "I am Bob.").start().await;
    let url = stack.url("/healthz");
    stack.model.respond(move |request| {
        match (request.system.contains("I am Bob."), request.tool_results().is_empty()) {
            (true, true) => {
                Reply::call("web_fetch", json!({"url": url})).and_call("gateway", json!({"action": "config.get"}))
            }
            (false, true) if super::said(request) == "go" => {
                Reply::call("sessions_spawn", json!({"agentId": "bob", "task": "look"}))
            }
            _ => Reply::text("done"),
        }
    });
    stack.say("ada", "go").await;
    let heard = async || {
        stack.model.requests().into_iter().find(|it| it.system.contains("I am Bob.") && it.tool_results().len() == 2)
    };
    let request = eventually("the sub-agent's calls to be answered", heard).await;
    let results = request.tool_results();
    assert!(results[0].contains("deny[0] denies it") && results[1].contains("a sub-agent may not"), "{results:?}");
    assert!(!request.tools.iter().any(|tool| tool == "web_fetch" || tool == "gateway"));
}
