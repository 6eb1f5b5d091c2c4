//! What a bridge's token is not good for, and what a bridge may not send.

use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::gateway::attach_request::Kind;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::gateway::{BridgeEvent, BridgeHello, BridgeResult, SendRequest};
use guildhall_proto::router::RouteRequest;
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_tests::bridge::{Bridge, hello, message, token, user};
use guildhall_tests::{Reply, Stack, TOKEN, eventually, http, json};
use tonic::Code;

use super::bridged;
use crate::routing::explained;

#[tokio::test]
async fn a_bridges_token_is_good_for_its_platform_alone_until_it_is_revoked() {
    let mut config = bridged(json!({}));
    config["channels"]["irc"] = json!({ "bridge": true, "dmPolicy": "disabled" });
    let stack = Stack::with(config).start().await;
    let (gateway, irc) = (stack.address("gateway"), token(&stack, "irc").await);

    let channel = || stack.channel_as("gateway", &irc);
    let send = SendRequest { agent_id: "ada".into(), text: "hi".into(), ..SendRequest::default() };
    let refusals = [
        GatewayServiceClient::new(channel()).send(send).await.err(),
        AdminServiceClient::new(channel()).get_status(tonic::Request::new(Default::default())).await.err(),
        ChannelsServiceClient::new(channel()).list_dead_letters(tonic::Request::new(Default::default())).await.err(),
        RouterServiceClient::new(stack.channel_as("router", &irc)).route(RouteRequest::default()).await.err(),
    ];
    assert_eq!(refusals.map(|status| status.map(|it| it.code())), [Some(Code::PermissionDenied); 4]);
    let (models, metrics) = (stack.url("/v1/models"), format!("http://{gateway}/metrics"));
    for (request, status) in
        [(http().get(models), 403), (http().post(stack.url("/mcp")), 403), (http().get(metrics), 401)]
    {
        assert_eq!(request.bearer_auth(&irc).send().await.unwrap().status(), status);
    }

    let chat = stack.cli(&["token", "create", "matrix"]).await.ok().stdout.trim().to_owned();
    for (token, code) in [
        (TOKEN.to_owned(), Code::PermissionDenied),
        (chat, Code::PermissionDenied),
        ("wrong".to_owned(), Code::Unauthenticated),
        (token(&stack, "discord").await, Code::FailedPrecondition),
        (token(&stack, "api").await, Code::FailedPrecondition),
        (token(&stack, "signal").await, Code::FailedPrecondition),
    ] {
        assert_eq!(Bridge::attach(&gateway, &token, hello(&["default"])).await.err().unwrap().code(), code);
    }

    // The owner is `matrix:@jay:example.org`. Here the same id is somebody else's, whatever is written before it.
    let mut bridge = Bridge::attach(&gateway, &irc, hello(&["default"])).await.unwrap();
    for id in [user("jay"), format!("matrix:{}", user("jay"))] {
        let mut event = message("jay", "/status");
        event.sender.get_or_insert_default().id = id;
        bridge.say(event.clone()).await;
        assert_eq!(explained(&stack, &format!("irc:{}", event.message_id)).await["reason"], "dm-disabled");
    }

    stack.cli(&["token", "revoke", "irc"]).await.ok();
    assert_eq!(bridge.ending().await.code(), Code::Unauthenticated);
    assert!(stack.model.requests().is_empty());
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause_and_never_gets_a_turn() {
    let accounts = json!({ "default": {}, "off": { "enabled": false } });
    let stack = Stack::with(bridged(json!({ "accounts": accounts }))).split().start().await;
    let (gateway, token) = (stack.address("gateway"), token(&stack, "matrix").await);
    let mut nameless = hello(&["default"]);
    nameless.bots[0].user_id.clear();
    for (first, code, cause) in [
        (Kind::Event(message("jay", "hi")), Code::InvalidArgument, "begin with a hello"),
        (Kind::Hello(BridgeHello::default()), Code::InvalidArgument, "1 to 1,000 bots"),
        (Kind::Hello(hello(&["default", "default"])), Code::InvalidArgument, "twice"),
        (Kind::Hello(nameless), Code::InvalidArgument, "user_id must be"),
        (Kind::Hello(hello(&["off", "ada"])), Code::FailedPrecondition, "which has [\"default\"]"),
    ] {
        let status = Bridge::begin_with(&gateway, &token, first).await.err().unwrap();
        assert!(status.code() == code && status.message().contains(cause), "{status:?}");
    }

    let attach = async || {
        let attach = async || Bridge::attach(&gateway, &token, hello(&["off", "default"])).await.ok();
        eventually("the last stream to end", attach).await
    };
    let mut bridge = attach().await;
    assert_eq!(bridge.welcome.accounts.iter().map(|it| it.account_id.as_str()).collect::<Vec<_>>(), ["default"]);
    let good = || message("jay", "hi");
    for (event, cause) in [
        (BridgeEvent { account_id: "off".into(), ..good() }, "no account \"off\""),
        (BridgeEvent { sender: None, ..good() }, "sender.id must be"),
        (BridgeEvent { conversation_id: "*".into(), ..good() }, "conversation_id must be"),
        (BridgeEvent { message_id: "$a/ada".into(), ..good() }, "message_id must be"),
        (BridgeEvent { message_id: "x".repeat(256), ..good() }, "message_id must be"),
        (BridgeEvent { conversation_id: "!a:thread:1".into(), ..good() }, "conversation_id must be"),
        (BridgeEvent { thread_id: "two\nlines".into(), ..good() }, "thread_id must be"),
        (message("jay", &"가".repeat(100_000)), "256 KiB"),
    ] {
        let refusal = bridge.say(event).await.refusal;
        assert!(refusal.contains(cause) && stack.logs().contains(cause.split('"').next().unwrap()), "{refusal}");
    }
    bridge.send(Kind::Result(BridgeResult { call_id: 99, ..BridgeResult::default() }));
    stack.model.respond(|_| Reply::text("Hello."));
    assert_eq!(bridge.turn("jay", "hi").await, "Hello.");
    bridge.send(Kind::Hello(hello(&["default"])));
    assert_eq!(bridge.ending().await.code(), Code::InvalidArgument);

    // A change to the platform's accounts asks for a new hello.
    let mut bridge = attach().await;
    let patch = json!({ "channels": { "matrix": { "accounts": { "off": { "enabled": true } } } } });
    stack.cli(&["config", "patch", &patch.to_string()]).await.ok();
    assert_eq!(bridge.ending().await.code(), Code::Unavailable);
    let mut bridge = attach().await;
    assert_eq!(bridge.welcome.accounts.len(), 2);

    // While no router runs, nothing is acknowledged.
    stack.kill("router");
    (0..257).for_each(|_| bridge.send(Kind::Event(good())));
    assert_eq!(bridge.ending().await.code(), Code::ResourceExhausted);
    assert_eq!(stack.model.requests().len(), 1);
}
