//! The second step: a provider and its key, tested by a real call before either is stored.

use std::time::Duration;

use guildhall_config::catalogue::{self, Dialect, PRESETS, Preset};
use guildhall_config::{Agent, Config, Env, Provider};
use guildhall_proto::runtime::TestModelRequest;
use guildhall_text::{Language, say};
use serde_json::{Value, json};
use tonic::{Request, Status};

use crate::patches::{at, merged};
use crate::{Gap, Serving, Setup, gaps, sole_variable, variable_for};

/// Stands for any other server that speaks OpenAI's chat completions.
pub const CUSTOM_PROVIDER: &str = "custom";
/// Time for a local server to load its model.
const LONGEST_TEST: Duration = Duration::from_mins(10);

/// A person's answers. What they left out is empty.
#[derive(Debug, Clone, Default)]
pub struct NewModel {
    pub provider: String,
    pub key: String,
    pub model: String,
    pub base_url: String,
}

/// A provider that can be chosen, and what has to be asked about it.
#[derive(Debug, Clone)]
pub struct ProviderChoice {
    pub name: String,
    /// Where its key is kept.
    pub key_variable: String,
    pub needs_key: bool,
    pub needs_address: bool,
    /// Set for a server of the user's own, which may be elsewhere.
    pub usual_address: Option<&'static str>,
    /// The `provider/model` that is used unless the person names another.
    pub model: Option<String>,
}

/// The built-in providers, those that the config declares, and one for any other server.
pub fn providers(config: &Config) -> Vec<ProviderChoice> {
    let declared = config.models.providers.keys().map(String::as_str);
    let others = declared.filter(|name| catalogue::preset(name).is_none() && *name != CUSTOM_PROVIDER);
    let names = PRESETS.iter().map(|preset| preset.name).chain(others).chain([CUSTOM_PROVIDER]);
    names.map(|name| ProviderChoice::of(name, config)).collect()
}

impl ProviderChoice {
    pub fn of(name: &str, config: &Config) -> Self {
        let (preset, declared) = (catalogue::preset(name), catalogue::by_provider(&config.models.providers, name));
        let name = preset.map_or(name, |preset| preset.name);
        let own_variable = declared.and_then(|declared| sole_variable(declared.api_key.as_ref()?));
        let usual_variable = || preset.map_or_else(|| variable_for(name, "API_KEY"), |it| it.key_variable.to_owned());
        let has_address = declared.is_some_and(|declared| declared.base_url.is_some());
        let listed = declared.and_then(|declared| declared.models.first()).map(|it| format!("{name}/{}", it.id));
        Self {
            name: name.to_owned(),
            key_variable: own_variable.unwrap_or_else(usual_variable),
            needs_key: preset.is_some_and(|preset| !preset.is_self_hosted()),
            needs_address: !has_address && preset.is_none_or(|preset| preset.base_url.is_empty()),
            usual_address: preset.filter(|it| it.is_self_hosted() && !has_address).map(|preset| preset.base_url),
            model: model_in_use(name, config).or_else(|| config.default_model(preset?, catalogue::today())).or(listed),
        }
    }
}

/// The first model of this provider that an agent names, with first choices before fallbacks.
fn model_in_use(provider: &str, config: &Config) -> Option<String> {
    let named = config.agents.list.iter().flat_map(|agent| config.model_chain(agent).into_iter().enumerate());
    named.filter(|(_, model)| is_of(provider, model)).min_by_key(|(rank, _)| *rank).map(|(_, model)| model.to_owned())
}

/// Whether a person wrote `provider/model`, and not an id that begins with its provider's name, as `openrouter/auto` does.
fn is_whole(provider: &str, written: &str, config: &Config) -> bool {
    let has_makers = catalogue::preset(provider).is_some_and(|preset| preset.ranked.iter().any(|id| id.contains('/')));
    let is_listed = config.model(written, &Env::default()).is_ok_and(|model| model.listing.is_some());
    is_of(provider, written) && (!has_makers || is_listed || written.matches('/').count() > 1)
}

