//! Each built-in provider, with nothing but its key, against a fake that refuses what that provider refuses.

use futures::future::join_all;
use guildhall_tests::{FakeModel, Gate, ModelRequest, Reply, Stack, Value, json};

use super::sdk_types::assert_valid_for_sdks;

/// Each provider, and the variable that sets it up.
const PRESETS: [(&str, &str); 19] = [
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("google", "GEMINI_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("ollama", "OLLAMA_MODEL"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("moonshot", "MOONSHOT_API_KEY"),
    ("zai", "ZAI_API_KEY"),
    ("qwen", "DASHSCOPE_API_KEY"),
    ("minimax", "MINIMAX_API_KEY"),
    ("xai", "XAI_API_KEY"),
    ("groq", "GROQ_API_KEY"),
    ("mistral", "MISTRAL_API_KEY"),
    ("upstage", "UPSTAGE_API_KEY"),
    ("azure", "AZURE_OPENAI_API_KEY"),
    ("bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
    ("lmstudio", "LMSTUDIO_MODEL"),
    ("vllm", "VLLM_MODEL"),
    ("llamacpp", "LLAMACPP_MODEL"),
];

/// Models that speak another protocol than their provider's default does, or reason in another way.
const OTHERS: [&str; 9] = [
    "anthropic/claude-haiku-4-5",
    "anthropic/claude-opus-4-8",
    "openai/gpt-5.2",
    "google/gemini-flash-latest",
    "openrouter/google/gemini-4-hydrogen",
    "openrouter/openai/gpt-6.2-sol",
    "moonshot/kimi-k2.6",
    "zai/glm-4.7",
    "bedrock/global.openai.gpt-6.2-sol",
];

fn address(model: &FakeModel, provider: &str) -> Value {
    // An address that is not xAI's own would be taken for a proxy, which gets chat completions.
    let mut entry = json!({ "baseUrl": model.url_of(provider) });
    if provider == "xai" {
        entry["api"] = "openai-responses".into();
    }
    entry
}

fn agent_id(model: &str) -> String {
    model.to_lowercase().replace(['/', '.'], "-")
}

/// Every provider at once, and each one's default model and the others.
async fn with_all(agents: impl Fn(&[String]) -> Vec<Value>) -> (Stack, Vec<String>) {
    let (model, listing) =
        (FakeModel::start(), Stack::with(json!({})).offline().cli(&["models", "list", "--json"]).await.json());
    let default = |it: &Value| {
        it["default"].as_str().map_or_else(|| format!("{}/small", it["name"].as_str().unwrap()), str::to_owned)
    };
    let mut names: Vec<String> = listing["providers"].as_array().unwrap().iter().map(default).collect();
    assert_eq!(
        names.iter().map(|name| name.split('/').next().unwrap()).collect::<Vec<_>>(),
        PRESETS.map(|(name, _)| name)
    );
    names.extend(OTHERS.map(str::to_owned));
    let providers: serde_json::Map<_, _> =
        PRESETS.iter().map(|(name, _)| (name.to_string(), address(&model, name))).collect();
    let mut builder =
        Stack::with(json!({ "models": { "providers": providers }, "agents": { "list": agents(&names) } }));
    for (name, variable) in PRESETS {
        builder = builder.env(variable, &format!("key-of-{name}"));
    }
    builder.model = model;
    (builder.start().await, names)
}

fn first_step() -> Reply {
    // The note changes MEMORY.md, which is part of the system prompt.
    super::note("eggs are wanted").and_call("web_search", json!({ "query": "eggs" })).thinking("I should note it.")
}

fn second_step() -> Reply {
    Reply::call("read", json!({ "path": "MEMORY.md" })).saying("Let me check.").thinking("Now I read it back.")
}

/// Two tool steps and an answer, with reasoning in each, then a follow-up. Returns all that the provider was sent.
async fn two_steps(provider: &str, variable: &str, kills_runtime: bool) -> Vec<ModelRequest> {
    let model = FakeModel::start();
    let agent = json!({ "id": "ada", "tools": { "alsoAllow": ["web_search", "cron"] } });
    let mut builder = Stack::with(json!({
        "models": { "providers": { provider: address(&model, provider) } },
        "agents": { "defaults": { "model": null }, "list": [agent] },
        "tools": { "web": { "search": { "provider": "searxng", "baseUrl": model.origin() } } },
    }));
    builder.model = model;
    let builder = builder.env(variable, "a-key-or-a-model");
    let stack = if kills_runtime { builder.split() } else { builder }.start().await;

    let lost = kills_runtime.then(|| Reply::text("never sent").held(&Gate::new()));
    let rest = [second_step(), Reply::text("Two eggs.").thinking("That is all."), Reply::text("You are welcome.")];
    stack.model.script([first_step()].into_iter().chain(lost).chain(rest));
    let (answer, ()) = tokio::join!(stack.say("ada", "Note the eggs."), async {
        if kills_runtime {
            stack.model.wait_requests(2).await;
            stack.kill("runtime");
            stack.spawn("runtime").await;
        }
    });
    assert_eq!(answer.text, "Two eggs.", "{provider}: {:?}", stack.model.violations());
    assert_eq!(stack.say("ada", "Thanks.").await.text, "You are welcome.", "{provider}");

    let requests = stack.model.requests();
    assert!(
        requests.iter().all(|request| request.provider == provider && request.tools.contains(&"web_search".to_owned()))
    );
    if kills_runtime {
        assert_eq!(requests[2].body, requests[1].body, "{provider} was sent another request after the takeover");
        assert_eq!(stack.read("workspaces/ada/MEMORY.md").matches("eggs are wanted").count(), 1);
    }
    requests
}

#[tokio::test(flavor = "multi_thread")]
async fn with_only_a_key_each_provider_takes_a_turn_of_two_steps_whose_runtime_is_killed_between_them() {
    for some in PRESETS.chunks(4) {
        join_all(some.iter().map(|(provider, variable)| two_steps(provider, variable, true))).await;
    }
}

/// Each model at each effort. An empty reply makes code speak straight after a tool's result.
async fn every_effort() -> Vec<ModelRequest> {
    const EFFORTS: [&str; 4] = ["off", "minimal", "medium", "max"];
    let agent = |name: &String, effort| json!({ "id": format!("{effort}-{}", agent_id(name)), "model": name, "thinkingDefault": effort });
    let (stack, names) =
        with_all(|names| names.iter().flat_map(|name| EFFORTS.map(|effort| agent(name, effort))).collect()).await;
    for (name, effort) in names.iter().flat_map(|name| EFFORTS.map(|effort| (name, effort))) {
        let step = if effort == "off" { Reply::call("read", json!({ "path": "." })) } else { second_step() };
        stack.model.script([step, Reply::text(""), Reply::text("done")]);
        let answer = stack.say(&format!("{effort}-{}", agent_id(name)), "Look.").await;
        assert_eq!((answer.text.as_str(), stack.model.violations()), ("done", Vec::new()), "{name} at {effort}");
    }
    stack.model.requests()
}

#[tokio::test]
async fn each_model_is_given_an_effort_in_a_form_that_it_takes() {
    let requests = every_effort().await;
    let sent = |model: &str, pointer: &str| {
        let mut sent: Vec<String> = requests
            .iter()
            .filter(|it| it.model == model)
            .filter_map(|it| Some(it.body.pointer(pointer)?.to_string()))
            .collect();
        sent.dedup();
        sent.join(" ").replace('"', "")
    };
    assert_eq!(sent("claude-sonnet-5-5", "/output_config/effort"), "low medium max");
    assert_eq!(sent("claude-haiku-4-5", "/thinking/budget_tokens"), "2048 8192 16384");
    assert_eq!(sent("gpt-6.2-sol", "/reasoning/effort"), "low medium max low medium max");
    assert_eq!(sent("gemini-3.8-flash", "/generationConfig/thinkingConfig/thinkingLevel"), "LOW MEDIUM HIGH");
    assert_eq!(
        (sent("deepseek-flash", "/thinking/type"), sent("deepseek-flash", "/reasoning_effort")),
        ("disabled".into(), "low high max".into())
    );
}

/// Each model begins a turn, the next one takes a step of it, and the first ends it.
async fn every_fallback() -> Vec<ModelRequest> {
    let agent =
        |pair: &[String]| json!({ "id": agent_id(&pair[0]), "model": { "primary": pair[0], "fallbacks": [pair[1]] } });
    let (stack, names) = with_all(|names| names.windows(2).map(agent).collect()).await;
    for name in &names[..names.len() - 1] {
        let refusal = || Reply::error(400).saying("not this one");
        stack.model.script([
            second_step(),
            refusal(),
            second_step(),
            Reply::text("done").thinking("Both have read it."),
        ]);
        let answer = stack.say(&agent_id(name), "Look.").await;
        assert_eq!((answer.text.as_str(), stack.model.violations()), ("done", Vec::new()), "{name}");
    }
    stack.model.requests()
}

#[tokio::test]
async fn a_turn_passes_from_each_model_to_another_and_back() {
    let requests = every_fallback().await;
    assert!(requests.chunks(4).all(|turn| turn[2].tool_results().len() == 1 && turn[3].tool_results().len() == 2));
}

#[tokio::test]
async fn claudes_reasoning_stays_valid_when_old_results_are_shortened_in_mid_turn() {
    let model = FakeModel::start();
    let mut anthropic = address(&model, "anthropic");
    anthropic["models"] = json!([{ "id": "claude-sonnet-5-5", "contextWindow": 40_000 }]);
    let config =
        json!({ "models": { "providers": { "anthropic": anthropic } }, "agents": { "defaults": { "model": null } } });
    let mut builder = Stack::with(config).env("ANTHROPIC_API_KEY", "a-key");
    builder.model = model;
    let stack = builder.file("workspaces/ada/long.txt", "A line of the report.\n".repeat(400)).start().await;
    let step = |offset| Reply::call("read", json!({ "path": "long.txt", "offset": offset })).thinking("More.");
    stack.model.script((1..=20).map(step));
    assert_eq!(stack.say("ada", "Read it all.").await.text, "ok");

    let requests = stack.model.requests();
    let changes = requests.windows(2).filter(|pair| !pair[1].texts().starts_with(&pair[0].texts())).count();
    assert!((1..=4).contains(&changes) && requests.len() == 21, "{changes} changes in {} requests", requests.len());
    assert!(requests[20].contains("left out to make room") && requests[20].body.to_string().contains("signature"));
}

#[tokio::test]
async fn caching_is_asked_for_wherever_it_must_be() {
    let (stack, names) =
        with_all(|names| names.iter().map(|name| json!({ "id": agent_id(name), "model": name })).collect()).await;
    for (name, mark, count) in
        [(0, "cache_control", 2), (1, "prompt_cache_", 2), (3, "cache_control", 2), (15, "cache_control", 2)]
    {
        stack.model.script([Reply::text("hi").usage(1_000, 2).cached(900)]);
        stack.say(&agent_id(&names[name]), "hi").await;
        assert_eq!(stack.model.last_request().body.to_string().matches(mark).count(), count, "{}", names[name]);
    }
    assert_eq!(stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"]["cachedTokens"], 3_600);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the Python SDKs"]
async fn every_request_is_valid_for_its_providers_own_sdk() {
    let (mut requests, fallbacks) = tokio::join!(every_effort(), every_fallback());
    requests.extend(fallbacks);
    for some in PRESETS.chunks(4) {
        requests.extend(
            join_all(some.iter().map(|(provider, variable)| two_steps(provider, variable, false))).await.concat(),
        );
    }
    assert_valid_for_sdks(&requests).await;
}

#[tokio::test]
#[ignore = "needs the Python SDKs"]
async fn mcp_tools_past_a_providers_limits_are_still_offered_and_called() {
    let python = format!("{}/bin/python", std::env::var("GUILDHALL_TEST_VENV").unwrap());
    let server = json!({ "command": python, "args": [guildhall_tests::project("tests/scenarios/runtime/crowded_server.py")], "confine": false });
    let agent = |name: &String| json!({ "id": agent_id(name), "model": name, "tools": { "alsoAllow": ["1st__*"], "tiers": { "1st__*": "green" } } });
    let (stack, names) = with_all(|names| names[..4].iter().chain(&names[5..7]).map(agent).collect()).await;
    stack.cli(&["config", "patch", &json!({ "tools": { "mcp": { "1st": server } } }).to_string()]).await.ok();
    for name in names[..4].iter().chain(&names[5..7]) {
        let agent = agent_id(name);
        guildhall_tests::eventually("the tools", async || {
            stack.cli(&["tools", &agent]).await.stdout.contains("1st__tool_199")
        })
        .await;
        let (tool, arguments) = ("t_1st__tool_199", json!({ "page": "p1" }));
        stack.model.script([match name.starts_with("anthropic/") {
            true => Reply::call(tool, arguments),
            false => Reply::call("call_tool", json!({ "name": tool, "arguments": arguments })),
        }]);
        assert_eq!(stack.say(&agent, "Use the last tool.").await.text, "ok", "{name}");
        let request = stack.model.last_request();
        assert!(request.tool_results()[0].contains("tool_199 got p1"), "{name}: {:?}", request.tool_results());
    }
    assert_valid_for_sdks(&stack.model.requests()).await;
}
