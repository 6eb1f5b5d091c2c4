use jiff::civil::date;
use serde_json::{Value, json};

use super::*;
use crate::{Agent, Api, Config, Document, Env};

fn config(providers: Value) -> Config {
    let text = json!({ "agents": { "list": [{ "id": "a" }] }, "models": { "providers": providers } }).to_string();
    Document::parse(&text, &Env::default()).unwrap().config
}

fn model(providers: Value, name: &str) -> ResolvedModel {
    config(providers).model(name, &Env::default()).unwrap()
}

#[test]
fn each_providers_ranked_models_are_listed_and_serve_on_the_catalogues_day() {
    let env = Env::from_pairs([("AZURE_OPENAI_ENDPOINT", "https://team.openai.azure.com/")]);
    for preset in PRESETS {
        for id in preset.ranked {
            let model = Config::default().model(&format!("{}/{id}", preset.name), &env).unwrap();
            assert!(model.listing.is_some_and(|listing| !listing.has_ended(BUILT_IN.date)), "{}/{id}", preset.name);
        }
    }
}

#[test]
fn a_default_moves_down_its_ranking_as_models_end_and_then_to_the_nearest_in_price() {
    let folder = tempfile::tempdir().unwrap();
    let (home, mut table) = (Home::new(folder.path()), BUILT_IN.clone());
    let deepseek = preset("deepseek").unwrap();
    let successor = table.models["deepseek/deepseek-flash"].clone();
    for (name, listing) in table.models.iter_mut().filter(|(name, _)| name.starts_with("deepseek/")) {
        listing.ends = Some(if name.ends_with("pro") { date(2031, 1, 1) } else { date(2030, 1, 1) });
    }
    table.models.insert("deepseek/deepseek-next".to_owned(), successor);
    std::fs::create_dir(home.data()).unwrap();
    std::fs::write(home.catalogue_file(), table.to_json().unwrap()).unwrap();

    let mut config = Config::default();
    config.models.catalogue = Catalogue::of(Some(&home));
    let defaults = [date(2029, 12, 31), date(2030, 1, 1), date(2031, 1, 1)]
        .map(|day| config.default_model(deepseek, day).unwrap());
    assert_eq!(defaults, ["deepseek/deepseek-flash", "deepseek/deepseek-v4-pro", "deepseek/deepseek-next"]);
}

#[test]
fn the_public_tables_prices_tiers_and_dates_are_read() {
    let row = json!({
        "litellm_provider": "gemini", "mode": "chat", "supports_function_calling": true, "supports_reasoning": true,
        "supports_xhigh_reasoning_effort": true, "max_input_tokens": 900, "max_output_tokens": 90,
        "input_cost_per_token": 3e-7, "output_cost_per_token": 2.5e-6, "cache_read_input_token_cost": 3e-8,
        "input_cost_per_token_above_200k_tokens": 6e-7, "output_cost_per_token_above_200k_tokens": 5e-6,
        "input_cost_per_token_above_200k_tokens_batches": 1e-9, "deprecation_date": "2030-05-06",
    });
    let source = json!({ "gemini/new": row, "sample_spec": { "max_input_tokens": "a number" } }).to_string();
    let table = Table::default().updated(source.as_bytes(), date(2030, 1, 1)).unwrap();
    let dear = Cost { input: 0.6, output: 5.0, ..Cost::default() };
    let expected = Listing {
        context_window: 900,
        max_tokens: 90,
        cost: Cost { input: 0.3, output: 2.5, cache_read: Some(0.03), cache_write: None },
        tiers: vec![PriceTier { above: 200_000, cost: dear }],
        efforts: vec![Effort::Low, Effort::Medium, Effort::High, Effort::Xhigh],
        ends: Some(date(2030, 5, 6)),
        ..Listing::default()
    };
    assert_eq!(table.models, [("google/new".to_owned(), expected)].into());
    assert!(table.updated(b"{}", table.date).is_err() && table.updated(b"<html>", table.date).is_err());
}

#[test]
fn a_price_is_declared_listed_free_on_this_machine_or_else_guessed() {
    let providers = json!({
        "near": { "baseUrl": "http://localhost:9/v1", "models": [{ "id": "priced", "cost": { "input": 1, "output": 1 } }] },
        "far": { "baseUrl": "https://llm.example/v1" },
        "mine": { "baseUrl": "https://api.deepseek.com" },
        "openai": { "baseUrl": "http://127.0.0.1:9/v1" },
    });
    let cases = [
        ("near/priced", PriceSource::Declared),
        ("near/any", PriceSource::Free),
        ("vllm/any", PriceSource::Free),
        ("far/any", PriceSource::Guessed),
        ("openai/next", PriceSource::Guessed),
        ("mine/deepseek-flash", PriceSource::Listed),
        ("anthropic/claude-sonnet-5-5-20260101", PriceSource::Listed),
        ("openrouter/anthropic/claude-haiku-4.5", PriceSource::Listed),
    ];
    for (name, source) in cases {
        assert_eq!(model(providers.clone(), name).price_source, source, "{name}");
    }
}