fn is_of(provider: &str, model: &str) -> bool {
    let own_name = |name| catalogue::preset(name).map_or(name, |preset| preset.name);
    model.split_once('/').is_some_and(|(written, _)| own_name(written) == provider)
}

/// What is to be tested, and then stored.
#[derive(Debug, PartialEq)]
struct Plan {
    model: String,
    keys: Vec<(String, String)>,
    /// The provider's entry in the config, as it will be. It is null if that does not change.
    provider: Value,
    patch: Value,
}

impl Setup {
    /// Returns the model that has answered, and now serves.
    pub async fn set_model(&self, answers: &NewModel) -> Result<String, Status> {
        let serving = self.serving().await?;
        let Plan { model, keys, provider, patch } =
            plan(&serving, answers, self.language).map_err(Status::invalid_argument)?;
        let agent = serving.config.default_agent().or(serving.config.agents.list.first());
        let mut request = Request::new(TestModelRequest {
            agent_id: agent.map(|agent| agent.id.clone()).unwrap_or_default(),
            model: model.clone(),
            keys: keys.iter().cloned().collect(),
            provider_json: if provider.is_null() { String::new() } else { provider.to_string() },
        });
        request.set_timeout(LONGEST_TEST);
        let mut problem = self.clients.runtime().test_model(request).await?.into_inner().problem;
        if !problem.is_empty() {
            // Some providers quote the key that they refuse.
            if let key @ [_, _, _, _, _, _, ..] = answers.key.trim().as_bytes() {
                problem = problem.replace(&*String::from_utf8_lossy(key), guildhall_config::MASK);
            }
            let problem = problem.trim_end_matches('.');
            return Err(Status::failed_precondition(say!(
                self.language,
                "model-failed",
                model = model,
                problem = problem
            )));
        }
        self.change(&patch, keys).await?;
        Ok(model)
    }

    /// Gives a model that has passed its test to the agents that can't answer with their own.
    pub async fn give_to_stranded(&self, model: &str) -> Result<(), Status> {
        let serving = self.serving().await?;
        let agent_of = |gap: Gap| match gap {
            Gap::UnusableModel { agent, .. } => serving.config.agent(&agent),
            Gap::NoModel | Gap::DemoModel | Gap::NoOwner => None,
        };
        let stranded: Vec<_> = gaps(&self.clients, &serving.config).await?.into_iter().filter_map(agent_of).collect();
        self.change(&stranded_patch(&serving, &stranded, model), Vec::new()).await.map(drop)
    }
}

