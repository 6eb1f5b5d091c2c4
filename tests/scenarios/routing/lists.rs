//! The paged lists that the console reads.

use guildhall_proto::common::Event;
use guildhall_proto::router::{ListMessagesRequest, ListRoutesRequest, Outcome};
use guildhall_tests::{Reply, Stack, eventually, json, key};
use tonic::Code;

use super::{route, router, slack_event};

async fn stack() -> Stack {
    let slack =
        json!({ "channels": { "C0": { "agents": ["bo"] }, "C1": { "agents": ["bo"] } }, "accounts": { "bot": {} } });
    let agents = json!({ "list": [{ "id": "ada", "default": true }, { "id": "bo" }] });
    let stack = Stack::with(json!({ "agents": agents, "channels": { "slack": slack } })).start().await;
    stack.model.respond(|_| Reply::text("hello"));
    stack
}

/// The numbers of all the messages listed, two to a page.
async fn listed(stack: &Stack, mut request: ListMessagesRequest) -> Vec<usize> {
    request.page_size = 2;
    let mut numbers = Vec::new();
    loop {
        let page = router(stack).list_messages(request.clone()).await.unwrap().into_inner();
        assert!(page.messages.len() <= 2);
        assert!(page.messages.iter().all(|message| message.excerpt.is_empty() == (message.outcome() == Outcome::Drop)));
        numbers.extend(
            page.messages
                .iter()
                .map(|message| message.message_id.rsplit(':').next().unwrap().parse::<usize>().unwrap()),
        );
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return numbers;
        }
    }
}

#[tokio::test]
async fn messages_are_listed_newest_first_under_any_filters() {
    let stack = stack().await;
    for number in 0..12 {
        let text = ["@ada hi", "@bo hi", "hi", "@ada @bo hi"][number % 4];
        route(&stack, &slack_event(number, &format!("C{}", number % 3), text)).await;
    }
    route(&stack, &Event { own_account_id: "twin".into(), ..slack_event(12, "C0", "hi") }).await;

    let all = ListMessagesRequest::default;
    for (request, expected) in [
        (all(), (0..12).rev().collect()),
        (ListMessagesRequest { room: "slack:C0".into(), ..all() }, vec![9, 6, 3, 0]),
        (ListMessagesRequest { agent_id: "bo".into(), ..all() }, vec![9, 7, 3, 1]),
        (ListMessagesRequest { unanswered: true, ..all() }, vec![11, 10, 8, 6, 5, 2]),
        (ListMessagesRequest { outcome: Outcome::Context.into(), ..all() }, vec![10, 6]),
        (ListMessagesRequest { room: "slack:C1".into(), reason: "mentioned".into(), ..all() }, vec![7, 4, 1]),
        (ListMessagesRequest { room: "slack:C2".into(), agent_id: "ada".into(), ..all() }, vec![]),
        (ListMessagesRequest { reason: "own-message".into(), ..all() }, vec![12]),
    ] {
        assert_eq!(listed(&stack, request.clone()).await, expected, "{request:?}");
    }
    let refusal = router(&stack).list_messages(ListMessagesRequest { page_token: "next".into(), ..all() }).await;
    assert_eq!(refusal.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
async fn the_routes_table_comes_in_pages() {
    let stack = stack().await;
    let page = async |page_token| {
        router(&stack).list_routes(ListRoutesRequest { page_size: 3, page_token }).await.unwrap().into_inner()
    };
    let first = page(String::new()).await;
    let second = page(first.next_page_token).await;
    let places: Vec<String> = first.routes.into_iter().chain(second.routes).map(|row| row.place).collect();
    assert_eq!(places, ["private messages", "channel C0", "channel C1", "any other channel"]);
    assert_eq!(second.next_page_token, "");
}

#[tokio::test]
async fn lapsed_messages_leave_the_lists_and_newer_ones_stay() {
    let stack = stack().await;
    route(&stack, &slack_event(1, "C0", "hi")).await;
    let mut redis = stack.redis.connection().await;
    let (lapsed, room) = ("00000000001000000:slack:C9:0", "messages:room:slack:C9");
    let mut writes = redis::pipe();
    writes.zadd(key("messages:all"), lapsed, 0).zadd(key(room), lapsed, 0).sadd(key("messages:lists"), room);
    writes.exec_async(&mut redis).await.unwrap();
    // Each router sweeps as it starts.
    stack.replica("router", &[]).await;
    let mut reads = redis::pipe();
    reads.zcard(key("messages:all")).exists(key(room)).sismember(key("messages:lists"), room);
    eventually("the sweep", async || reads.query_async::<[u32; 3]>(&mut redis).await.unwrap() == [1, 0, 0]).await;
    assert_eq!(listed(&stack, ListMessagesRequest::default()).await, [1]);
}
