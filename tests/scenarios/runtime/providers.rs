use guildhall_proto::common::turn_event::News;
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::gateway::{ChatRequest, SendRequest};
use guildhall_proto::runtime::{CheckModelsRequest, CompleteRequest, EmbedRequest, Image};
use guildhall_tests::{FakeModel, Gate, Reply, Stack, Value, json};

use super::{defaults, runtime};

const KEY: &str = "sk-test-0123456789";

/// An agent named after each protocol, with its path on the fake and the header that carries its key.
pub const WIRES: [(&str, &str, &str); 5] = [
    ("openai-completions", "/v1", "authorization"),
    ("openai-responses", "/v1", "authorization"),
    ("anthropic-messages", "", "x-api-key"),
    ("google-generative-ai", "/v1beta", "x-goog-api-key"),
    ("ollama", "", "authorization"),
];

pub async fn every_wire(model: &FakeModel, fallbacks: &[&str]) -> Stack {
    let (mut providers, mut agents) = (json!({}), Vec::new());
    for (api, path, _) in WIRES {
        let id = if api == "openai-completions" { "some-max" } else { "m" };
        let models = [json!({ "id": id, "cost": { "input": 2, "output": 10, "cacheRead": 1 } })];
        let name = format!("{api}/{id}");
        providers[api] = json!({ "api": api, "baseUrl": model.origin() + path, "apiKey": "${KEY}", "models": models });
        agents.push(json!({ "id": api, "model": { "primary": name, "fallbacks": fallbacks } }));
    }
    let mut builder = Stack::with(json!({ "models": { "providers": providers }, "agents": { "list": agents } }));
    builder.model = model.clone();
    for (api, ..) in WIRES {
        builder = builder
            .file(&format!("workspaces/{api}/SOUL.md"), "Be exact.")
            .file(&format!("workspaces/{api}/a.txt"), "가");
    }
    builder.env("KEY", KEY).start().await
}

fn two_reads() -> Reply {
    Reply::call("read", json!({ "path": "a.txt" })).and_call("read", json!({ "path": "SOUL.md" }))
}

#[tokio::test]
async fn every_provider_carries_the_prompt_tool_calls_and_usage() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    for (api, _, key_header) in WIRES {
        stack
            .model
            .script([two_reads().saying("Let me look.").usage(100, 10), Reply::text("둘 다 읽었어요.").usage(200, 20)]);
        assert_eq!(stack.say(api, "read both").await.text, "둘 다 읽었어요.", "{api}");

        let request = stack.model.last_request();
        assert!(request.headers[key_header].to_str().unwrap().ends_with(KEY), "{api}");
        assert!(request.system.contains("Be exact.") && request.tools.contains(&"read".to_owned()), "{api}");
        assert!(matches!(request.tool_results()[..], [a, b] if a.contains('가') && b.contains("Be exact.")), "{api}");
        assert_eq!(request.max_tokens, Some(8192), "{api}");
        let usage = stack.cli(&["sessions", "usage", "--agent", api, "--json"]).await.json();
        assert_eq!(
            usage["total"]["usage"],
            json!({ "inputTokens": 300, "outputTokens": 30, "cachedTokens": 0, "usd": 0.0009 }),
            "{api}"
        );
    }
    let requests = stack.model.requests();
    assert_eq!((requests[0].model.as_str(), requests[0].body.get("reasoning_effort")), ("some-max", None));
    assert!(requests[7].body.to_string().contains("signature-of-call_"), "Gemini wants its signatures back");
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_asked_again_and_a_reply_at_its_limit_says_so() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    for (api, ..) in WIRES {
        stack.model.script([Reply::text("half of this").broken(), Reply::text("whole"), Reply::text("and then").cut()]);
        assert_eq!(stack.say(api, "hi").await.text, "whole", "{api}");
        assert!(
            stack
                .say(api, "more")
                .await
                .text
                .starts_with("and then\n\n(The reply was cut off at 8192 tokens, by `maxOutputTokens`"),
            "{api}"
        );
    }
}

