use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use guildhall_tests::{Answer, Gate, Reply, Stack, Value, json};

use super::defaults;

/// Ada tries `p/m1`, `p/m2`, then `q/m3`. `p_keys` are more keys of the provider `p`.
fn chain(mut p_keys: Value) -> Value {
    let model = |id| json!({ "id": id, "cost": { "input": 1, "output": 1 } });
    p_keys["baseUrl"] = "${FAKE_MODEL_URL}".into();
    p_keys["models"] = json!([model("m1"), model("m2")]);
    let q = json!({ "baseUrl": "${FAKE_MODEL_URL}", "apiKey": "sk-secret-of-q", "models": [model("m3")] });
    let mut config = defaults(json!({ "model": { "primary": "p/m1", "fallbacks": ["p/m2", "q/m3"] } }));
    config["models"] = json!({ "providers": { "p": p_keys, "q": q } });
    config
}

fn models_asked(stack: &Stack) -> Vec<String> {
    stack.model.requests().into_iter().map(|request| request.model).collect()
}

#[tokio::test]
async fn a_rate_limited_model_cools_down_alone_and_its_sibling_answers() {
    let stack = Stack::with(chain(json!({}))).start().await;
    stack.model.respond(|request| match request.model.as_str() {
        "m1" => Reply::error(429).retry_after(600),
        other => Reply::text(other),
    });
    assert_eq!(stack.say("ada", "one").await.text, "m2");
    assert_eq!(stack.say("ada", "two").await.text, "m2");
    assert_eq!(models_asked(&stack), ["m1", "m2", "m2"]);
}

#[tokio::test]
async fn a_short_retry_after_is_waited_out_on_the_same_model() {
    let stack = Stack::with(chain(json!({}))).start().await;
    let asked_at = Arc::new(Mutex::new(Vec::new()));
    let record = asked_at.clone();
    stack.model.respond(move |_| {
        let mut times = record.lock().unwrap();
        times.push(Instant::now());
        if times.len() == 1 { Reply::error(429).retry_after(2) } else { Reply::text("now") }
    });
    assert_eq!(stack.say("ada", "hi").await.text, "now");
    assert_eq!(models_asked(&stack), ["m1", "m1"]);
    let times = asked_at.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[tokio::test]
async fn when_the_whole_chain_fails_the_person_is_told_why_and_the_next_message_works() {
    let mut config = chain(json!({}));
    config["models"]["outageWaitSeconds"] = 0.into();
    let stack = Stack::with(config).start().await;
    stack.model.respond(|request| match request.model.as_str() {
        "m1" => Reply::error(503),
        "m2" => Reply::error(401),
        _ => Reply::error(404).saying("no model m3 for key sk-secret-of-q"),
    });
    let answer = stack.say("ada", "hi").await;
    assert_eq!(answer.status, 502);
    for reason in
        ["`p/m1`: the provider is failing", "`p/m2`: the provider refused the key", "no model m3 for key [key]"]
    {
        assert!(answer.text.contains(reason), "{}", answer.text);
    }
    assert_eq!(models_asked(&stack), ["m1", "m1", "m1", "m2", "m3"]);
    assert!(!stack.logs().contains("sk-secret-of-q"));

    stack.model.respond(|request| Reply::text(request.texts()[0]));
    assert_eq!(stack.say("ada", "try again").await.text, "hi");
}

#[tokio::test]
async fn a_model_that_hangs_or_cannot_be_reached_gives_way_to_the_next() {
    let builder = Stack::with(json!({}));
    let mut config = chain(json!({ "timeoutSeconds": 1 }));
    config["models"]["providers"]["gone"] = config["models"]["providers"]["q"].clone();
    config["models"]["providers"]["gone"]["baseUrl"] = format!("http://{}/v1", builder.site.spare_address()).into();
    config["agents"]["defaults"]["model"]["fallbacks"] = json!(["gone/m3", "q/m3"]);
    let stack = Stack::with(config).start().await;
    let never = Gate::new();
    stack.model.respond(
        move |request| if request.model == "m1" { Reply::text("late").held(&never) } else { Reply::text("q") },
    );
    assert_eq!(stack.say("ada", "hi").await.text, "q");
    assert!(stack.logs().contains("did not finish in") && stack.logs().contains("can't be reached"));
}

#[tokio::test]
async fn a_message_that_the_provider_rejects_does_not_spoil_the_session() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|request| if request.contains("poison") { Reply::error(400) } else { Reply::text("fine") });
    assert_eq!(stack.say("ada", "poison").await.status, 502);
    assert_eq!(stack.say("ada", "hi").await.text, "fine");
}