fn plan(Serving { config, written, .. }: &Serving, answers: &NewModel, language: Language) -> Result<Plan, String> {
    let [name, key, id, address] =
        [&answers.provider, &answers.key, &answers.model, &answers.base_url].map(|it| it.trim());
    let known = providers(config);
    let spelt = known.iter().find(|provider| provider.name.eq_ignore_ascii_case(name));
    let choice = spelt.cloned().unwrap_or_else(|| ProviderChoice::of(&name.to_lowercase(), config));
    if !known.iter().any(|provider| provider.name == choice.name) {
        let names: Vec<_> = known.iter().map(|provider| provider.name.as_str()).collect();
        return Err(say!(language, "provider-unknown", names = names.join(", ")));
    }
    if !key.chars().all(|letter| letter.is_ascii_graphic()) {
        return Err(say!(language, "key-garbled"));
    }
    if choice.needs_address && address.is_empty() {
        return Err(say!(language, "address-needed", provider = choice.name));
    }
    let model = match id {
        "" => choice.model.clone().ok_or_else(|| say!(language, "model-needed", provider = choice.name))?,
        whole if is_whole(&choice.name, whole, config) => whole.to_owned(),
        id => format!("{}/{id}", choice.name),
    };

    let (preset, declared) =
        (catalogue::preset(&choice.name), catalogue::by_provider(&config.models.providers, &choice.name));
    let (mut keys, mut changes) = (Vec::new(), serde_json::Map::new());
    if !key.is_empty() {
        keys.push((choice.key_variable.clone(), key.to_owned()));
        if preset.is_none() || declared.is_some_and(|declared| declared.keys().next().is_some()) {
            changes.insert("apiKey".to_owned(), format!("${{{}}}", choice.key_variable).into());
        }
    }
    // One server's key is not sent to another.
    let is_moved =
        !address.is_empty() && declared.is_some_and(|declared| declared.base_url.as_deref() != Some(address));
    if is_moved && key.is_empty() && preset.is_none() {
        changes.insert("apiKey".to_owned(), Value::Null);
    }
    match address_variable(preset, declared) {
        _ if address.is_empty() => {}
        Some(variable) => keys.push((variable.to_owned(), address.to_owned())),
        None if address.starts_with("http://") || address.starts_with("https://") => {
            changes.insert("baseUrl".to_owned(), address.into());
        }
        None => return Err(say!(language, "address-needed", provider = choice.name)),
    }

    let (mut patch, mut provider) = (json!({}), Value::Null);
    if !changes.is_empty() {
        let mut entries = config.models.providers.iter();
        let entry = entries.find(|(_, it)| declared.is_some_and(|own| std::ptr::eq(*it, own)));
        let entry = entry.map_or(&choice.name, |(name, _)| name);
        provider = written["models"]["providers"][entry].clone();
        // Its address may hold a variable, which the runtime would not fill in here.
        if let Some(url) = declared.and_then(|declared| declared.base_url.clone()) {
            provider["baseUrl"] = url.into();
        }
        changes.iter().for_each(|(name, value)| provider[name] = value.clone());
        // A spare key would pass the test in place of a bad one.
        provider["apiKeys"] = json!([]);
        patch["models"] = json!({ "providers": { entry: changes } });
    }
    // A key for a model that an agent names already changes nobody's model.
    let is_named = config.agents.list.iter().any(|agent| config.model_chain(agent).contains(&model.as_str()));
    if !is_named || (key.is_empty() && !id.is_empty()) {
        patch["agents"] = json!({ "defaults": { "model": as_first_choice(&written["agents"]["defaults"], &model) } });
    }
    Ok(Plan { model, keys, provider, patch })
}

/// The patch for the `model` of an agent or of the defaults. Its fallbacks stay.
fn as_first_choice(holder: &Value, model: &str) -> Value {
    if holder["model"].is_object() { json!({ "primary": model }) } else { json!(model) }
}

/// Gives a model to each agent that has the same models as one of `stranded`.
fn stranded_patch(Serving { config, written, .. }: &Serving, stranded: &[&Agent], model: &str) -> Value {
    let mut patches = Vec::new();
    for (position, agent) in config.agents.list.iter().enumerate() {
        let is_like = |other: &&Agent| {
            other.id == agent.id
                || (other.provider_keys.is_empty() && config.model_chain(other) == config.model_chain(agent))
        };
        if !stranded.iter().any(is_like) {
            continue;
        }
        let own = format!("agents.list.{position}");
        patches.push(match agent.model.is_none() && agent.provider_keys.is_empty() {
            true => at("agents.defaults.model", as_first_choice(&written["agents"]["defaults"], model)),
            false => at(&format!("{own}.model"), as_first_choice(&written["agents"]["list"][position], model)),
        });
        // Its own key for that provider would be used in place of the one that was tested.
        let own_keys = agent.provider_keys.keys().filter(|name| is_of(&ProviderChoice::of(name, config).name, model));
        patches.extend(own_keys.map(|name| at(&own, json!({ "providerKeys": { name: null } }))));
    }
    merged(patches)
}

