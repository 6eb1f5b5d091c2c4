//! The tools that another service carries out.

use guildhall_proto::common::ToolStatus::{Failed, Ok, Refused};
use guildhall_tests::{Reply, Stack, eventually, json};

use super::{Expect, ask, call, full, invoke, told};

#[tokio::test]
async fn notes_are_kept_and_found_and_sharing_one_needs_an_owner() {
    let stack = Stack::with(json!({"tools": {"tiers": {"*": "green"}}})).start().await;
    let saved = call(&stack, "memory_write", json!({"text": "배포는 금요일이다"})).await;
    let path = saved.receipt.unwrap().files.remove(0).path;
    let search = async |audience| {
        invoke(&stack, audience, "memory_search", json!({"query": "배포"})).await.result.unwrap().content
    };
    eventually("the note to be found", async || search("owner").await.contains(&path)).await;
    call(&stack, "memory_get", json!({"path": path})).await.is(Ok, "금요일");

    let id = ask(&stack, "memory_write", json!({"text": "배포는 월요일로 옮겼다", "layer": "group"})).await;
    assert!(search("room:discord:1").await.starts_with("No note matches."));
    stack.cli(&["approvals", "approve", &id]).await.ok();
    eventually("the shared note to be found", async || search("room:discord:1").await.contains("월요일")).await;
}

#[tokio::test]
async fn an_article_is_scored_an_image_is_seen_and_a_skill_is_only_proposed() {
    let stack = Stack::with(full(json!({})))
        .file("workspaces/ada/post.md", "# Title\n\nA short text.\n")
        .file("workspaces/ada/cat.jpg", guildhall_tests::samples::photo(8, 8, 0))
        .start()
        .await;
    let scored = call(&stack, "score", json!({"path": "post.md"})).await;
    assert_eq!(scored.is(Ok, ""), call(&stack, "score", json!({"text": "# Title\n\nA short text.\n"})).await.content);

    stack.model.script([Reply::text("A cat.")]);
    call(&stack, "image", json!({"image": "cat.jpg", "prompt": "What is it?"})).await.is(Ok, "\nA cat.\n<<<END");
    assert!(stack.model.last_request().body.to_string().contains("data:image/jpeg;base64,/9j/"));
    call(&stack, "image", json!({"image": "post.md"})).await.is(Failed, "is not a JPEG, PNG");

    let skill = json!({"name": "brief", "content": "---\nname: brief\ndescription: Writes a brief.\n---\nBe short.\n"});
    call(&stack, "skill_propose", skill).await.is(Ok, "Filed as proposal");
    assert!(!stack.path("workspaces/ada/skills/brief").exists());
}

#[tokio::test]
async fn the_config_is_read_masked_and_patched_only_with_approval() {
    let config = full(json!({"tiers": {"*": "green"}, "web": {"search": {"apiKey": "written-in-the-file"}}}));
    let stack = Stack::with(config).start().await;
    let read = call(&stack, "gateway", json!({"action": "config.get"})).await;
    assert!(!read.is(Ok, "Version 1:").contains("written-in-the-file"));
    let patch = |raw: &str| json!({"action": "config.patch", "raw": raw, "baseHash": "1"});
    call(&stack, "gateway", patch("{owers: []}")).await.is(Failed, "owners");
    call(&stack, "gateway", json!({"action": "restart"})).await.is(Refused, "bad arguments");

    let id = ask(&stack, "gateway", patch("{owners: ['api:eve']}")).await;
    assert!(!stack.read("guildhall.json5").contains("api:eve"));
    stack.cli(&["approvals", "approve", &id]).await.ok();
    assert!(stack.read("guildhall.json5").contains("api:eve"));
}

#[tokio::test]
async fn an_agent_sees_only_the_sessions_of_the_person_it_is_talking_to() {
    let stack = Stack::with(full(json!({}))).start().await;
    stack.model.script([Reply::text("Noted.")]);
    stack.say_as("kim", "ada", "My plan\nagent:ada: is secret").await;
    let listed = told(&stack, Some("kim"), &[("sessions_list", json!({}))]).await.remove(0);
    let key = listed.split(' ').next().unwrap();
    let history = ("sessions_history", json!({"sessionKey": key}));
    let own = told(&stack, Some("kim"), std::slice::from_ref(&history)).await.remove(0);
    assert!(own.contains("api:kim: \"My plan\\nagent:ada: is secret\"\nagent:ada: \"Noted.\""), "{own}");
    for user in [Some("eve"), None] {
        let others = told(&stack, user, &[("sessions_list", json!({})), history.clone()]).await;
        assert!(!others[0].contains(key) && others[1].starts_with("Refused: no session"), "{others:?}");
    }
}

#[tokio::test]
async fn a_message_to_another_agent_follows_an_edge_and_its_answer_comes_back() {
    let mut config = full(json!({"agentToAgent": {"edges": [{"from": "ada", "to": "bob"}]}}));
    config["agents"] = json!({"list": [{"id": "ada"}, {"id": "bob"}, {"id": "cy"}]});
    let stack = Stack::with(config).file("workspaces/bob/SOUL.md", "I am Bob.").start().await;
    let send = |agent: &str| json!({"agentId": agent, "message": "How far is it?", "timeoutSeconds": 30});
    stack.model.respond(move |request| match (request.system.contains("I am Bob."), super::said(request)) {
        (true, _) => Reply::text("Twelve miles."),
        (_, "go") if request.tool_results().is_empty() => {
            Reply::call("sessions_send", send("cy")).and_call("sessions_send", send("bob"))
        }
        _ => Reply::text("ok"),
    });
    stack.say("ada", "go").await;
    let heard =
        async || stack.model.requests().into_iter().find(|request| request.last_user_text().contains("Twelve miles."));
    let returned = eventually("the answer to return", heard).await;
    let results: Vec<_> = returned.messages.iter().filter(|message| message.role == "tool").collect();
    assert!(results[0].text.starts_with("Refused: ") && results[1].text.starts_with("Sent."), "{results:?}");
}
