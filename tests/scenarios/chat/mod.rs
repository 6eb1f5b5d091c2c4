//! Talking to an agent, in a terminal and in the console.

mod browser;
mod conversations;
mod scripts;
mod terminal;

use guildhall_tests::{Reply, Stack, StackBuilder, json};

/// Ada is the default agent, and may write to Bo. Writing a file needs an owner's approval.
fn team() -> StackBuilder {
    let tools = json!({ "allow": ["read", "write", "cron", "sessions_send"] });
    Stack::with(json!({
        "agents": { "list": [{ "id": "bo", "tools": tools }, { "id": "ada", "default": true, "tools": tools }] },
        "tools": { "tiers": { "write": "red" }, "agentToAgent": { "edges": [{ "from": "ada", "to": "bo" }] } },
    }))
}

/// The model's part in a call that waits for approval, and in the turn that follows the decision.
fn asking_to_write() -> [Reply; 3] {
    let write = Reply::call("write", json!({ "path": "launch.md", "content": "Friday, at noon." }));
    [write, Reply::text("I have asked."), Reply::text("The note is written.")]
}

fn setting_a_reminder() -> [Reply; 2] {
    let job =
        json!({ "name": "tea", "schedule": { "expr": "0 9 1 1 *" }, "payload": { "message": "Remind them of tea." } });
    [Reply::call("cron", json!({ "action": "add", "job": job })), Reply::text("I will remind you.")]
}

async fn fire_reminder(stack: &Stack) {
    stack.model.script([Reply::text("Time for **tea**.")]);
    stack.cli(&["cron", "run", "ada/tea"]).await.ok();
}

/// The `/approve ID` that a text offers.
fn offered_approval(text: &str) -> String {
    let id: String = text.rsplit_once("/approve ").unwrap().1.chars().take_while(char::is_ascii_alphanumeric).collect();
    format!("/approve {id}")
}

async fn chat_token(stack: &Stack, name: &str) -> String {
    stack.cli(&["token", "create", name, "--role", "chat"]).await.ok().stdout.trim().to_owned()
}
