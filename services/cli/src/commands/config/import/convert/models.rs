//! Providers, and the names of models.

use std::collections::{BTreeSet, HashMap};

use guildhall_config::{Api, Config, catalogue};
use serde_json::{Value, json};

use super::Conversion;
use super::section::{Notes, Section, put};

pub(super) fn providers(it: &mut Conversion, root: &mut Section) -> Value {
    let mut models = root.section("models");
    models.take_if("mode", "merge");
    let mut providers = json!({});
    for (name, mut written) in models.entries("providers") {
        let api = written.peek("api").clone();
        if !api.is_null() && serde_json::from_value::<Api>(api.clone()).is_err() {
            written.skip(format!("the API {api} is not supported; reach the provider through a compatible gateway"));
            continue;
        }
        let mut provider = written.carry(&["api", "baseUrl", "timeoutSeconds"]);
        put(&mut provider, "apiKey", it.secrets.take(&mut written, "apiKey", &[&name, "api_key"]));
        put(&mut provider, "headers", it.secrets.take_all(&mut written, "headers", &name));
        let models: Vec<Value> = written.list("models").into_iter().map(model).collect();
        put(&mut provider, "models", (!models.is_empty()).then_some(models));
        put(&mut providers, &name, provider);
    }
    let mut config = json!({});
    put(&mut config, "providers", providers);
    config
}

fn model(mut written: Section) -> Value {
    let mut model = written.carry(&["id", "contextWindow", "maxTokens"]);
    put(&mut model, "contextWindow", written.take("contextTokens"));
    put(&mut model, "cost", written.section("cost").carry(&["input", "output", "cacheRead", "cacheWrite"]));
    model
}

/// Short names for models, from `agents.defaults.models`.
pub(super) struct Aliases(HashMap<String, String>);

impl Aliases {
    pub fn take(defaults: &mut Section) -> Self {
        let entries = defaults.entries("models").into_iter();
        Self(entries.filter_map(|(model, mut entry)| Some((entry.text("alias")?.to_lowercase(), model))).collect())
    }

    pub fn name(&self, written: String) -> String {
        match self.0.get(&written.to_lowercase()) {
            Some(model) => model.clone(),
            None if written.starts_with("claude-") => format!("anthropic/{written}"),
            None => written,
        }
    }

    /// Takes a model, alone or with fallbacks.
    pub fn choice(&self, section: &mut Section, key: &str) -> Option<Value> {
        if let Some(one) = section.text(key) {
            return Some(self.name(one).into());
        }
        let mut chain = section.section(key);
        let primary = self.name(chain.text("primary")?);
        let fallbacks: Vec<_> = chain.texts("fallbacks").into_iter().flatten().map(|name| self.name(name)).collect();
        Some(if fallbacks.is_empty() { primary.into() } else { json!({ "primary": primary, "fallbacks": fallbacks }) })
    }
}

/// A model pinned to a date, such as `claude-sonnet-4-5-20250929`, is declared with its undated twin's limits and prices.
pub(super) fn declare_dated(config: &mut Value, draft: &Config, notes: &Notes) {
    let used: BTreeSet<&str> = draft.agents.list.iter().flat_map(|agent| draft.model_chain(agent)).collect();
    for name in used.into_iter().filter(|name| draft.model(name).is_err()) {
        let dated = name.rsplit_once('-').filter(|(_, date)| date.len() == 8 && date.parse::<u32>().is_ok());
        let twin = dated.and_then(|(undated, _)| catalogue::MODELS.iter().find(|known| known.name == undated));
        let (Some(twin), Some((provider, id))) = (twin, name.split_once('/')) else { continue };
        let mut cost = json!({ "input": twin.cost.input, "output": twin.cost.output });
        put(&mut cost, "cacheRead", twin.cost.cache_read);
        put(&mut cost, "cacheWrite", twin.cost.cache_write);
        let entry =
            json!({ "id": id, "contextWindow": twin.context_window, "maxTokens": twin.max_tokens, "cost": cost });
        match &mut config["models"]["providers"][provider]["models"] {
            Value::Array(models) => models.push(entry),
            unset => *unset = json!([entry]),
        }
        notes.change(
            format!("models.providers.{provider}"),
            format!("{name} is declared with the prices of {}", twin.name),
        );
    }
}
