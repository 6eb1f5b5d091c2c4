//! Providers, and the names of models.

use std::collections::HashMap;

use guildhall_config::{Api, catalogue};
use serde_json::{Value, json};

use super::Conversion;
use super::section::{Section, put};
use super::successors::in_place_of_sign_in;

pub(super) fn providers(it: &mut Conversion, root: &mut Section) -> Value {
    let mut models = root.section("models");
    models.take_if("mode", "merge");
    let mut providers = json!({});
    for (name, mut written) in models.entries("providers") {
        if let Some(maker) = in_place_of_sign_in(&name).filter(|_| !is_proxy(&written)) {
            written.skip(format!("it takes a sign-in, so {} serves its models", maker.name));
            continue;
        }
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

/// Whether a provider that usually takes a sign-in is reached through a server that signs in by itself.
fn is_proxy(written: &Section) -> bool {
    let Some(address) = written.peek("baseUrl").as_str().and_then(|url| url::Url::parse(url).ok()) else {
        return false;
    };
    let key = written.peek("apiKey");
    catalogue::is_loopback(&address) || !(key.is_null() || key.as_str().is_some_and(|key| key.ends_with("-oauth")))
}

fn model(mut written: Section) -> Value {
    let mut model = written.carry(&["id", "contextWindow", "maxTokens"]);
    put(&mut model, "contextWindow", written.take("contextTokens"));
    put(&mut model, "cost", written.section("cost").carry(&["input", "output", "cacheRead", "cacheWrite"]));
    model
}

/// Short names for models, from `agents.defaults.models`.
#[derive(Default)]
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
            None if ["opus", "sonnet", "haiku"].contains(&written.as_str()) => format!("anthropic/claude-{written}"),
            // OpenClaw takes a model with no provider.
            None => catalogue::Catalogue::default().table().whole_name(&written).unwrap_or(written),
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