/// The variable in which a built-in provider takes its address, unless the config's own address would win.
fn address_variable(preset: Option<&Preset>, declared: Option<&Provider>) -> Option<&'static str> {
    let preset = preset.filter(|preset| preset.dialect != Dialect::Bedrock)?;
    preset.address_variable.filter(|_| declared.is_none_or(|declared| declared.base_url.is_none()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(config: &str, [provider, key, model, base_url]: [&str; 4]) -> Result<Plan, String> {
        let [provider, key, model, base_url] = [provider, key, model, base_url].map(str::to_owned);
        plan(&Serving::of(config), &NewModel { provider, key, model, base_url }, Language::En)
    }

    #[test]
    fn a_key_for_a_model_in_use_goes_where_the_config_looks_and_changes_no_model() {
        let config =
            "{agents: {list: [{id: 'a', model: 'kimi/k1'}]}, models: {providers: {kimi: {apiKey: '${MINE}'}}}}";
        let plan = planned(config, ["Moonshot", " sk-1\n", "", ""]).unwrap();
        assert_eq!((plan.model.as_str(), plan.keys), ("kimi/k1", vec![("MINE".to_owned(), "sk-1".to_owned())]));
        assert_eq!(plan.patch, json!({ "models": { "providers": { "kimi": { "apiKey": "${MINE}" } } } }));
    }

    #[test]
    fn a_new_model_keeps_the_fallbacks_and_a_local_server_keeps_its_address_in_its_variable() {
        let config = "{agents: {defaults: {model: {primary: 'openai/a', fallbacks: ['openai/b']}}, list: [{id: 'a'}]}}";
        let plan = planned(config, ["ollama", "", "hf.co/x/y:4b", "box:11434"]).unwrap();
        assert_eq!(plan.keys, [("OLLAMA_HOST".to_owned(), "box:11434".to_owned())]);
        assert_eq!(plan.patch, json!({ "agents": { "defaults": { "model": { "primary": "ollama/hf.co/x/y:4b" } } } }));
    }

    #[test]
    fn a_fallbacks_key_changes_no_model_and_a_named_model_does() {
        let config = "{agents: {defaults: {model: {primary: 'openai/a', fallbacks: ['groq/l']}}, list: [{id: 'a'}]}}";
        assert_eq!(planned(config, ["groq", "k", "", ""]).unwrap().patch, json!({}));
        assert_eq!(
            planned(config, ["groq", "", "l", ""]).unwrap().patch["agents"]["defaults"]["model"]["primary"],
            "groq/l"
        );
        for (typed, model) in [("openrouter/auto", "openrouter/openrouter/auto"), ("openrouter/a/b", "openrouter/a/b")]
        {
            assert_eq!(planned(config, ["openrouter", "k", typed, ""]).unwrap().model, model);
        }
    }

    #[test]
    fn one_servers_key_is_not_sent_to_another() {
        let config =
            "{agents: {list: [{id: 'a'}]}, models: {providers: {MyBox: {baseUrl: 'http://a', apiKey: '${K}'}}}}";
        let provider = planned(config, ["mybox", "", "m", "http://b"]).unwrap().provider;
        assert_eq!(provider, json!({ "baseUrl": "http://b", "apiKey": null, "apiKeys": [] }));
    }

    #[test]
    fn what_is_missing_or_garbled_is_named() {
        for (answers, words) in [
            (["sk-pasted-here", "", "", ""], "anthropic, openai"),
            (["openai", "sk-ㅁ1", "", ""], "copy it again"),
            (["custom", "", "m", ""], "address"),
            (["custom", "", "m", "localhost:8080"], "address"),
            (["ollama", "", "", ""], "model"),
        ] {
            let refusal = planned("{agents: {list: [{id: 'a'}]}}", answers).unwrap_err();
            assert!(refusal.contains(words) && !refusal.contains("sk-"), "{refusal}");
        }
    }
}
