//! A team at work, with something on every page.

use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{ProposeSkillRequest, Scope};
use guildhall_tests::collector::Collector;
use guildhall_tests::platforms::{FakeChat, Fault, Platform, ROOM};
use guildhall_tests::{Reply, Stack, json};

use super::{SCRIPT, Visitor};

pub const ARTICLE: &str = include_str!("../../data/article.en.md");
const WORKFLOW: &str = r#"{
  description: "Each morning's headlines.",
  steps: [
    {id: "collect", agent: "ada", prompt: "List the headlines."},
    {id: "check", code: "validate", inputs: ["collect"]},
    {id: "page", code: "render", inputs: ["check"], template: {row: "{title}"}},
  ],
  output: {type: "array", items: {required: ["title"]}},
  delivery: {to: "none"},
}"#;

pub struct Team {
    pub stack: Stack,
    pub chat: FakeChat,
    pub operator: Visitor,
    _collector: Collector,
}

impl Team {
    /// `ada` answers when mentioned in one Discord room, and her `write` is red.
    pub async fn start() -> Self {
        let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
        let room = [(ROOM, json!({ "requireMention": true }))];
        let tools = json!({ "allow": ["read", "write", "sessions_spawn"] });
        let config = json!({
            "agents": { "list": [
                { "id": "ada", "default": true, "tools": tools, "subagents": { "allowAgents": ["coder"] } },
                { "id": "coder" },
            ] },
            "channels": chat.channels_with(json!({ "dmPolicy": "pairing" }), &room),
            "bindings": chat.bindings(),
            "tools": { "tiers": { "write": "red" } },
            "guild": { "herald": "ada", "submissions": { "secondOpinion": false } },
        });
        let collector = Collector::start();
        let stack = Stack::with(config)
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
            .env("GUILDHALL_TEST_CLOCK", "2027-01-05T00:00:00Z")
            .file("workflows/brief.json5", WORKFLOW)
            .file("workspaces/ada/memory/plans.md", "The launch is on Friday.\n")
            .start()
            .await;
        chat.connected().await;
        Self { operator: Visitor::operator(&stack).await, stack, chat, _collector: collector }
    }

    pub async fn submit(&self, text: &str) {
        for name in ["ann", "bob", "cat"] {
            self.stack.cli(&["guild", "member", name, "--account", &format!("api:{name}")]).await.ok();
        }
        let path = self.stack.write("draft.md", text);
        self.stack.cli(&["guild", "submit", path.to_str().unwrap(), "--as", "ann"]).await;
    }

    /// Leaves one of everything waiting, or done.
    pub async fn work(&self) {
        let Self { stack, chat, operator, .. } = self;
        stack.model.respond(|request| match (request.last_user_text(), request.tool_results().len()) {
            _ if request.contains("List the headlines.") => Reply::text(r#"[{"title": "Rates hold"}]"#),
            (_, 0) if request.body.to_string().contains("\"name\":\"task_report\"") => {
                Reply::call("task_report", json!({ "summary": "All done.", "changed": ["site.yml"] }))
            }
            (text, 0) if text.ends_with("Note the launch.") => {
                Reply::call("write", json!({ "path": "launch.md", "content": "Friday, at noon." }))
            }
            (text, 0) if text.ends_with("Have the site mended.") => {
                Reply::call("sessions_spawn", json!({ "task": "Mend the site's schedule.", "agentId": "coder" }))
            }
            _ => Reply::text("I have **passed that on**, and will tell you how it goes."),
        });
        chat.fail_post(1, Fault::Refuse);
        chat.say("jay", "what is new?").mention("ada").send();
        operator.page_with("/inbox", "/inbox/letter").await;
        chat.say("kim", SCRIPT).send();
        chat.say("lee", "hello").dm("ada").send();
        stack.say("ada", "Have the site mended.").await;
        operator.page_with("/work", "unverified").await;
        stack.say("ada", "Note the launch.").await;
        let proposal = ProposeSkillRequest {
            scope: Some(Scope { agent_id: "ada".into(), audience: String::new() }),
            name: "greeting".into(),
            content: "---\nname: greeting\ndescription: Greets a newcomer.\n---\nSay hello by name.\n".into(),
            reason: SCRIPT.into(),
        };
        SkillServiceClient::new(stack.channel("memory")).propose_skill(proposal).await.unwrap();
        let run = operator.change("/work/workflow", &[("name", "brief"), ("choice", "test")]).await;
        operator.page_with(&run, "Save the correction").await;
        self.submit(ARTICLE).await;
        stack.write("guildhall.json5", stack.read("guildhall.json5").replace("\"red\"", "\"red\", \"edit\": \"red\""));
        operator.page_with("/routes/version?number=1", "What a rollback would change").await;
        operator.page_with("/inbox", "/inbox/pairing").await;
    }
}