#[tokio::test]
async fn anthropic_is_asked_to_cache_and_cached_tokens_cost_less() {
    let stack = every_wire(&FakeModel::start(), &[]).await;
    stack.model.script([Reply::text("hi").usage(1000, 1).cached(900)]);
    stack.say("anthropic-messages", "hi").await;

    let body = stack.model.last_request().body;
    assert_eq!(body["system"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(body["messages"][0]["content"][0]["cache_control"]["type"], "ephemeral");
    let usage = &stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"];
    assert_eq!((&usage["cachedTokens"], &usage["usd"]), (&json!(900), &json!(0.00111)));
}

#[tokio::test]
async fn a_turn_begun_on_one_provider_goes_on_with_another() {
    let stack = every_wire(&FakeModel::start(), &["anthropic-messages/m"]).await;
    stack.model.script([two_reads(), Reply::call("no such tool!", json!({})), Reply::error(401), Reply::text("done")]);
    assert!(stack.say("google-generative-ai", "read both").await.text.starts_with("done"));
    let request = stack.model.last_request();
    assert_eq!((request.path.as_str(), request.tool_results().len()), ("/v1/messages", 3));
}

#[tokio::test]
async fn malformed_arguments_go_back_to_the_model_as_a_result() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("").and_raw_call("read", "{\"path\": ".to_owned()), Reply::text("sorry")]);
    assert!(stack.say("ada", "read").await.text.starts_with("sorry"));
    assert!(stack.model.last_request().tool_results()[0].contains("JSON"));
}

#[tokio::test]
async fn a_reply_is_previewed_while_the_model_still_writes() {
    let (stack, gate) = (Stack::with(json!({})).start().await, Gate::new());
    stack.model.script([Reply::text("First half,second half").stalled(&gate)]);
    let message = Some(SendRequest { agent_id: "ada".to_owned(), text: "hi".to_owned(), ..SendRequest::default() });
    let mut pieces =
        GatewayServiceClient::new(stack.channel("gateway")).chat(ChatRequest { message }).await.unwrap().into_inner();
    let mut next = async || pieces.message().await.unwrap().unwrap().event.unwrap().news.unwrap();
    assert_eq!(next().await, News::TextDelta("First half,".to_owned()));
    gate.open();
    assert_eq!(next().await, News::TextDelta("second half".to_owned()));
}

#[tokio::test]
async fn with_no_model_in_the_config_the_first_provider_with_a_key_answers() {
    let model = FakeModel::start();
    let addresses = json!({ "anthropic": { "baseUrl": model.url() }, "openai": { "baseUrl": model.url() }, "openrouter": { "baseUrl": model.url() } });
    let agents = [json!({ "id": "ada" }), json!({ "id": "bo", "providerKeys": { "anthropic": "${BO_KEY}" } })];
    let config =
        json!({ "models": { "providers": addresses }, "agents": { "defaults": { "model": null }, "list": agents } });
    let stack = Stack::with(config)
        .env("OPENAI_API_KEY", KEY)
        .env("OPENROUTER_API_KEY", "other")
        .env("BO_KEY", "sk-of-bo")
        .start()
        .await;

    stack.say("ada", "hi").await;
    assert_eq!(model.last_request().model, "gpt-6.2-sol");
    stack.say("bo", "hi").await;
    let request = model.last_request();
    assert_eq!(
        (request.model.as_str(), request.headers["x-api-key"].to_str().unwrap()),
        ("claude-sonnet-5-5", "sk-of-bo")
    );
}

#[tokio::test]
async fn with_no_key_a_hosts_ollama_answers() {
    let builder = Stack::with(defaults(json!({ "model": null })));
    let host = builder.model.origin().replace("http://", "");
    let stack = builder.env("OLLAMA_HOST", &host).env("OLLAMA_MODEL", "qwen3:8b").start().await;
    assert_eq!(stack.say("ada", "hi").await.text, "ok");
    let request = stack.model.last_request();
    assert_eq!((request.path.as_str(), request.model.as_str()), ("/api/chat", "qwen3:8b"));
}

