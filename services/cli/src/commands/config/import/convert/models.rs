//! Providers, and the names of models.

use std::collections::{HashMap, HashSet};

use guildhall_config::{Api, Document, catalogue};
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

/// A model that its provider has retired would refuse every message, so its successor takes its place.
pub(super) fn replace_ended(written: &mut Value, draft: &Document, notes: &Notes) {
    let (config, today) = (&draft.config, catalogue::today());
    let (mut told, mut places) = (HashSet::new(), vec![(written, false)]);
    while let Some((value, is_model)) = places.pop() {
        match value {
            Value::Array(items) => places.extend(items.iter_mut().map(|item| (item, is_model))),
            Value::Object(members) => places.extend(
                members.iter_mut().map(|(key, member)| (member, is_model || key == "model" || key == "imageModel")),
            ),
            Value::String(name) if is_model => {
                let Ok(model) = config.model(name, draft.env()) else { continue };
                // A proxy may serve a retired name with another model.
                let is_proxied = config.models.providers.get(&model.provider).is_some_and(|it| it.base_url.is_some());
                let end =
                    model.listing.as_ref().and_then(|listing| listing.ends).filter(|&end| end <= today && !is_proxied);
                let Some((end, successor)) = end.zip(config.successor(&model, today)) else { continue };
                if told.insert(name.clone()) {
                    notes.change(name.clone(), format!("it ended on {end}, so {successor} takes its place"));
                }
                *name = successor;
            }
            _ => {}
        }
    }
}
