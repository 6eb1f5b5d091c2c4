use guildhall_tests::{Stack, StackBuilder, eventually, json};

use super::hub::{self, Hub};
use super::search;

fn with_notes(memory: guildhall_tests::Value) -> StackBuilder {
    Stack::with(json!({ "memory": memory }))
        .file("workspaces/ada/memory/pets.md", "강아지 산책")
        .file("workspaces/ada/memory/money.md", "세금 신고")
}

#[tokio::test]
async fn the_local_model_is_fetched_once_at_first_need_and_keywords_answer_until_then() {
    let hub = Hub::start().await;
    let stack = with_notes(json!({ "embeddings": null })).env("HF_ENDPOINT", &hub.url).start().await;
    assert_eq!(stack.cli(&["memory", "status", "--json"]).await.ok().json()["embeddings"]["state"], "idle");

    let early = search(&stack, "owner", "산책").await;
    assert_eq!(early["hits"][0]["path"], "memory/pets.md");
    assert!(early["notice"].as_str().unwrap().contains("keywords alone"), "{early}");

    hub.gate.open();
    eventually("the notes to be embedded, and the reranker to load", async || {
        let status = stack.cli(&["memory", "status", "--json"]).await.json();
        status["indexes"][0]["embedded"] == 2 && status["reranker"]["state"] == "ready"
    })
    .await;
    let found = search(&stack, "owner", "dog").await;
    assert_eq!(
        (&found["hits"][0]["path"], &found["hits"][1], &found["notice"]),
        (&json!("memory/pets.md"), &json!(null), &json!(null))
    );

    stack.kill("up");
    stack.spawn("up").await;
    eventually("the model to load", async || search(&stack, "owner", "dog").await == found).await;
    assert_eq!(hub.downloads(), 5);
}

#[tokio::test]
async fn a_hub_without_the_model_is_named_and_a_chosen_folder_mends_it() {
    let hub = Hub::start().await;
    let builder = with_notes(json!({ "embeddings": "local", "modelDir": "my-model" }));
    let stack = builder.env("HF_ENDPOINT", &format!("{}/elsewhere", hub.url)).start().await;
    let failed = stack.cli(&["memory", "reindex"]).await;
    assert!(failed.code == 1 && failed.stdout.contains("404") && failed.stdout.contains("HF_ENDPOINT"), "{failed:?}");
    assert_eq!(search(&stack, "owner", "세금").await["hits"][0]["path"], "memory/money.md");

    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        stack.write(&format!("my-model/{name}"), hub::file(name, ""));
    }
    // The reranker is still missing, and search does without it.
    let status = stack.cli(&["memory", "reindex", "--json"]).await.ok().json();
    assert_eq!((&status["indexes"][0]["embedded"], &status["reranker"]["state"]), (&json!(2), &json!("failed")));
    assert_eq!(search(&stack, "owner", "dog").await["hits"][0]["path"], "memory/pets.md");
}

#[tokio::test]
async fn a_provider_embeds_only_what_has_changed() {
    let stack = with_notes(json!({ "embeddings": "fake/scripted" })).start().await;
    stack.cli(&["memory", "reindex"]).await.ok();
    let mut embedded = stack.model.embedded();
    embedded.sort();
    assert_eq!(embedded, ["강아지 산책", "세금 신고"]);

    stack.write("workspaces/ada/memory/money.md", "세금 신고\n# Later\nrefund");
    stack.cli(&["memory", "reindex"]).await.ok();
    assert_eq!(search(&stack, "owner", "the refund").await["notice"], json!(null));
    assert_eq!(stack.model.embedded()[2..], ["# Later\nrefund", "the refund"]);
}

#[tokio::test]
async fn a_provider_that_fails_leaves_keywords_and_says_why() {
    let stack = with_notes(json!({ "embeddings": "nowhere/model" })).start().await;
    let found = search(&stack, "owner", "세금").await;
    assert_eq!(found["hits"][0]["path"], "memory/money.md");
    assert!(found["notice"].as_str().unwrap().contains("nowhere/model failed"), "{found}");
    assert_eq!(stack.cli(&["memory", "reindex"]).await.code, 1);
}
