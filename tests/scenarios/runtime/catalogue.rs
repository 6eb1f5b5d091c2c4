//! Unlisted models, `guildhall models`, and what `doctor` finds out about a model.

use guildhall_tests::{FakeModel, ModelRequest, Reply, Site, Stack, StackBuilder, Value, eventually, json};

/// An agent for each model, named `a0`, `a1` and so on, on the fakes of their providers.
fn team(models: &[&str]) -> StackBuilder {
    let model = FakeModel::start();
    let providers = ["anthropic", "openrouter", "deepseek"]
        .map(|name| (name.to_owned(), json!({ "baseUrl": model.url_of(name), "apiKey": "a-key" })));
    let mut providers = serde_json::Map::from_iter(providers);
    providers.insert("lab".to_owned(), json!({ "baseUrl": model.url() }));
    let agents: Vec<Value> = models
        .iter()
        .enumerate()
        .map(|(at, name)| json!({ "id": format!("a{at}"), "model": name, "default": at == 0 }))
        .collect();
    let mut builder = Stack::with(json!({ "models": { "providers": providers }, "agents": { "list": agents } }));
    builder.model = model;
    builder
}

/// The messages of `doctor`'s findings about models.
async fn model_findings(site: &Site) -> Vec<String> {
    let report = site.cli(&["doctor", "--json"]).await.json();
    let about_models =
        report["findings"].as_array().unwrap().iter().filter(|it| it["code"].as_str().unwrap().contains("model"));
    about_models
        .map(|finding| format!("{}; {}", finding["message"].as_str().unwrap(), finding["fix"].as_str().unwrap()))
        .collect()
}

/// A table in LiteLLM's form, with one model of DeepSeek's.
fn source(id: &str, ends_in_days: i64) -> String {
    let end = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * ends_in_days)).strftime("%F").to_string();
    let row = json!({
        "litellm_provider": "deepseek", "mode": "chat", "supports_function_calling": true, "deprecation_date": end,
        "max_input_tokens": 64_000, "max_output_tokens": 4_000, "input_cost_per_token": 1e-6, "output_cost_per_token": 3e-6,
    });
    json!({ format!("deepseek/{id}"): row }).to_string()
}

#[tokio::test]
async fn an_unlisted_model_answers_at_a_guess_at_its_reported_cost_or_for_free() {
    let stack = team(&["anthropic/claude-next", "openrouter/lab/writer-2", "lab/anything"]).start().await;
    let expected = [(0.0075, json!(0.0075)), (0.0042, Value::Null), (0.0, Value::Null)];
    for (at, (usd, guessed)) in expected.into_iter().enumerate() {
        let (agent, reply) = (format!("a{at}"), Reply::text("hello").usage(1_000, 100));
        stack.model.script([if at == 1 { reply.costing(0.0042) } else { reply }]);
        assert_eq!(stack.say(&agent, "hi").await.text, "hello");
        let usage = &stack.cli(&["sessions", "usage", "--agent", &agent, "--json"]).await.json()["total"]["usage"];
        assert_eq!((&usage["usd"], &usage["guessedUsd"]), (&json!(usd), &guessed), "{agent}");
    }
    assert!(stack.cli(&["sessions", "usage"]).await.stdout.contains("$0.0075 (a guess)"));
}

#[tokio::test]
async fn an_update_reaches_the_running_team_and_doctor_warns_of_a_near_end() {
    let stack = team(&["deepseek/deepseek-next"]).start().await;
    assert!(model_findings(&stack).await[0].contains("has no known price"));
    let update = async |table: &str| {
        stack.cli(&["models", "update", "--from", stack.write("table.json", table).to_str().unwrap()]).await
    };
    assert!(update(&source("deepseek-next", 40)).await.ok().stdout.contains("1 are new"));
    assert_eq!(model_findings(&stack).await, [""; 0]);
    eventually("the listed limit", async || {
        stack.say("a0", "hi").await;
        stack.model.last_request().max_tokens == Some(4_000)
    })
    .await;

    let refused = update("<html>Not found</html>").await;
    assert!(refused.code == 1 && refused.stderr.contains("the catalogue is as it was"), "{refused:?}");
    assert!(stack.cli(&["models", "list", "deepseek"]).await.ok().stdout.contains("deepseek/deepseek-next"));
    update(&source("deepseek-next", 29)).await.ok();
    let findings = model_findings(&stack).await;
    assert!(
        matches!(&findings[..], [it] if it.contains("deepseek-next ends on") && it.contains("such as deepseek/")),
        "{findings:?}"
    );
}

#[tokio::test]
async fn doctor_asks_each_provider_whether_it_serves_the_model_whether_or_not_the_team_runs() {
    let models = [
        "anthropic/claude-sonnet-5-5",
        "anthropic/claude-opus-5-5",
        "deepseek/deepseek-flash",
        "deepseek/deepseek-v4-pro",
    ];
    let (stopped, running) = (team(&models), team(&models).start().await);
    for (site, model) in [(&stopped.site, &stopped.model), (&*running, &running.model)] {
        model.serve_only(&["claude-sonnet-5-5", "deepseek-flash"]);
        let findings = model_findings(site).await;
        assert_eq!(findings.len(), 2, "{findings:?}");
        assert!(
            findings
                .iter()
                .zip([models[1], models[3]])
                .all(|(it, name)| it.contains(&format!("{name}: its provider does not serve it")))
        );
        assert!(model.requests().is_empty());
    }
}

#[tokio::test]
async fn a_test_has_the_model_use_a_tool_and_says_what_that_cost() {
    let able = |request: &ModelRequest| match request.tool_results().first() {
        None => Reply::call(&request.tools[0], json!({})).thinking("I must call it.").usage(1_000, 100),
        Some(word) => Reply::text(format!("It is {word}.")).usage(1_000, 100),
    };
    let (stopped, running) =
        (team(&["anthropic/claude-sonnet-5-5"]), team(&["anthropic/claude-sonnet-5-5"]).start().await);
    for (site, model) in [(&stopped.site, &stopped.model), (&*running, &running.model)] {
        model.respond(able);
        let passed = site.cli(&["models", "test"]).await.ok().stdout;
        assert!(passed.starts_with("ok: anthropic/claude-sonnet-5-5") && passed.contains("$0.0060"), "{passed}");
        model.script([Reply::text("I have no tools."), Reply::error(402).saying("Insufficient Balance")]);
        for reason in ["did not call the tool", "Insufficient Balance"] {
            let failed = site.cli(&["models", "test", "deepseek"]).await;
            assert!(failed.code == 1 && failed.stdout.contains(reason), "{failed:?}");
        }
        assert_eq!(model.violations(), [""; 0]);
    }
    assert_eq!(running.cli(&["sessions", "usage", "--json"]).await.json()["total"]["calls"], 3);
}
