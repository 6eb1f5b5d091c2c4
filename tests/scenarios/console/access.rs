//! Who gets in, and what they see.

use guildhall_tests::{Stack, TOKEN, eventually, http, json, key};

use super::{Visitor, links, new_token, printed_link};

#[tokio::test]
async fn a_link_signs_in_once_and_the_session_holds_on_another_gateway_until_it_is_ended() {
    let stack = Stack::with(json!({})).start().await;
    let stranger = Visitor::stranger(&stack);
    let turned_away = stranger.request("/messages").send().await.unwrap();
    assert_eq!(turned_away.headers()["location"], "/sign-in?next=%2Fmessages");
    assert_eq!(stranger.post("/sign-in", &[("token", "wrong")]).await.status(), 401);

    for link in [printed_link(&stack).await, stack.cli(&["console"]).await.ok().stdout] {
        let code = link.trim().strip_prefix(&stack.url("/sign-in#")).unwrap();
        let entered = stranger.post("/sign-in", &[("code", code)]).await;
        let cookie = entered.headers()["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("; HttpOnly; SameSite=Lax") && !cookie.contains(TOKEN), "{cookie}");
        assert_eq!(stranger.post("/sign-in", &[("code", code)]).await.status(), 401);
    }

    let (operator, mut redis) = (Visitor::operator(&stack).await, stack.redis.connection().await);
    let sessions: Vec<String> = redis::Cmd::keys(key("console:session:*")).query_async(&mut redis).await.unwrap();
    assert_eq!(sessions.len(), 3);
    for name in sessions {
        let stored: Vec<u8> = redis::Cmd::get(&name).query_async(&mut redis).await.unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains(TOKEN));
        assert!(!name.contains(operator.cookie.split_once('=').unwrap().1));
    }

    let address = stack.spare_address();
    let mut command = stack.command(&["serve", "gateway", "--listen", &stack.spare_address()]);
    let _second = stack.background(command.env("GUILDHALL_HTTP_ADDR", &address));
    let elsewhere = Visitor { base: format!("http://{address}"), ..operator.clone() };
    eventually("the second gateway", async || http().get(format!("http://{address}/healthz")).send().await.is_ok())
        .await;
    assert_eq!(elsewhere.status("/messages").await, 200);
    elsewhere.change("/sign-out", &[]).await;
    assert_eq!(operator.status("/messages").await, 303);
}

#[tokio::test]
async fn a_lesser_token_sees_only_its_pages_and_a_revoked_one_ends_its_session_and_its_live_page() {
    let stack = Stack::with(json!({ "guild": { "herald": "ada" } })).start().await;
    stack.say("ada", "The owner's secret.").await;
    let member = Visitor::holding(&stack, &new_token(&stack, "ann", "member").await).await;
    let chat = member.page("/chat").await;
    assert_eq!(links(&chat), ["/chat", "/guild"]);
    assert!(!chat.contains("secret"));
    let closed = ["/inbox", "/messages", "/routes", "/agents", "/agents/files?agent=ada", "/work", "/audit"];
    for path in closed.into_iter().chain(["/hand-offs", "/settings", "/settings/keys", "/settings/text"]) {
        assert_eq!(member.status(path).await, 403, "{path}");
    }
    assert_eq!(member.post("/inbox/approval", &[("id", "A"), ("choice", "approve")]).await.status(), 403);
    assert_eq!(member.post("/guild/score", &[("text", "# A draft")]).await.status(), 200);
    let talker = Visitor::holding(&stack, &new_token(&stack, "bob", "chat").await).await;
    assert_eq!(talker.post("/guild/score", &[("text", "# A draft")]).await.status(), 403);

    let deputy = Visitor::holding(&stack, &new_token(&stack, "deputy", "operator").await).await;
    let mut live = deputy.request("/messages").header("accept", "text/event-stream").send().await.unwrap();
    assert!(live.chunk().await.unwrap().is_some());
    stack.cli(&["token", "revoke", "deputy"]).await.ok();
    assert_eq!(deputy.status("/messages").await, 303);
    assert!(live.text().await.unwrap().contains("event: ended"));
}

#[tokio::test]
async fn only_the_consoles_own_pages_may_change_anything() {
    let stack = Stack::with(json!({})).start().await;
    let operator = Visitor::operator(&stack).await;
    let another_port = format!("http://{}", stack.spare_address());
    let senders = [("origin", &*another_port), ("origin", "null"), ("sec-fetch-site", "same-site"), ("accept", "*/*")];
    for (name, value) in senders {
        assert_eq!(operator.form("/sign-out", &[]).header(name, value).send().await.unwrap().status(), 403, "{value}");
    }
    let page = operator.request("/").send().await.unwrap();
    assert_eq!(page.status(), 200);
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    let by_cookie = operator.request("/v1/models").send().await.unwrap();
    assert_eq!(by_cookie.status(), 401, "a session is no key to the API");
}
