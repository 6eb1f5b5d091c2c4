use guildhall_tests::{Answer, Gate, Reply, Stack, TOKEN, Value, eventually, http, json, stream_events, streamed_text};

fn hello(more: Value) -> Value {
    let mut body = json!({ "model": "ada", "messages": [{ "role": "user", "content": "hello" }] });
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

#[tokio::test]
async fn a_user_has_a_lasting_session_and_a_call_without_one_has_only_its_own_history() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("noted")]);
    let first = stack.say_as("Jay", "ada", "my cat is 나비").await;
    assert_eq!((first.status, first.text.as_str()), (200, "noted"));
    assert_eq!(first.body["usage"]["total_tokens"], 12);
    assert_eq!(stack.cli(&["explain", &first.id, "--json"]).await.json()["agent"], "ada");

    stack.say_as("Jay", "ada", "and?").await;
    assert!(stack.model.last_request().contains("나비"));
    stack.say_as("jay", "ada", "and?").await;
    assert!(!stack.model.last_request().contains("나비"));

    let history = json!([
        { "role": "user", "content": "my dog is Bori" },
        { "role": "assistant", "content": "good" },
        { "role": "user", "content": [{ "type": "text", "text": "and?" }] },
    ]);
    stack.completion(&hello(json!({ "messages": history }))).send().await.unwrap();
    assert!(stack.model.last_request().contains("Bori"));
    stack.completion(&hello(json!({}))).send().await.unwrap();
    assert!(!stack.model.last_request().contains("Bori"));
}

#[tokio::test]
async fn a_stream_adds_up_to_the_reply_and_ends_with_usage() {
    let stack = Stack::with(json!({})).start().await;
    let reply = "안녕하세요 👋 ".repeat(40) + "끝";
    stack.model.script([Reply::text(&reply)]);
    let request = stack.completion(&hello(json!({ "stream": true, "stream_options": { "include_usage": true } })));
    let events = stream_events(&request.send().await.unwrap().text().await.unwrap());
    assert_eq!(streamed_text(&events), reply);
    assert_eq!(events[events.len() - 2]["choices"][0]["finish_reason"], "stop");
    assert_eq!(events[events.len() - 1]["usage"]["total_tokens"], 12);
}

#[tokio::test]
async fn a_stream_that_a_takeover_cuts_ends_in_an_error_and_its_retry_gets_the_answer() {
    let stack = Stack::with(json!({})).split().start().await;
    stack.model.script([Reply::text("first try. ".repeat(200)).stalled(&Gate::new()), Reply::text("second try")]);
    let request = |stream| stack.completion(&hello(json!({ "stream": stream }))).header("idempotency-key", "k");
    let mut response = request(true).send().await.unwrap();
    let mut received = Vec::new();
    while !String::from_utf8_lossy(&received).contains("first") {
        received.extend(response.chunk().await.unwrap().unwrap());
    }
    stack.kill("runtime");
    stack.spawn("runtime").await;
    received.extend(response.bytes().await.unwrap());
    let events = stream_events(&String::from_utf8(received).unwrap());
    assert_eq!(events.last().unwrap()["error"]["code"], "interrupted");
    assert!(!streamed_text(&events).contains("second"));
    assert_eq!(Answer::read(request(false).send().await.unwrap()).await.text, "second try");
}

#[tokio::test]
async fn a_retry_waits_for_the_first_answer_even_after_a_hang_up() {
    let stack = Stack::with(json!({})).start().await;
    let gate = Gate::new();
    stack.model.script([Reply::text("once").held(&gate)]);
    let request = || stack.completion(&hello(json!({ "user": "jay" }))).header("idempotency-key", "order-7");
    let first = tokio::spawn(request().send());
    stack.model.wait_requests(1).await;
    first.abort();
    let waiting = tokio::spawn(request().send());
    gate.open();
    let during = Answer::read(waiting.await.unwrap().unwrap()).await;
    let after = Answer::read(request().send().await.unwrap()).await;
    assert_eq!((during.text.as_str(), after.text.as_str(), &during.id), ("once", "once", &after.id));
    assert_eq!(stack.model.requests().len(), 1);
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause_and_reaches_no_model() {
    let stack = Stack::with(json!({})).start().await;
    let saying = |content: Value| hello(json!({ "messages": [{ "role": "user", "content": content }] })).to_string();
    let cases = [
        ("{".to_owned(), 400, "line 1"),
        (json!({ "messages": [] }).to_string(), 400, "model"),
        (hello(json!({ "messages": [] })).to_string(), 400, "must end with"),
        (hello(json!({ "n": 2 })).to_string(), 400, "one answer"),
        (hello(json!({ "user": "a\nb" })).to_string(), 400, "control characters"),
        (hello(json!({ "model": "eda" })).to_string(), 404, "ada"),
        (saying(json!(" ")), 400, "empty"),
        (saying(json!([{ "type": "image_url" }])), 400, "data: URL"),
        (saying(json!("가".repeat(100_000))), 400, "256 KiB"),
        (saying(json!("a".repeat(2 << 20))), 413, "2 MiB"),
    ];
    for (body, status, cause) in cases {
        let request = http().post(stack.url("/v1/chat/completions")).bearer_auth(TOKEN).body(body);
        let answer = Answer::read(request.send().await.unwrap()).await;
        assert!(answer.status == status && answer.text.contains(cause), "{answer:?} lacks {status} {cause}");
    }
    assert!(stack.model.requests().is_empty());
}

#[tokio::test]
async fn a_failed_turn_tells_clients_not_to_run_it_again() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|_| Reply::error(400));
    let response = stack.completion(&hello(json!({}))).send().await.unwrap();
    assert_eq!(response.headers()["x-should-retry"], "false");
    let answer = Answer::read(response).await;
    assert!(answer.status == 502 && answer.id.starts_with("api:"), "{answer:?}");
}

#[tokio::test]
async fn readiness_follows_what_a_turn_needs() {
    let stack = Stack::with(json!({})).split().start().await;
    let status = async |path| http().get(stack.url(path)).send().await.unwrap().status().as_u16();
    assert_eq!(status("/readyz").await, 200);
    stack.kill("runtime");
    assert_eq!((status("/readyz").await, status("/healthz").await), (503, 200));
    let health = stack.cli(&["health"]).await;
    assert!(health.code == 1 && health.stdout.contains("the runtime service does not answer"), "{health:?}");
    stack.spawn("runtime").await;
    eventually("readiness", async || status("/readyz").await == 200).await;
    stack.redis.kill().await;
    assert_eq!(status("/readyz").await, 503);
}
