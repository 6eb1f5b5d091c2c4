//! The example bridge, between Guildhall and a real Synapse.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::to_bytes;
use axum::extract::Request;
use guildhall_tests::bridge::token;
use guildhall_tests::{Gate, Output, Process, Reply, Stack, Value, eventually, http, json, project};

use super::synapse::{Synapse, User, python};
use super::{bridged, until_connected};
use crate::routing::{explained, role, settled};

const ROLES: [&str; 5] = ["commander", "strategist", "engineer", "creator", "thinker"];
const VENV: &str = "GUILDHALL_TEST_VENV";

/// The example, ready to be started as its page says.
struct Example<'a> {
    stack: &'a Stack,
    variables: [(&'static str, String); 6],
}

impl<'a> Example<'a> {
    async fn new(stack: &'a Stack, homeserver: &str, bots: &[(&str, &User)]) -> Self {
        let folder = stack.path("bridge").display().to_string();
        std::fs::create_dir(&folder).unwrap();
        let mut protoc = python(VENV);
        protoc.args(["-m", "grpc_tools.protoc", "--python_out", &folder, "bridge.proto", "--proto_path"]);
        Output::from(protoc.arg(project("proto/guildhall/gateway/v1")).output().unwrap()).ok();
        let tokens: Vec<String> = bots.iter().map(|(account, bot)| format!("{account}={}", bot.token)).collect();
        let variables = [
            ("GUILDHALL_GATEWAY_ADDR", stack.address("gateway")),
            ("GUILDHALL_BRIDGE_TOKEN", token(stack, "matrix").await),
            ("MATRIX_HOMESERVER", homeserver.to_owned()),
            ("MATRIX_TOKENS", tokens.join(",")),
            ("MATRIX_STATE", folder.clone()),
            ("PYTHONPATH", folder),
        ];
        Self { stack, variables }
    }

    async fn start(&self) -> Process {
        let mut command = python(VENV);
        command.arg(project("examples/matrix-bridge/bridge.py")).envs(self.variables.clone());
        let process = self.stack.background(&mut command);
        until_connected(self.stack, true).await;
        process
    }
}

/// Passes all requests on to the server, but never answers the first that holds `marker`. The flag is set once the
/// server has done that request.
async fn losing_one_answer(server: &str, marker: &'static str) -> (String, Arc<AtomicBool>) {
    let (server, client, is_lost) = (server.to_owned(), http(), Arc::new(AtomicBool::new(false)));
    let flag = is_lost.clone();
    let pass_on = move |request: Request| {
        let (server, client, is_lost) = (server.clone(), client.clone(), is_lost.clone());
        async move {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
            let is_marked = String::from_utf8_lossy(&body).contains(marker);
            let request = client.request(head.method, format!("{server}{}", head.uri)).headers(head.headers);
            let Ok(response) = request.body(body).send().await else { return std::future::pending().await };
            if is_marked && !is_lost.swap(true, Ordering::SeqCst) {
                return std::future::pending().await;
            }
            (response.status(), response.bytes().await.unwrap_or_default())
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(pass_on)).into_future());
    (url, flag)
}

/// Each message as `sender: text`.
fn lines(messages: &[Value]) -> Vec<String> {
    let line = |message: &Value| {
        let name = message["sender"].as_str().unwrap().trim_start_matches('@').split(':').next().unwrap();
        format!("{name}: {}", message["content"]["body"].as_str().unwrap())
    };
    messages.iter().map(line).collect()
}

#[tokio::test]
#[ignore = "needs Synapse and the example's packages"]
async fn five_roles_relay_in_a_matrix_room_and_a_bridge_killed_in_mid_reply_loses_and_doubles_nothing() {
    let synapse = Synapse::start().await;
    let (jay, mut bots) = (synapse.register("jay").await, Vec::new());
    for name in ROLES {
        bots.push(synapse.register(name).await);
    }
    let room = jay.create_room(&bots.iter().collect::<Vec<_>>(), false).await;
    let mut config = bridged(json!({ "rooms": { &room: {} }, "textChunkLimit": 100 }));
    let accounts = &mut config["channels"]["matrix"]["accounts"];
    ROLES.into_iter().for_each(|name| accounts[name] = json!({}));
    accounts["commander"]["rooms"] = json!({ &room: { "requireMention": false } });
    let binding = |name| json!({ "agentId": name, "match": { "channel": "matrix", "accountId": name } });
    config["bindings"] = json!(ROLES.map(binding));
    let stack = Stack::template("team", config).start().await;
    let (homeserver, is_answer_lost) = losing_one_answer(&synapse.url, "second second").await;
    let example = Example::new(&stack, &homeserver, &ROLES.into_iter().zip(&bots).collect::<Vec<_>>()).await;
    let bridge = example.start().await;
    eventually("the bots to join", async || jay.member_count(&room).await == 6).await;

    let relay = [
        ("commander", "@strategist which way?"),
        ("strategist", "The first."),
        ("commander", "@엔지니어가 만들어줘"),
        ("engineer", "Built."),
        ("commander", "@creator announce it"),
        ("creator", "Announced."),
        ("commander", "@thinker any risk?"),
        ("thinker", "None."),
        ("commander", "Shipped."),
    ];
    stack.model.script(relay.map(|(_, text)| Reply::text(text)));
    let asked = jay.say(&room, "ship it").await;
    let mut expected = relay.map(|(name, text)| format!("{name}: {text}")).to_vec();
    assert_eq!(lines(&jay.wait_messages(&room, expected.len()).await), expected);
    settled(&stack).await;
    let asked_roles: Vec<String> = stack.model.requests().iter().map(|it| role(it).to_lowercase()).collect();
    assert_eq!(asked_roles, relay.map(|(name, _)| name));
    assert_eq!(explained(&stack, &format!("matrix:{asked}")).await["turns"].as_array().unwrap().len(), relay.len());

    // Synapse stores the second of three parts, and the bridge dies without learning that.
    let parts = ["first", "second", "third"].map(|word| [word; 12].join(" "));
    stack.model.script([Reply::text(parts.join("\n\n")), Reply::text("I was away.")]);
    let mention = |body| json!({ "msgtype": "m.text", "body": body, "m.mentions": { "user_ids": [bots[2].id] } });
    let asked = jay.send(&room, mention("engineer: report")).await;
    eventually("Synapse to store the second part", async || is_answer_lost.load(Ordering::SeqCst)).await;
    bridge.kill();
    until_connected(&stack, false).await;
    assert_eq!(jay.wait_messages(&room, 0).await.len(), relay.len() + 2);
    jay.send(&room, mention("engineer: where are you?")).await;

    let _bridge = example.start().await;
    expected.extend(parts.iter().map(String::as_str).chain(["I was away."]).map(|text| format!("engineer: {text}")));
    jay.wait_messages(&room, expected.len()).await;
    settled(&stack).await;
    assert_eq!(lines(&jay.wait_messages(&room, 0).await), expected);
    assert_eq!(stack.model.requests().len(), relay.len() + 2);
    let explanation = stack.cli(&["explain", &format!("matrix:{asked}")]).await.ok().stdout;
    assert!(explanation.contains("no risk of a double"), "{explanation}");
    stack.cli(&["channels", "status", "--probe"]).await.ok();
}

#[tokio::test]
#[ignore = "needs Synapse and the example's packages"]
async fn one_bot_on_matrix_pairs_a_stranger_and_has_files_threads_edits_and_private_chats() {
    let synapse = Synapse::start().await;
    let [jay, kim, ada] = [synapse.register("jay").await, synapse.register("kim").await, synapse.register("ada").await];
    let mut config = bridged(json!({ "groupPolicy": "open" }));
    config["tools"] = json!({ "alsoAllow": ["message"] });
    let stack = Stack::with(config).start().await;
    let example = Example::new(&stack, &synapse.url, &[("default", &ada)]).await;
    let bridge = example.start().await;

    // Kim writes before the bot has joined.
    let chat = kim.create_room(&[&ada], true).await;
    kim.say(&chat, "hello?").await;
    let offer = lines(&kim.wait_messages(&chat, 1).await).remove(0);
    let waiting = stack.cli(&["pairing", "list", "--json"]).await.json();
    let code = waiting["pairings"][0]["code"].as_str().unwrap();
    assert!(offer.contains(code), "{offer}");
    stack.cli(&["pairing", "approve", code]).await.ok();
    kim.wait_messages(&chat, 2).await;

    stack.model.respond(|request| match request.tool_results().first() {
        Some(read) if read.contains("on Friday") => Reply::text(format!("**Friday** <b>\nMEDIA: {}", file_in(request))),
        Some(other) => Reply::text(other.to_string()),
        None => Reply::call("read", json!({ "path": file_in(request) })),
    });
    let url = kim.upload("The launch is on Friday.").await;
    kim.send(&chat, json!({ "msgtype": "m.file", "filename": "plan.txt", "body": "when is it?", "url": url })).await;
    let file = shown(&kim, &chat, |content| content["msgtype"] == "m.file").await;
    assert_eq!(kim.download(file["content"]["url"].as_str().unwrap()).await, "The launch is on Friday.");
    shown(&kim, &chat, |content| content["formatted_body"] == "<b>Friday</b> &lt;b&gt;").await;

    let (gate, story) = (Gate::new(), format!("Once, {}the end.", "it went on and ".repeat(20)));
    stack.model.script([Reply::text(&story).stalled(&gate)]);
    kim.say(&chat, "a story").await;
    let preview = shown(&kim, &chat, |content| content["body"].as_str().unwrap().starts_with("Once")).await;
    gate.open();
    let whole = shown(&kim, &chat, |content| content["body"] == story).await;
    assert_eq!(whole["content"]["m.relates_to"]["event_id"], preview["event_id"]);
    settled(&stack).await;

    // With a third member it is a room, where Kim's private conversation is not in view.
    kim.invite(&chat, &jay).await;
    jay.accept_invitation().await;
    stack.model.script([Reply::text("@room ask <@@kim:example.org>")]);
    let root = jay.say(&chat, "Who has the plan?").await;
    let in_thread = json!({ "rel_type": "m.thread", "event_id": root });
    let mentions = json!({ "user_ids": [ada.id] });
    let content =
        |body| json!({ "msgtype": "m.text", "body": body, "m.relates_to": in_thread, "m.mentions": mentions });
    let before = jay.wait_messages(&chat, 0).await.len();
    jay.send(&chat, content("ada: do you know?")).await;
    let answer = jay.wait_messages(&chat, before + 1).await.pop().unwrap()["content"].take();
    assert_eq!(
        (&answer["m.relates_to"]["event_id"], &answer["m.mentions"]),
        (&json!(root), &json!({ "user_ids": [kim.id] }))
    );
    let request = stack.model.last_request();
    assert!(request.contains("Who has the plan?") && !request.contains("a story"));
    jay.send(&chat, content("ada: !whoami")).await;
    let whoami = lines(&jay.wait_messages(&chat, before + 2).await).pop().unwrap();
    assert!(whoami.contains("matrix:@jay:example.org"), "{whoami}");

    // The bot opens a private chat to ask the owner, and finds that chat again after a restart.
    stack.model.respond(|_| Reply::text("Noted."));
    let greeting = json!({ "target": "matrix:user:@jay:example.org", "message": "In private." });
    stack.model.script([Reply::call("message", greeting)]);
    stack.say("ada", "greet the owner").await;
    let own = jay.accept_invitation().await;
    let card = lines(&jay.wait_messages(&own, 1).await).remove(0);
    let approval = card.lines().find_map(|line| Some(&line[line.find(": !approve")? + 2..]));
    let approval = approval.unwrap_or_else(|| panic!("{card}"));
    settled(&stack).await;
    bridge.kill();
    until_connected(&stack, false).await;
    jay.say(&own, approval).await;
    let _bridge = example.start().await;
    shown(&jay, &own, |content| content["body"] == "In private.").await;
}

/// Waits for a message or an edit whose content passes a test. On a slow machine, any private reply may be an edit.
async fn shown(reader: &User, room: &str, passes: impl Fn(&Value) -> bool) -> Value {
    let is_it = |message: &Value| passes(message["content"].get("m.new_content").unwrap_or(&message["content"]));
    let find =
        async || reader.wait_messages(room, 0).await.into_iter().filter(|it| it["content"] != json!({})).find(is_it);
    eventually("a message in a Matrix room", find).await
}

/// The path at which the model was told that a text file is saved.
fn file_in(request: &guildhall_tests::ModelRequest) -> &str {
    let mut words = request.last_user_text().split(|c: char| c.is_whitespace() || "\"`,()⟦⟧".contains(c));
    words.find(|word| word.contains('/') && word.ends_with(".txt")).unwrap_or_default()
}
