//! `/v1/responses`.

use guildhall_tests::{Reply, Stack, TOKEN, Value, http, json};

use super::{echo, heard, post, read, token};

fn text(response: &Value) -> &str {
    response["output"][0]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

async fn create(stack: &Stack, token: &str, mut body: Value) -> (u16, Value) {
    body["model"] = "ada".into();
    read(post(stack, token, "/v1/responses", &body)).await
}

async fn events(stack: &Stack, input: &str) -> Vec<Value> {
    let body = json!({ "model": "ada", "input": input, "stream": true });
    let stream = post(stack, TOKEN, "/v1/responses", &body).send().await.unwrap().text().await.unwrap();
    stream.lines().filter_map(|line| line.strip_prefix("data: ")).map(|it| serde_json::from_str(it).unwrap()).collect()
}

#[tokio::test]
async fn a_response_goes_on_from_any_earlier_one_and_from_nobody_elses() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(echo);
    let (web, other) = (token(&stack, "web", "chat").await, token(&stack, "other", "chat").await);
    let input = json!([{ "role": "developer", "content": "Be kind." }, { "role": "user", "content": "a" }]);
    let (_, first) = create(&stack, &web, json!({ "user": "kim", "input": input, "instructions": "Rhyme." })).await;
    assert!(text(&first) == "re a" && stack.model.last_request().system.contains("Rhyme."));
    let id = first["id"].as_str().unwrap();
    assert_eq!(stack.cli(&["explain", id, "--json"]).await.json()["agent"], "ada");

    let after =
        |earlier: &Value, input| json!({ "user": "kim", "input": input, "previous_response_id": earlier["id"] });
    let (_, second) = create(&stack, &web, after(&first, "b")).await;
    create(&stack, &web, after(&second, "c")).await;
    let request = stack.model.last_request();
    assert_eq!(heard(&request), ["a", "re a", "b", "re b", "c"]);
    assert!(request.system.contains("Be kind.") && !request.system.contains("Rhyme."));
    create(&stack, &web, after(&first, "x")).await;
    assert_eq!(heard(&stack.model.last_request()), ["a", "re a", "x"]);

    let by_reference = json!([
        { "role": "user", "content": "a" },
        { "type": "reasoning", "id": "rs_1", "summary": [] },
        { "type": "item_reference", "id": first["output"][0]["id"] },
        { "role": "user", "content": "y" },
    ]);
    create(&stack, &web, json!({ "user": "kim", "input": by_reference })).await;
    assert_eq!(heard(&stack.model.last_request()), ["a", "re a", "y"]);

    let asked = stack.model.requests().len();
    for (token, user) in [(&*other, "kim"), (&web, "lee"), (&web, ""), (TOKEN, "")] {
        for mut body in [after(&first, "z"), json!({ "input": by_reference })] {
            body["user"] = user.into();
            assert_eq!(create(&stack, token, body).await.1["error"]["code"], "response_not_found", "{user}");
        }
    }
    assert_eq!(stack.model.requests().len(), asked);
    let get = |token: &str| http().get(stack.url(&format!("/v1/responses/{id}"))).bearer_auth(token);
    assert_eq!((text(&read(get(&web)).await.1), text(&read(get(TOKEN)).await.1)), ("re a", "re a"));
    assert_eq!((read(get(&other)).await.0, read(get(&web).header("guildhall-user", "lee")).await.0), (404, 404));

    for input in ["p", "q"] {
        create(&stack, &web, json!({ "user": "kim", "input": input, "conversation": "main" })).await;
    }
    assert_eq!(heard(&stack.model.last_request()), ["p", "re p", "q"]);

    stack.cli(&["memory", "forget", "api:web~kim"]).await.ok();
    assert_eq!(read(get(&web)).await.0, 404);
}

#[tokio::test]
async fn outside_text_that_an_earlier_response_read_still_cannot_choose_an_address() {
    let tools = json!({ "profile": "full", "web": { "fetch": { "allowHosts": ["127.0.0.1"] } } });
    let stack = Stack::with(json!({ "tools": tools })).start().await;
    let fetch = |path: &str| Reply::call("web_fetch", json!({ "url": stack.url(path) }));
    let mut earlier = Value::Null;
    for replies in [vec![fetch("/healthz"), Reply::text("read")], vec![Reply::text("so")], vec![fetch("/readyz?4417")]]
    {
        stack.model.script(replies);
        stack.model.respond(|request| Reply::text(request.tool_results().concat()));
        earlier = create(&stack, TOKEN, json!({ "input": "go", "previous_response_id": earlier["id"] })).await.1;
    }
    assert!(text(&earlier).starts_with("Pending as"), "{earlier}");
}

#[tokio::test]
async fn a_stream_gives_each_item_in_order_and_ends_with_the_whole_response_or_its_failure() {
    let stack = Stack::with(json!({})).start().await;
    let reply = "안녕하세요 👋 ".repeat(40) + "끝";
    let looking = Reply::call("memory_search", json!({ "query": "x" })).saying(&"Let me look. ".repeat(30));
    stack.model.script([looking, Reply::text(&reply)]);
    let stream = events(&stack, "hello").await;
    assert!(stream.iter().enumerate().all(|(position, event)| event["sequence_number"] == position));
    let mut kinds: Vec<&str> =
        stream.iter().map(|event| &event["type"].as_str().unwrap()["response.".len()..]).collect();
    kinds.dedup();
    let item =
        "output_item.added content_part.added output_text.delta output_text.done content_part.done output_item.done";
    assert_eq!(kinds.join(" "), format!("created in_progress {item} {item} completed"));
    let of_last = stream.iter().filter(|event| event["output_index"] == 1).filter_map(|event| event["delta"].as_str());
    let whole = &stream.last().unwrap()["response"];
    assert!(of_last.collect::<String>() == reply && whole["output"][1]["content"][0]["text"] == reply, "{whole}");
    assert_eq!(whole["usage"]["total_tokens"], 24);

    stack.model.respond(|_| Reply::error(400));
    let failed = events(&stack, "hello").await.pop().unwrap();
    assert_eq!((&failed["type"], &failed["response"]["status"]), (&json!("response.failed"), &json!("failed")));
    let refusals = [
        (json!({ "input": "a", "previous_response_id": failed["response"]["id"] }), 400, "no answer"),
        (json!({ "input": "a", "previous_response_id": "resp_0" }), 404, "14 days"),
        (json!({ "input": "a", "background": true }), 400, "background"),
        (json!({ "input": [{ "type": "function_call_output", "call_id": "c", "output": "1" }] }), 400, "must end with"),
        (json!({}), 400, "input"),
        (json!({ "input": "a" }), 502, ""),
    ];
    for (body, status, cause) in refusals {
        let (got, body) = create(&stack, TOKEN, body).await;
        assert!(got == status && body["error"]["message"].as_str().unwrap().contains(cause), "{got} {body}");
    }
}
