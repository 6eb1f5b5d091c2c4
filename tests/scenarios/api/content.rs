//! Pictures and files as content parts.

use guildhall_tests::{Answer, ModelRequest, Reply, Stack, TOKEN, Value, json, samples};

use super::{data_url, post, read};

fn user(content: Value) -> Value {
    json!({ "role": "user", "content": content })
}

/// Reads the first file that the conversation names, and replies with it.
fn read_the_file(request: &ModelRequest) -> Reply {
    let path = request.texts().into_iter().flat_map(|text| text.split('"')).find(|it| it.ends_with("/보고서.pdf"));
    match (request.tool_results().first(), path) {
        (None, Some(path)) => Reply::call("read", json!({ "path": path })),
        (result, _) => Reply::text(*result.unwrap_or(&"no file")),
    }
}

#[tokio::test]
async fn a_picture_and_a_file_reach_the_model_in_the_new_message_and_in_the_history() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(read_the_file);
    let picture = data_url("image/jpeg", samples::photo(64, 48, 9));
    let report = data_url("application/pdf", samples::pdf(&["Sales rose by 12 percent.".to_owned()]));
    let first = user(json!([
        { "type": "text", "text": "What are these?" },
        { "type": "image_url", "image_url": { "url": picture, "detail": "auto" } },
        { "type": "file", "file": { "filename": "보고서.pdf", "file_data": report } },
    ]));
    let was_seen = |text: &str| text.contains("Sales rose") && stack.model.last_request().pictures().len() == 1;
    let ask = async |messages: Value| {
        Answer::read(stack.completion(&json!({ "model": "ada", "messages": messages })).send().await.unwrap()).await
    };
    let answer = ask(json!([first])).await;
    assert!(was_seen(&answer.text), "{answer:?}");
    let lost = user(json!([{ "type": "file", "file": { "file_id": "file-1" } }]));
    let reply = json!({ "role": "assistant", "content": "A photo and a report." });
    let answer = ask(json!([first, reply, lost, reply, user(json!("And now?"))])).await;
    assert!(was_seen(&answer.text) && stack.model.last_request().contains("was not saved"), "{answer:?}");
    assert_eq!(std::fs::read_dir(stack.path("workspaces/ada/attachments")).unwrap().count(), 2, "each is stored once");

    let input = [user(json!([
        { "type": "input_image", "image_url": picture },
        { "type": "input_file", "filename": "보고서.pdf", "file_data": report },
    ]))];
    let mut body = json!({ "model": "ada", "user": "mina", "input": input });
    for _ in 0..2 {
        let (_, response) = read(post(&stack, TOKEN, "/v1/responses", &body)).await;
        assert!(was_seen(response["output"][0]["content"][0]["text"].as_str().unwrap()), "{response}");
        (body["input"], body["previous_response_id"]) = (json!("And now?"), response["id"].clone());
    }
    assert!(stack.path("workspaces/ada/audiences/person.api.mina/attachments").exists());
}

#[tokio::test]
async fn a_large_file_is_taken_and_an_address_is_left_to_the_agent() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(|_| Reply::text("fine"));
    let send = async |parts: Value| {
        let body = json!({ "model": "ada", "messages": [user(parts)] });
        Answer::read(stack.completion(&body).send().await.unwrap()).await
    };
    let file = |content: String| json!({ "type": "file", "file": { "filename": "log.txt", "file_data": content } });
    assert_eq!(send(json!([file("YWJj".repeat(1 << 20))])).await.status, 200);
    assert!(stack.model.last_request().contains("3145728 bytes"));

    let address = format!("{}/picture.png", stack.model.origin());
    send(json!([{ "type": "image_url", "image_url": { "url": address } }])).await;
    assert!(stack.model.last_request().contains(&address) && stack.model.violations().is_empty());

    let refusals = [
        (json!([file("not base64!".to_owned())]), 400, "base64"),
        (json!([{ "type": "file", "file": { "file_id": "file-1" } }]), 400, "file_id"),
        (json!([{ "type": "video_url" }]), 400, "video_url"),
        (json!(vec![file("YWJj".to_owned()); 11]), 400, "10 files"),
        (json!(vec![0; 1_200_000]), 413, "2 MiB"),
    ];
    for (parts, status, cause) in refusals {
        let answer = send(parts).await;
        assert!(answer.status == status && answer.text.contains(cause), "{answer:?}");
    }
    assert_eq!(stack.model.requests().len(), 2);
}
