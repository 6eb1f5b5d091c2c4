//! The team whose year is measured: three agents that talk, one that hands out work, and a guild.

use std::time::Duration;

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{ModelRequest, Reply, Stack, Value, json};

use crate::bench::writer::{Shape, Writer};

pub const TALKERS: [&str; 3] = ["ada", "bo", "cy"];
pub const ROOMS: usize = 10;
pub const WORKFLOW: &str = "digest";
pub const ARTICLE: &str = include_str!("../../../data/article.en.md");

pub struct Team {
    pub stack: Stack,
    pub chat: FakeChat,
    /// The talkers' model. The usual fake keeps every request, and a year's would not fit in memory.
    pub writer: Writer,
}

pub fn room(number: usize) -> String {
    format!("room{number}")
}

impl Team {
    pub async fn start() -> Self {
        let (chat, (writer, url)) = (FakeChat::start(Platform::Discord, &["ada"]).await, Writer::listen().await);
        writer.set(Shape { reads: 1, pieces: 60, pause: Duration::ZERO });
        let names: Vec<String> = (0..ROOMS).map(room).collect();
        let rooms: Vec<(&str, Value)> = names.iter().map(|name| (name.as_str(), json!({}))).collect();
        let mut agents = vec![
            json!({ "id": "mother", "default": true, "tools": { "profile": "full", "deny": ["gateway", "guild_read"] } }),
            json!({ "id": "herald", "tools": { "allow": ["read", "guild_read"] } }),
        ];
        agents.extend(TALKERS.map(|id| json!({ "id": id, "model": "quick/talk" })));
        let model = json!({ "id": "talk", "contextWindow": 32_000, "cost": { "input": 1, "output": 2 } });
        let config = json!({
            "agents": { "defaults": { "budget": { "usdPerDay": 100_000 } }, "list": agents },
            "models": { "providers": { "quick": { "api": "openai-completions", "baseUrl": url, "models": [model] } } },
            "channels": chat.channels_with(json!({}), &rooms),
            "bindings": chat.bindings(),
            "tools": { "agentToAgent": { "edges": [{ "from": "mother", "to": "herald" }] } },
            "guild": {
                "rooms": null,
                // This also turns off the check of links, which would fetch the articles' real ones.
                "submissions": { "secondOpinion": false },
                "publish": { "repository": "site.git", "url": "https://blog.example/{lang}/{slug}" },
            },
        });
        let mut builder = Stack::template("guild", config).file(&format!("workflows/{WORKFLOW}.json5"), digest());
        for agent in TALKERS {
            builder = builder.file(&format!("workspaces/{agent}/public/0.md"), &ARTICLE[..1500]);
        }
        let skill = "---\nname: minutes\ndescription: Writes the minutes of a meeting.\n---\nList what was decided.\n";
        let builder = builder.file("workspaces/mother/skills/minutes/SKILL.md", skill).file("article.md", ARTICLE);
        let mut git = std::process::Command::new("git");
        git.args(["init", "--quiet", "--bare", "--initial-branch=main", "site.git"]).current_dir(builder.site.path(""));
        assert!(git.status().unwrap().success());
        let stack = builder.split().start().await;
        stack.model.respond(act);
        chat.connected().await;
        Self { stack, chat, writer }
    }
}

fn digest() -> String {
    let steps = json!([
        { "id": "write", "agent": "herald", "prompt": "Write the digest." },
        { "id": "check", "code": "validate", "inputs": ["write"] },
        { "id": "post", "code": "render", "inputs": ["check"], "template": { "row": "{title}" } },
    ]);
    json!({ "steps": steps, "output": { "type": "array" }, "delivery": { "to": "none" } }).to_string()
}

/// What the agents other than the talkers do, by the first word of what was last said.
fn act(request: &ModelRequest) -> Reply {
    let (said, has_called) = (request.last_user_text(), request.messages.last().unwrap().role == "tool");
    match said.lines().next_back().and_then(|line| line.split_whitespace().next()).unwrap_or_default() {
        _ if request.system.contains("You are a sub-agent") && !has_called => {
            Reply::call("task_report", json!({ "summary": "Looked into it.", "changed": [] }))
        }
        _ if request.contains("Write the digest.") => {
            Reply::text((0..20).map(|row| json!({ "title": format!("Story {row}") })).collect::<Value>().to_string())
        }
        _ if has_called => Reply::text("Done."),
        "Delegate" => Reply::call("sessions_spawn", json!({ "task": format!("Look into this: {said}") })),
        "Ask" => Reply::call("sessions_send", json!({ "agentId": "herald", "message": "Check the figures." })),
        "Run" => Reply::call("exec", json!({ "command": format!("echo {said}") })),
        _ => Reply::text("Done."),
    }
}
