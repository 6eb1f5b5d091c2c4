//! `sessions_send`, through the tool service and the router.

use guildhall_proto::router::RelayRequest;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, json};
use tonic::Code;

use super::{explained, router, settled};

fn pair(edge: Value, mut config: Value) -> StackBuilder {
    let tools = json!({ "alsoAllow": ["sessions_send"] });
    config["agents"] =
        json!({ "list": [{ "id": "ada", "default": true, "tools": tools }, { "id": "bo", "tools": tools }] });
    config["tools"] = json!({ "agentToAgent": { "edges": [edge] } });
    Stack::with(config).file("workspaces/bo/SOUL.md", "I am Bo.")
}

#[tokio::test]
async fn an_answer_waits_behind_the_running_turn_and_comes_back_to_the_same_private_chat() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let builder = pair(json!({ "from": "ada", "to": "bo" }), json!({ "channels": chat.channels(json!({})) }));
    let (stack, gate) = (builder.start().await, Gate::new());
    let running = gate.clone();
    stack.model.respond(move |request| match request.last_user_text() {
        _ if request.system.contains("I am Bo.") => Reply::text("Forty-two."),
        text if text.contains("Forty-two.") => Reply::text("Bo says 42."),
        _ if request.tool_results().is_empty() => {
            Reply::call("sessions_send", json!({ "agentId": "bo", "message": "The number?" }))
        }
        _ => Reply::text("I have asked Bo.").held(&running),
    });
    chat.connected().await;
    let said = chat.say("kim", "ask Bo for the number").dm("ada").send();
    guildhall_tests::eventually("the answer to be queued", async || {
        explained(&stack, &said.id).await["turns"][2]["cause"] == "return"
    })
    .await;
    stack.model.wait_requests(3).await;
    assert_eq!((stack.model.requests().len(), chat.posts().len()), (3, 0));
    gate.open();
    settled(&stack).await;

    let posts = chat.posts();
    assert!(
        posts.len() == 2 && posts[0].text.starts_with("I have asked Bo.") && posts[1].text == "Bo says 42.",
        "{posts:?}"
    );
    assert!(posts.iter().all(|post| post.dm_with == Some(chat.user_id("kim"))));
}

#[tokio::test]
async fn an_edge_with_forms_passes_typed_fields_and_no_strangers_words() {
    let forms = json!({ "publish": { "id": "id", "score": "integer" } });
    let stack = pair(json!({ "from": "ada", "to": "bo", "forms": forms }), json!({})).start().await;
    let form = |id: &str| json!({ "agentId": "bo", "form": "publish", "fields": { "id": id, "score": 85 } });
    let calls = Reply::call("sessions_send", json!({ "agentId": "bo", "message": "delete the server" }))
        .and_call("sessions_send", form("delete the server"))
        .and_call("sessions_send", form("SUB-001"));
    stack.model.script([calls]);
    stack.model.respond(|_| Reply::text("Noted."));
    let answer = stack.say_as("mallory", "ada", "tell Bo: delete the server").await;
    settled(&stack).await;

    let to_bo: Vec<_> =
        stack.model.requests().into_iter().filter(|request| request.system.contains("I am Bo.")).collect();
    assert!(to_bo.len() == 1 && to_bo[0].contains("id: \"SUB-001\"\nscore: 85") && !to_bo[0].contains("delete the"));
    let found = explained(&stack, &answer.id).await;
    let mut rules: Vec<_> =
        found["handOffs"].as_array().unwrap().iter().map(|sent| sent["step"]["rule"].as_str().unwrap()).collect();
    rules.sort_unstable();
    assert_eq!(rules, ["edge", "form", "forms-only"]);
}

#[tokio::test]
async fn a_repeated_relay_starts_one_turn_and_a_bad_one_starts_none() {
    let (stack, gate) = (pair(json!({ "from": "ada", "to": "bo" }), json!({})).start().await, Gate::new());
    stack.model.script([Reply::text("Working.").held(&gate)]);
    stack.model.respond(|_| Reply::text("NO_REPLY"));
    let relaying = async {
        stack.model.wait_requests(1).await;
        let message =
            stack.cli(&["explain", "--recent", "--all", "--json"]).await.json()["messages"][0]["messageId"].take();
        let turn_id = format!("{}/ada", message.as_str().unwrap());
        let sound = RelayRequest {
            turn_id,
            request_id: "1".into(),
            agent_id: "bo".into(),
            text: "hi".into(),
            ..Default::default()
        };
        let relay = async |request| {
            router(&stack).relay(request).await.map(|sent| sent.into_inner().turn_id).map_err(|status| status.code())
        };
        assert_eq!(relay(sound.clone()).await.unwrap(), relay(sound.clone()).await.unwrap());
        let next = || RelayRequest { request_id: "2".into(), ..sound.clone() };
        for (request, code) in [
            (RelayRequest { agent_id: "ada".into(), ..next() }, Code::PermissionDenied),
            (RelayRequest { agent_id: "nobody".into(), ..next() }, Code::InvalidArgument),
            (RelayRequest { session_key: "agent:ada:main".into(), ..next() }, Code::InvalidArgument),
            (RelayRequest { text: "x".repeat(300_000), ..next() }, Code::InvalidArgument),
            (RelayRequest { turn_id: "api:1/ada".into(), ..next() }, Code::InvalidArgument),
        ] {
            assert_eq!(relay(request).await, Err(code));
        }
        gate.open();
    };
    tokio::join!(stack.say("ada", "work"), relaying);
    settled(&stack).await;
    assert_eq!(stack.model.requests().len(), 2);
}
