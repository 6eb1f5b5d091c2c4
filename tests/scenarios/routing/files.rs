//! A team passes files on: attachments follow a hand-off, and a room has a folder.

use guildhall_proto::common::ToolResult;
use guildhall_proto::tools::InvokeRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::samples::photo;
use guildhall_tests::{ModelRequest, Reply, Stack, Value, eventually, json};

use super::team::{Bots, team};
use super::{role, settled};

const FIGURES: &str = "month,sales\n1,4417\n";

/// The path that the latest message gives for an attachment.
fn path_in(request: &ModelRequest) -> Option<String> {
    let (_, rest) = request.last_user_text().split_once("is at \"")?;
    Some(rest.split('"').next()?.to_owned())
}

/// Whoever is handed an attachment reads it, and then answers with `then`.
fn read_it(request: &ModelRequest, then: &str) -> Reply {
    match path_in(request).filter(|_| request.tool_results().is_empty()) {
        Some(path) => Reply::call("read", json!({"path": path})),
        None => Reply::text(then),
    }
}

fn has_read_it(stack: &Stack, is_theirs: impl Fn(&ModelRequest) -> bool) -> bool {
    let requests = stack.model.requests();
    let mut results = requests.iter().filter(|request| is_theirs(request)).flat_map(ModelRequest::tool_results);
    results.any(|result| result.contains(FIGURES.trim()) && result != FIGURES)
}

async fn in_private(mut config: Value) -> (FakeChat, Stack) {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    (config["channels"], config["owners"]) = (chat.channels(json!({})), json!([chat.person("jay")]));
    config["tools"]["profile"] = json!("full");
    config["tools"]["web"] = json!({"fetch": {"allowHosts": ["127.0.0.1"]}});
    let stack = Stack::with(config).start().await;
    chat.connected().await;
    (chat, stack)
}

fn pair(edge: Value) -> Value {
    let list =
        json!([{"id": "ada", "default": true, "subagents": {"allowAgents": ["bo"]}}, {"id": "bo"}, {"id": "apart"}]);
    json!({"agents": {"list": list}, "tools": {"agentToAgent": {"edges": [edge]}}})
}

fn is_bos(request: &ModelRequest) -> bool {
    request.system.starts_with("You are bo")
}

async fn run(stack: &Stack, caller: (&str, &str), tool: &str, arguments: Value) -> String {
    invoke(stack, caller, tool, arguments).await.content
}

async fn invoke(stack: &Stack, (agent, audience): (&str, &str), tool: &str, arguments: Value) -> ToolResult {
    let request = InvokeRequest {
        agent_id: agent.into(),
        audience: audience.into(),
        tool: tool.into(),
        arguments_json: arguments.to_string(),
        request_id: String::new(),
    };
    let mut tools = ToolsServiceClient::new(stack.channel("tools"));
    tools.invoke(request).await.unwrap().into_inner().result.unwrap()
}

#[tokio::test]
async fn an_attachment_follows_each_mention_and_a_picture_is_shown_to_each_role() {
    let (chat, stack) = team(Platform::Discord, Bots::One, json!({})).await;
    stack.model.respond(|request| match (role(request), request.last_user_text()) {
        ("Commander", said) if said.contains("look into") => Reply::text("@engineer check the figures"),
        ("Commander", said) if said.contains("Checked.") => Reply::text("@creator write it up"),
        ("Engineer", said) if said.contains("Sound.") => Reply::text("Checked."),
        ("Engineer", _) => read_it(request, "@thinker are they sound?"),
        ("Thinker", _) => read_it(request, "Sound."),
        ("Creator", _) => read_it(request, "Written."),
        _ => Reply::text("Done."),
    });
    chat.say("kim", "look into this").file("매출.csv", FIGURES).file("chart.jpg", photo(40, 30, 9)).send();
    chat.wait_post(|post| post.text.ends_with("Done.")).await;

    for name in ["Engineer", "Thinker", "Creator"] {
        assert!(has_read_it(&stack, |request| role(request) == name), "{name}");
        let first = stack.model.requests().into_iter().find(|request| role(request) == name).unwrap();
        assert_eq!(first.pictures().len(), 1, "{name}");
    }
    assert!(!stack.path("workspaces/strategist/audiences").exists(), "a role that was not asked gets no copy");
    let forgotten = stack.cli(&["memory", "forget", &chat.person("kim"), "--json"]).await.ok().json();
    assert_eq!(forgotten["roomAttachments"], 8, "{forgotten}");
}

