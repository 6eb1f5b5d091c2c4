//! A message is acted on once, whatever copies and retries come, and only within the limits.

use futures::future::join_all;
use guildhall_proto::common::{Event, Sender};
use guildhall_proto::router::RouteRequest;
use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json};
use tonic::Code;

use super::{explained, reason, route, router, settled, slack_event};

/// Slack accounts with no tokens, which therefore connect to nothing.
fn with_slack(mut slack: Value, mut config: Value) -> StackBuilder {
    slack["channels"] = json!({ "C1": {} });
    slack["accounts"] = json!({ "bot": {}, "twin": {}, "elsewhere": { "channels": { "C2": {} } } });
    config["channels"] = json!({ "slack": slack });
    let builder = Stack::with(config);
    builder.model.respond(|_| Reply::text("hello"));
    builder
}

fn mention(number: usize) -> Event {
    Event { mentions: vec!["bot".into()], ..slack_event(number, "C1", &format!("question {number}")) }
}

fn copy_for(account: &str, event: &Event) -> Event {
    Event { account_id: account.into(), ..event.clone() }
}

#[tokio::test]
async fn a_copy_that_fails_a_gate_never_blocks_its_twin_in_either_order() {
    let stack = with_slack(json!({}), json!({})).start().await;
    let plain = |number| Event { mentions: Vec::new(), ..mention(number) };
    let unlisted = |number| copy_for("elsewhere", &mention(number));
    let orders = [[plain(1), mention(1)], [mention(2), plain(2)], [unlisted(3), mention(3)], [mention(4), unlisted(4)]];
    for (done, [first, second]) in orders.iter().enumerate() {
        route(&stack, first).await;
        assert_eq!(reason(&route(&stack, second).await), "mentioned");
        settled(&stack).await;
        assert_eq!(stack.model.requests().len(), done + 1);
        assert_eq!(stack.model.last_request().last_user_text().matches("question").count(), 1);
    }
    for id in ["slack:C1:3", "slack:C1:4"] {
        let copies = json!([{ "accountId": "elsewhere", "outcome": "drop", "reason": "room-not-listed" }]);
        assert_eq!(explained(&stack, id).await["copies"], copies);
    }
    assert_eq!(stack.cli(&["explain", "--recent", "--json"]).await.json()["messages"], json!([]));
}

#[tokio::test]
async fn copies_at_once_and_a_redelivery_after_a_restart_make_one_turn() {
    let stack = with_slack(json!({}), json!({})).split().start().await;
    let copies: Vec<Event> =
        ["bot", "twin"].repeat(10).into_iter().map(|account| copy_for(account, &mention(1))).collect();
    let routed = join_all(copies.iter().map(|copy| route(&stack, copy))).await;
    assert_eq!(routed.iter().filter(|routed| !routed.duplicate).count(), 1);
    stack.kill("router");
    stack.spawn("router").await;
    assert!(route(&stack, &mention(1)).await.duplicate);
    settled(&stack).await;
    assert_eq!(stack.model.requests().len(), 1);
}

#[tokio::test]
async fn a_senders_rate_limit_holds_under_a_burst_and_spares_everyone_else() {
    let stack = with_slack(json!({ "rateLimit": { "messages": 3, "windowSeconds": 3600 } }), json!({})).start().await;
    let burst: Vec<Event> = (0..10).flat_map(|number| [mention(number), copy_for("twin", &mention(number))]).collect();
    let routed = join_all(burst.iter().map(|event| route(&stack, event))).await;
    let count = |word| routed.iter().filter(|routed| !routed.duplicate && reason(routed) == word).count();
    assert_eq!((count("mentioned"), count("rate-limit")), (3, 7));
    let other = Event { sender: Some(Sender { id: "U2".into(), ..Sender::default() }), ..mention(10) };
    assert_eq!(reason(&route(&stack, &other).await), "mentioned");
}

#[tokio::test]
async fn a_full_inbox_refuses_the_next_message_keeps_the_rest_and_lets_stop_through() {
    let stack = with_slack(json!({}), json!({ "messages": { "queue": { "cap": 2 } } })).start().await;
    let gate = Gate::new();
    stack.model.script([Reply::text("first").held(&gate)]);
    for (number, expected) in ["mentioned", "mentioned", "inbox-full"].into_iter().enumerate() {
        assert_eq!(reason(&route(&stack, &mention(number)).await), expected);
    }
    gate.open();
    settled(&stack).await;
    assert_eq!(stack.model.requests().len(), 2);

    stack.model.script([Reply::text("never").held(&Gate::new())]);
    for number in [3, 4] {
        route(&stack, &mention(number)).await;
    }
    assert_eq!(reason(&route(&stack, &slack_event(5, "C1", "/stop")).await), "command");
}

#[tokio::test]
async fn new_work_is_refused_before_redis_is_full_and_taken_again_when_it_has_room() {
    let stack = with_slack(json!({}), json!({})).start().await;
    let mut redis = stack.redis.connection().await;
    redis::cmd("SETRANGE").arg("ballast").arg(40 << 20).arg("x").exec_async(&mut redis).await.unwrap();
    let info: redis::InfoDict = redis::cmd("INFO").arg("memory").query_async(&mut redis).await.unwrap();
    let limit = info.get::<u64>("used_memory").unwrap() * 100 / 95;
    redis::cmd("CONFIG").arg("SET").arg("maxmemory").arg(limit).exec_async(&mut redis).await.unwrap();
    let send = async |event| router(&stack).route(RouteRequest { event: Some(event) }).await;
    let refusal = eventually("a refusal", async || send(mention(1)).await.err()).await;
    assert!(refusal.code() == Code::ResourceExhausted && refusal.message().contains("maxmemory"), "{refusal:?}");
    redis::cmd("DEL").arg("ballast").exec_async(&mut redis).await.unwrap();
    assert!(!eventually("room", async || send(mention(2)).await.ok()).await.into_inner().duplicate);
}

#[tokio::test]
async fn a_malformed_event_is_refused_and_not_stored() {
    let stack = with_slack(json!({}), json!({})).start().await;
    for event in [
        None,
        Some(Event { channel: "irc".into(), ..mention(1) }),
        Some(Event { message_id: "discord:1".into(), ..mention(1) }),
        Some(Event { peer: None, ..mention(1) }),
        Some(Event { sender: None, ..mention(1) }),
        Some(Event { account_id: "a".repeat(513), ..mention(1) }),
        Some(Event { api: Some(Default::default()), ..mention(1) }),
    ] {
        assert_eq!(router(&stack).route(RouteRequest { event }).await.unwrap_err().code(), Code::InvalidArgument);
    }
    assert_eq!(stack.cli(&["explain", "--recent", "--all", "--json"]).await.json()["messages"], json!([]));
}

#[tokio::test]
async fn a_public_telegram_groups_link_is_read_once_the_group_has_been_seen() {
    let stack = Stack::with(json!({})).start().await;
    let link = "https://t.me/Our_Guild/55";
    assert_eq!(stack.cli(&["explain", link]).await.code, 1);
    let (channel, message_id, room_username) = ("telegram".into(), "telegram:-1003:55".into(), "our_guild".into());
    route(&stack, &Event { channel, message_id, room_username, ..slack_event(55, "-1003", "hi") }).await;
    assert_eq!(explained(&stack, link).await["messageId"], "telegram:-1003:55");
}