#[tokio::test]
async fn a_providers_requests_a_minute_are_capped_across_replicas() {
    let stack = Stack::with(chain(json!({ "requestsPerMinute": 3 }))).split().start().await;
    stack.replica("runtime", &[]).await;
    let users: Vec<String> = (0..12).map(|number| format!("user{number}")).collect();
    futures::future::join_all(users.iter().map(|user| stack.say_as(user, "ada", "hi"))).await;
    let mut asked = models_asked(&stack);
    asked.sort();
    assert_eq!(asked, [vec!["m1"; 3], vec!["m3"; 9]].concat());
}

#[tokio::test]
async fn a_key_that_is_busy_or_out_of_credit_gives_way_to_the_next_key() {
    let keys = json!({ "apiKey": "key-that-is-busy", "apiKeys": ["key-with-no-credit", "${UNSET}", "key-that-works"] });
    let stack = Stack::with(chain(keys)).start().await;
    stack.model.respond(|request| match request.key() {
        "key-that-is-busy" => Reply::error(429),
        "key-with-no-credit" => Reply::error(402),
        _ => Reply::text(&request.model),
    });
    assert_eq!([stack.say("ada", "one").await.text, stack.say("ada", "two").await.text], ["m1", "m1"]);
    let keys: Vec<String> = stack.model.requests().iter().map(|request| request.key().to_owned()).collect();
    assert_eq!(keys, ["key-that-is-busy", "key-with-no-credit", "key-that-works", "key-that-works"]);
}

#[tokio::test]
async fn an_outage_is_waited_out_with_one_notice() {
    let (chat, stack) = super::in_chat(json!({})).await;
    stack.model.respond(|_| Reply::error(529).saying("Overloaded"));
    chat.say("jay", "hi").send();
    let notice = chat.wait_posts(1).await.remove(0).text;
    assert!(notice.contains("keep trying for up to 5 minutes") && notice.contains("Overloaded"), "{notice}");
    stack.model.wait_requests(stack.model.requests().len() + 1).await;
    stack.model.respond(|_| Reply::text("back"));
    assert_eq!(chat.wait_posts(2).await[1].text, "back");
}

#[tokio::test]
async fn a_retry_with_the_same_key_goes_on_from_the_journal_and_repeats_no_effect() {
    let stack = Stack::with(json!({ "owners": ["api:jay"], "models": { "outageWaitSeconds": 0 } })).start().await;
    stack.model.script([super::note("only once"), Reply::error(503), Reply::error(503), Reply::error(503)]);
    let body = json!({ "model": "ada", "user": "jay", "messages": [{ "role": "user", "content": "save it" }] });
    let send =
        async || Answer::read(stack.completion(&body).header("idempotency-key", "k").send().await.unwrap()).await;
    assert_eq!(send().await.status, 502);
    assert_eq!([send().await.text, send().await.text], ["ok", "ok"]);
    assert_eq!(stack.read("workspaces/ada/MEMORY.md").matches("only once").count(), 1);
    let requests = stack.model.requests();
    assert_eq!((requests.len(), requests[4].texts()), (5, requests[3].texts()));
}

#[tokio::test]
async fn the_providers_own_reason_is_told_and_so_is_a_models_end() {
    let builder = Stack::with(json!({}));
    let providers = json!({ "anthropic": { "baseUrl": builder.model.url() } });
    let agents = [("ada", "anthropic/claude-sonnet-4-5"), ("bo", "anthropic/claude-sonet-5-5")];
    let agents = agents.map(|(id, model)| json!({ "id": id, "model": model }));
    let mut config = Stack::with(json!({ "models": { "providers": providers }, "agents": { "list": agents } }));
    config.model = builder.model;
    let stack = config.start().await;
    let raw = json!({ "error": { "message": "Provider returned error", "metadata": { "raw": "Not in your region" } } });
    stack.model.script([Reply::error(404), Reply::error(404), Reply::error_body(403, raw)]);
    assert!(
        stack.say("ada", "hi").await.text.contains("ended on 2026-11-30. Name a current model, such as anthropic/")
    );
    assert!(stack.say("bo", "hi").await.text.contains("Did you mean `anthropic/claude-sonnet-5-5`?"));
    let denied = stack.say("bo", "hi").await.text;
    assert!(denied.contains("Not in your region") && !denied.contains("refused the key"), "{denied}");
}

#[tokio::test]
async fn a_stream_that_breaks_before_any_text_is_paid_for_and_not_sent_again_and_again() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|_| Reply::text("").broken());
    assert!(stack.say("ada", "hi").await.text.contains("broke off"));
    let total = &stack.cli(&["sessions", "usage", "--json"]).await.json()["total"];
    assert!(total["calls"] == 3 && total["usage"]["usd"].as_f64() > Some(0.0), "{total}");
}