#[test]
fn the_guessed_price_is_above_that_of_most_listed_models() {
    let guess = model(json!({}), "openai/next").cost.output;
    let cheaper = BUILT_IN.models.values().filter(|listing| listing.cost.output <= guess).count();
    assert!(cheaper * 4 > BUILT_IN.models.len() * 3, "{cheaper} of {}", BUILT_IN.models.len());
}

#[test]
fn a_proxy_gets_chat_completions_unless_the_model_needs_responses() {
    let proxy = json!({ "openai": { "baseUrl": "https://proxy.example/v1" } });
    let old_habit = json!({ "gpt": { "api": "openai-completions", "baseUrl": "https://api.openai.com/v1" } });
    assert_eq!(model(json!({}), "openai/next").api, Api::OpenaiResponses);
    assert_eq!(model(proxy.clone(), "openai/gpt-5.2").api, Api::OpenaiCompletions);
    assert_eq!(model(proxy, "openai/gpt-6.2-sol").api, Api::OpenaiResponses);
    let compatible = json!({ "g": { "baseUrl": "https://generativelanguage.googleapis.com/v1beta/openai" } });
    assert_eq!(model(compatible, "g/gemini-3.8-flash").api, Api::OpenaiCompletions);
    assert_eq!(
        model(json!({ "kimi": { "baseUrl": "https://k.example" } }), "moonshot/k").base_url,
        "https://k.example"
    );
    assert_eq!(model(old_habit, "gpt/gpt-6.2-sol").api, Api::OpenaiResponses);
}

#[test]
fn azure_and_bedrock_take_their_addresses_from_the_environment() {
    let env = Env::from_pairs([
        ("AZURE_OPENAI_ENDPOINT", "https://t.openai.azure.com/openai/v1/"),
        ("AWS_REGION", "ap-northeast-2"),
    ]);
    let address = |name| Config::default().model(name, &env).unwrap().base_url;
    assert_eq!(address("azure/mine"), "https://t.openai.azure.com/openai/v1");
    assert_eq!(
        address("bedrock/global.anthropic.claude-x"),
        "https://bedrock-runtime.ap-northeast-2.amazonaws.com/anthropic/v1"
    );
    assert!(
        Config::default().model("azure/mine", &Env::default()).unwrap_err().fix().contains("AZURE_OPENAI_ENDPOINT")
    );
}

#[test]
fn a_slip_is_told_from_a_newer_model() {
    let meant = |name| Config::default().likely_meant(&model(json!({}), name));
    assert_eq!(meant("anthropic/claude-sonet-5-5").unwrap(), "anthropic/claude-sonnet-5-5");
    assert_eq!(meant("anthropic/claude-sonnet-5.5").unwrap(), "anthropic/claude-sonnet-5-5");
    assert_eq!(meant("anthropic/claude-sonnet-9-5"), None);
    let unknown = |name| Config::default().model(name, &Env::default()).unwrap_err().nearest.unwrap();
    assert_eq!([unknown("antropic/x"), unknown("gpt-6.2-sol")], ["anthropic/x", "openai/gpt-6.2-sol"]);
}

#[test]
fn numbered_keys_choose_a_provider_and_are_all_used() {
    let env = Env::from_pairs([("GROQ_API_KEY_1", "a"), ("GROQ_API_KEY_2", "b")]);
    let names = Config::default().models_in(&Agent::default(), &env, BUILT_IN.date);
    assert_eq!(names, ["groq/openai/gpt-oss-120b"]);
    assert_eq!(Config::default().model(&names[0], &env).unwrap().api_keys.len(), 2);
}

#[test]
fn an_ended_model_is_succeeded_by_the_default_or_by_one_as_cheap_as_itself() {
    let successor = |name| Config::default().successor(&model(json!({}), name), date(2027, 1, 1)).unwrap();
    assert_eq!(
        successor("anthropic/claude-sonnet-4-5"),
        Config::default().default_model(&PRESETS[0], date(2027, 1, 1)).unwrap()
    );
    assert!(model(json!({}), &successor("openai/gpt-5-nano")).cost.output < 1.0);
}