#[tokio::test]
async fn the_demo_model_gets_a_tiny_prompt_and_its_replies_are_labelled() {
    let builder = Stack::with(defaults(json!({ "model": null }))).file("workspaces/ada/SOUL.md", "Long. ".repeat(500));
    let url = builder.model.url();
    let stack = builder.env("GUILDHALL_DEMO_MODEL_URL", &url).start().await;
    stack.say("ada", "hi").await;
    assert!(stack.say("ada", "again").await.text.starts_with("ok\n\n(Demo: "));
    let request = stack.model.last_request();
    assert!(request.tools.is_empty() && request.system.len() < 100, "{request:?}");
    assert_eq!(request.texts(), ["hi", "ok", "again"]);

    stack.model.script([Reply::call("memory_write", json!({ "text": "My cat is Mochi." }))]);
    stack.say("ada", "Remember that my cat is Mochi.").await;
    let [.., asked, answered] = &stack.model.requests()[..] else { panic!() };
    assert_eq!((&asked.tools[..], asked.messages.len()), (&["memory_write".to_owned()][..], 1));
    assert!(answered.tools.is_empty() && answered.last_user_text().contains("Saved to memory/"));
}

#[tokio::test]
async fn a_model_that_cannot_be_used_is_refused_with_the_remedy() {
    let cases = [
        ("none", Value::Null, "ANTHROPIC_API_KEY"),
        ("misspelt", json!("antropic/claude-sonnet-5-5"), "did you mean \"anthropic/claude-sonnet-5-5\""),
        ("keyless", json!("lab/priced"), "LAB_KEY is not set"),
    ];
    let mut agents: Vec<Value> = cases.iter().map(|(id, model, _)| json!({ "id": id, "model": model })).collect();
    agents[0] = json!({ "id": "none" });
    let models = json!([{ "id": "priced", "cost": { "input": 1, "output": 1 } }]);
    let lab = json!({ "baseUrl": "${FAKE_MODEL_URL}", "apiKey": "${LAB_KEY}", "models": models });
    let providers = json!({ "providers": { "lab": lab } });
    let stack =
        Stack::with(json!({ "models": providers, "agents": { "defaults": { "model": null }, "list": agents } }))
            .start()
            .await;
    for (agent, _, remedy) in cases {
        let answer = stack.say(agent, "hi").await;
        assert!(answer.status == 422 && answer.text.contains(remedy), "{answer:?}");
        let checked = runtime(&stack)
            .check_models(CheckModelsRequest { agent_id: agent.to_owned(), ask_providers: false })
            .await
            .unwrap();
        assert!(checked.get_ref().models[0].problem.contains(remedy));
    }
    assert!(stack.model.requests().is_empty());
}

#[tokio::test]
async fn other_services_questions_images_and_embeddings_are_charged_to_the_agent() {
    let cost = json!({ "input": 1, "output": 1 });
    let lab = json!({ "baseUrl": "${FAKE_MODEL_URL}", "models": [{ "id": "eyes", "cost": cost }, { "id": "vectors", "cost": cost }] });
    let config =
        json!({ "models": { "providers": { "lab": lab } }, "agents": { "defaults": { "imageModel": "lab/eyes" } } });
    let stack = Stack::with(config).start().await;
    stack.model.script([Reply::text("a cat")]);

    let images = vec![Image { media_type: "image/png".to_owned(), content: b"png".to_vec() }];
    let question =
        CompleteRequest { agent_id: "ada".to_owned(), prompt: "What is it?".to_owned(), images, ..Default::default() };
    let answer = runtime(&stack).complete(question).await.unwrap().into_inner();
    assert_eq!((answer.text.as_str(), answer.model.as_str()), ("a cat", "lab/eyes"));
    assert_eq!(
        stack.model.last_request().body["messages"][0]["content"][1]["image_url"]["url"],
        "data:image/png;base64,cG5n"
    );

    let texts = ["a b", "c", "a b"].map(str::to_owned).to_vec();
    let request = EmbedRequest { agent_id: "ada".to_owned(), model: "lab/vectors".to_owned(), texts };
    let vectors = runtime(&stack).embed(request).await.unwrap().into_inner().embeddings;
    assert!(vectors[0] == vectors[2] && vectors[0] != vectors[1]);
    assert_eq!(stack.cli(&["sessions", "usage", "--json"]).await.json()["rows"][0]["usage"]["inputTokens"], 10 + 5);
}