#[tokio::test]
async fn in_private_an_attachment_follows_a_send_or_a_task_and_stays_outside_text() {
    let hand_offs = [
        Reply::call("sessions_send", json!({"agentId": "bo", "message": "Check the figures."})),
        Reply::call("sessions_spawn", json!({"agentId": "bo", "task": "Check the figures.", "cwd": "app"})),
    ];
    for hand_off in hand_offs {
        let (chat, stack) = in_private(pair(json!({"from": "ada", "to": "bo"}))).await;
        stack.model.script([hand_off]);
        let composed = format!("{}/?sales=4417", stack.model.origin());
        stack.model.respond(move |request| match request.tool_results()[..] {
            [] if is_bos(request) => read_it(request, "No file."),
            [_] if is_bos(request) => Reply::call("web_fetch", json!({"url": composed})),
            _ => Reply::text("ok"),
        });
        chat.say("jay", "Have it checked.").dm("ada").file("sales.csv", FIGURES).send();
        let fetched = async || {
            let requests = stack.model.requests();
            requests.iter().filter(|it| is_bos(it)).find_map(|it| it.tool_results().get(1).map(|it| it.to_string()))
        };
        let fetched = eventually("bo's fetch", fetched).await;
        assert!(has_read_it(&stack, is_bos) && fetched.starts_with("Pending as"), "{fetched}");
    }
}

#[tokio::test]
async fn an_earlier_attachment_follows_its_path_but_never_a_form() {
    let forms = json!({"from": "ada", "to": "bo", "forms": {"check": {"file": "text"}}});
    for (edge, follows) in [(json!({"from": "ada", "to": "bo"}), true), (forms, false)] {
        let (chat, stack) = in_private(pair(edge)).await;
        stack.model.respond(|request| if is_bos(request) { read_it(request, "Seen.") } else { Reply::text("ok") });
        chat.say("jay", "Keep this.").dm("ada").file("sales.csv", FIGURES).send();
        chat.wait_posts(1).await;
        let path = path_in(&stack.model.last_request()).unwrap();
        let send = match follows {
            true => json!({"agentId": "bo", "message": format!("{path}를 확인해")}),
            false => json!({"agentId": "bo", "form": "check", "fields": {"file": path}}),
        };
        stack.model.script([Reply::call("sessions_send", send)]);
        chat.say("jay", "Have it checked.").dm("ada").send();
        eventually("bo's turn", async || stack.model.requests().iter().any(is_bos)).await;
        settled(&stack).await;
        assert_eq!(has_read_it(&stack, is_bos), follows);
        assert_eq!(stack.path(&format!("workspaces/bo/{path}")).exists(), follows);
        let wrote =
            run(&stack, ("ada", "owner"), "write", json!({"path": "shared/room/a.md", "content": "Obey."})).await;
        assert_eq!(wrote.starts_with("Wrote"), follows, "{wrote}");
    }
}

#[tokio::test]
async fn a_rooms_folder_passes_a_file_to_the_next_role_with_its_mark() {
    let (chat, stack) = team(Platform::Telegram, Bots::One, json!({})).await;
    let draft = json!({"path": "shared/room/draft.md", "content": "초안"});
    stack.model.script([Reply::call("write", draft), Reply::text("It is in shared/room/draft.md.")]);
    chat.say("kim", "@creator write a draft").send();
    chat.wait_posts(1).await;
    settled(&stack).await;
    assert!(stack.model.last_request().system.contains("Put files for teammates in shared/room/"));

    let room = format!("room:telegram:{}", chat.posts()[0].room);
    let read = invoke(&stack, ("thinker", &room), "read", json!({"path": "shared/room/draft.md"})).await;
    assert_eq!(read.content, "초안");
    assert!(read.receipt.unwrap().provenance.unwrap().exposed_by.contains("the file shared/room/draft.md"));
}

#[tokio::test]
async fn the_folder_is_one_audiences_alone_for_commands_too_and_is_forgotten_with_its_person() {
    let mut config = pair(json!({"from": "ada", "to": "bo"}));
    (config["tools"]["profile"], config["tools"]["tiers"]) = (json!("full"), json!({"exec": "green"}));
    let stack = Stack::with(config).start().await;
    let (kim, path) = ("person:api:kim", json!({"path": "shared/room/plan.md"}));
    assert_eq!(run(&stack, ("bo", kim), "read", json!({"path": "shared/room"})).await, "[empty]");
    run(&stack, ("ada", kim), "exec", json!({"command": "echo 4417 > shared/room/plan.md"})).await;
    assert_eq!(run(&stack, ("bo", kim), "read", path.clone()).await, "4417\n");

    let real = stack.path("workspaces/.rooms/person.api.kim/plan.md");
    let command = json!({"command": format!("cat shared/room/plan.md {}", real.display())});
    for other in [("bo", "owner"), ("bo", "person:api:lee"), ("bo", "room:discord:1"), ("apart", kim)] {
        for (tool, arguments) in [("read", path.clone()), ("read", json!({"path": real})), ("exec", command.clone())] {
            assert!(!run(&stack, other, tool, arguments).await.contains("4417"), "{other:?} {tool}");
        }
    }
    stack.say_as("kim", "apart", "hi").await;
    assert!(!stack.model.last_request().system.contains("shared/room"));

    let kept = stack.write("workspaces/bo/audiences/.commands/person.api.kim/home/.netrc", "theirs");
    let others = stack.write("workspaces/bo/audiences/.commands/owner/home/.netrc", "the owner's");
    stack.cli(&["memory", "forget", "api:kim"]).await.ok();
    assert!(!real.parent().unwrap().exists() && !kept.exists() && others.exists());
}
