//! From a model's name to all that a call to it needs.

use std::cmp::Reverse;

use indexmap::IndexMap;
use jiff::civil::Date;
use url::{Host, Url};

use super::{Dialect, Listing, PRESETS, Preset, PriceTier, Table, by_provider, preset};
use crate::{Agent, Api, Config, Cost, Env, Provider, Secret, nearest};

/// The small model that answers when no other is set up.
pub const DEMO_MODEL: &str = "demo/granite-4.0-350m";
const DEMO_URL: &str = "GUILDHALL_DEMO_MODEL_URL";

/// Assumed for an unlisted model of a built-in hosted provider, and for any other that states none.
const HOSTED_CONTEXT_WINDOW: u32 = 128_000;
const DEFAULT_CONTEXT_WINDOW: u32 = 32_768;
/// More than most listed models cost, so that a budget errs on the safe side.
const GUESSED_COST: Cost = Cost { input: 5.0, output: 25.0, cache_read: Some(1.25), cache_write: Some(6.25) };
/// From this version on, GPT takes no tools on chat completions.
const RESPONSES_ONLY_FROM: (u32, u32) = (5, 6);
/// A model that is suggested in place of another has at least this long to go.
const LASTING_DAYS: i32 = 180;
/// A name that this many edits turn into a known one is likely a slip.
const TYPO_EDITS: usize = 2;

/// All that a call to one model needs.
#[derive(Debug, Clone, Default)]
pub struct ResolvedModel {
    pub provider: String,
    /// The provider's own name for the model.
    pub id: String,
    pub api: Api,
    pub dialect: Dialect,
    /// With no slash at the end.
    pub base_url: String,
    /// In the order that they are used. Empty for a provider that needs none.
    pub api_keys: Vec<Secret>,
    pub headers: IndexMap<String, Secret>,
    pub timeout_seconds: Option<u32>,
    pub requests_per_minute: Option<u32>,
    pub context_window: u32,
    /// `None` when nobody has said how long an answer it can give.
    pub max_tokens: Option<u32>,
    pub cost: Cost,
    pub tiers: Vec<PriceTier>,
    pub price_source: PriceSource,
    /// `None` for a model that the catalogue does not have.
    pub listing: Option<Listing>,
}

/// Where a model's price comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PriceSource {
    Declared,
    Listed,
    /// It runs on the user's own machine.
    #[default]
    Free,
    Guessed,
}

impl ResolvedModel {
    /// The prices of a request that sends this many tokens.
    pub fn cost_at(&self, input_tokens: u64) -> &Cost {
        self.tiers.iter().rfind(|tier| input_tokens > tier.above).map_or(&self.cost, |tier| &tier.cost)
    }

    pub fn is_claude(&self) -> bool {
        self.id.contains("claude")
    }
}

/// A name that leads to no provider.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no way to reach {name:?}: {}", self.fix())]
pub struct UnknownModel {
    pub name: String,
    /// The whole name that was probably meant.
    pub nearest: Option<String>,
}

impl UnknownModel {
    /// The edit that mends it.
    pub fn fix(&self) -> String {
        let provider = self.name.split_once('/').filter(|(_, id)| !id.is_empty()).map(|(provider, _)| provider);
        let remedy = match (provider, provider.and_then(preset).and_then(|preset| preset.address_variable)) {
            (_, Some(variable)) => format!("put the provider's address in .env as {variable}"),
            (Some(provider), None) => format!("declare the provider in models.providers.{provider}, with its baseUrl"),
            (None, None) => "write it as provider/model".to_owned(),
        };
        match &self.nearest {
            Some(nearest) => format!("did you mean {nearest:?}? If not, {remedy}"),
            None => remedy,
        }
    }
}

/// A model's end, in words.
pub struct Ending {
    /// Which model ended or ends, and when.
    pub fact: String,
    /// What to name in its place.
    pub replacement: String,
}

impl Config {
    /// Looks up `provider/model`. What the config declares goes over what the catalogue knows.
    pub fn model(&self, name: &str, env: &Env) -> Result<ResolvedModel, UnknownModel> {
        if let Some(url) = env.get(DEMO_URL).filter(|_| name == DEMO_MODEL) {
            return Ok(demo_model(&url));
        }
        self.find_model(name, env).ok_or_else(|| {
            let providers = self.models.providers.keys().map(String::as_str).chain(PRESETS.iter().map(|it| it.name));
            let nearest = match name.split_once('/') {
                Some((provider, _)) if preset(provider).is_some() => None,
                Some((provider, id)) => nearest(provider, providers).map(|provider| format!("{provider}/{id}")),
                None => self.table().whole_name(name),
            };
            UnknownModel { name: name.to_owned(), nearest }
        })
    }

    /// The known model that an unknown one is likely a slip for. Another version number is no slip.
    pub fn likely_meant(&self, model: &ResolvedModel) -> Option<String> {
        let declared = self.declared(&model.provider).into_iter().flat_map(|it| &it.models).map(|it| it.id.as_str());
        if model.listing.is_some() || declared.clone().any(|id| id == model.id) {
            return None;
        }
        let listed = self.table().of_provider(preset(&model.provider).map_or("", |preset| preset.name));
        let digits = |id: &str| id.chars().filter(char::is_ascii_digit).collect::<String>();
        let candidates = declared.chain(listed.map(|(id, _)| id)).filter(|id| digits(id) == digits(&model.id));
        let id = nearest(&model.id, candidates)?;
        let edits = strsim::damerau_levenshtein(&id.to_lowercase(), &model.id.to_lowercase());
        (edits <= TYPO_EDITS).then(|| format!("{}/{id}", model.provider))
    }

    /// The models that an agent tries, in order. With none in the config, it is the default model of the first
    /// built-in provider that is set up, else the demo model. Empty when there is neither.
    pub fn models_in(&self, agent: &Agent, env: &Env, today: Date) -> Vec<String> {
        let named = self.model_chain(agent);
        if !named.is_empty() {
            return named.into_iter().map(str::to_owned).collect();
        }
        let of_preset = |preset: &Preset| {
            let chosen = preset.model_variable.and_then(|variable| env.get(variable));
            let is_open = preset.is_self_hosted()
                || by_provider(&agent.provider_keys, preset.name).is_some()
                || self.has_key(preset, env);
            is_open.then(|| {
                chosen.map(|id| format!("{}/{id}", preset.name)).or_else(|| self.default_model(preset, today))
            })?
        };
        PRESETS
            .iter()
            .find_map(of_preset)
            .or_else(|| env.get(DEMO_URL).map(|_| DEMO_MODEL.to_owned()))
            .into_iter()
            .collect()
    }

    /// Whether the config or the environment gives a built-in provider a key.
    pub fn has_key(&self, preset: &Preset, env: &Env) -> bool {
        let declared =
            self.declared(preset.name).into_iter().flat_map(Provider::keys).any(|key| env.resolve(key).is_ok());
        declared || preset.key_variables().any(|variable| env.get(&variable).is_some())
    }

    /// The first of a provider's ranked models that has not ended. Once all have, it is the reasoning model whose
    /// price is nearest to the first one's, so that an updated catalogue serves an old release.
    pub fn default_model(&self, preset: &Preset, today: Date) -> Option<String> {
        let listed = |id: &str| find_listing(self.table(), preset, id);
        let ranked = preset.ranked.iter().copied().find(|id| !listed(id).is_some_and(|it| it.has_ended(today)));
        let successor = || self.nearest_in_price(preset, listed(preset.ranked.first()?)?, today);
        Some(format!("{}/{}", preset.name, ranked.or_else(successor).or(preset.ranked.last().copied())?))
    }

    /// What to use in place of a chat model that is gone by `day`: its provider's default, unless that is far dearer.
    pub fn successor(&self, model: &ResolvedModel, day: Date) -> Option<String> {
        let (preset, old) = (preset(&model.provider)?, model.listing.as_ref().filter(|it| it.max_tokens > 0)?);
        let default = self.default_model(preset, day)?;
        let listing = find_listing(self.table(), preset, default.split_once('/')?.1);
        let is_dear = listing.is_some_and(|listing| listing.cost.output > 2.0 * old.cost.output);
        let cheaper = is_dear.then(|| self.nearest_in_price(preset, old, day)).flatten();
        Some(cheaper.map_or(default, |id| format!("{}/{id}", preset.name)))
    }

    /// Among a provider's reasoning models that are not near their end. Of equals, the shortest and then the last name
    /// wins, which is the newest general one.
    fn nearest_in_price(&self, preset: &Preset, to: &Listing, day: Date) -> Option<&str> {
        let lasts = |listing: &Listing| listing.ends.is_none_or(|end| (end - day).get_days() > LASTING_DAYS);
        let serving = self.table().of_provider(preset.name).filter(|(_, it)| lasts(it) && !it.efforts.is_empty());
        let distance = |listing: &Listing| ((listing.cost.output - to.cost.output).abs() * 1e6) as u64;
        serving.min_by_key(|&(id, listing)| (distance(listing), id.len(), Reverse(id))).map(|(id, _)| id)
    }

    /// Says that a model has ended, or will within so many days, and what to use in its place.
    pub fn ending_of(&self, model: &ResolvedModel, today: Date, within_days: i32) -> Option<Ending> {
        let end = model.listing.as_ref()?.ends.filter(|&end| (end - today).get_days() <= within_days)?;
        let when = if end <= today { "ended" } else { "ends" };
        let advice = self.successor(model, end.max(today)).map(|name| format!(", such as {name}")).unwrap_or_default();
        let fact = format!("{}/{} {when} on {end}", model.provider, model.id);
        Some(Ending { fact, replacement: format!("a current model{advice}") })
    }

    fn table(&self) -> &Table {
        self.models.catalogue.table()
    }

    fn declared(&self, provider: &str) -> Option<&Provider> {
        by_provider(&self.models.providers, provider)
    }

    fn find_model(&self, name: &str, env: &Env) -> Option<ResolvedModel> {
        let (provider, id) = name.split_once('/').filter(|(_, id)| !id.is_empty())?;
        let (named, undeclared) = (preset(provider), Provider::default());
        let declared = self.declared(provider).or(named.map(|_| &undeclared))?;
        let entry = declared.models.iter().find(|model| model.id == id);
        let url = declared.base_url.as_deref().and_then(|url| Url::parse(url).ok());
        let at_address = PRESETS
            .iter()
            .find(|preset| url.as_ref().and_then(Url::host_str).is_some_and(|host| preset.serves_at(host)));
        let preset = at_address.or(named);
        let is_proxied = declared.base_url.is_some() && at_address.is_none();
        let listing = preset.and_then(|preset| find_listing(self.table(), preset, id));
        let api = api_of(declared, preset, named.map(|named| named.api), id, is_proxied);
        let base_url = declared.base_url.clone().or_else(|| named?.address(api, env))?;

        let is_hosted = preset.is_some_and(|preset| !preset.is_self_hosted());
        let is_own =
            !is_hosted && (preset.is_some() || api == Api::Ollama || url.as_ref().is_some_and(is_this_machine));
        let (cost, tiers, price_source) = match (entry.and_then(|entry| entry.cost), listing) {
            (Some(cost), _) => (cost, Vec::new(), PriceSource::Declared),
            (None, Some(listing)) => (listing.cost, listing.tiers.clone(), PriceSource::Listed),
            (None, None) if is_own => (Cost::default(), Vec::new(), PriceSource::Free),
            (None, None) => (GUESSED_COST, Vec::new(), PriceSource::Guessed),
        };
        let window = entry.and_then(|entry| entry.context_window).or(listing.map(|it| it.context_window));
        Some(ResolvedModel {
            provider: provider.to_owned(),
            id: id.to_owned(),
            api,
            dialect: preset.map(|preset| preset.dialect).unwrap_or_default(),
            base_url: base_url.trim_end_matches('/').to_owned(),
            api_keys: keys_of(declared, named, env, is_hosted && !is_proxied),
            headers: declared.headers.clone(),
            timeout_seconds: declared.timeout_seconds,
            requests_per_minute: declared.requests_per_minute,
            context_window: window.unwrap_or(if is_hosted { HOSTED_CONTEXT_WINDOW } else { DEFAULT_CONTEXT_WINDOW }),
            max_tokens: entry.and_then(|entry| entry.max_tokens).or(listing.map(|it| it.max_tokens)),
            cost,
            tiers,
            price_source,
            listing: listing.cloned(),
        })
    }
}

/// A model that is pinned to a date has its undated twin's listing, and one behind OpenRouter has its maker's.
fn find_listing<'a>(table: &'a Table, preset: &Preset, id: &str) -> Option<&'a Listing> {
    let get = |provider: &str, id: &str| table.models.get(&format!("{provider}/{id}"));
    let undated = || {
        let (stem, _) = id.rsplit_once('-').filter(|(_, date)| date.len() == 8 && date.parse::<u32>().is_ok())?;
        get(preset.name, stem)
    };
    let makers = || match id.split_once('/').filter(|_| preset.dialect == Dialect::OpenRouter)? {
        ("anthropic", id) => get("anthropic", &id.replace('.', "-")),
        (maker, id) => get(maker, id),
    };
    get(preset.name, id).or_else(undated).or_else(makers)
}

/// The version in a name such as `gpt-6.2-sol`.
pub fn gpt_version(id: &str) -> Option<(u32, u32)> {
    let number = id.split_once("gpt-")?.1.split('-').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    // Azure writes GPT-3.5 as `gpt-35`.
    Some((major.parse().ok().filter(|&major| major != 35)?, minor.parse().ok()?))
}

/// `usual` is the protocol of a built-in provider that is named as such.
///
/// Proxies commonly speak chat completions alone, so the Responses API is used there only for a model that needs it.
fn api_of(declared: &Provider, preset: Option<&Preset>, usual: Option<Api>, id: &str, is_proxied: bool) -> Api {
    let dialect = preset.map(|preset| preset.dialect).unwrap_or_default();
    let is_gpt_host = matches!(dialect, Dialect::OpenAi | Dialect::Azure | Dialect::Bedrock);
    let needs_responses = is_gpt_host && gpt_version(id) >= Some(RESPONSES_ONLY_FROM);
    match (declared.api, usual) {
        (Some(Api::OpenaiCompletions), _) if needs_responses && !is_proxied => Api::OpenaiResponses,
        (Some(api), _) => api,
        _ if needs_responses || (dialect == Dialect::Bedrock && gpt_version(id).is_some()) => Api::OpenaiResponses,
        _ if dialect == Dialect::Bedrock && id.contains("anthropic.") => Api::AnthropicMessages,
        (None, Some(Api::OpenaiResponses)) if is_proxied => Api::OpenaiCompletions,
        (None, api) => api.unwrap_or_default(),
    }
}

/// Where a key is needed and none is set, this gives the variable that is missing, so that the error names it.
fn keys_of(declared: &Provider, preset: Option<&Preset>, env: &Env, needs_key: bool) -> Vec<Secret> {
    let mut keys: Vec<Secret> = declared.keys().cloned().collect();
    if let Some(preset) = preset.filter(|_| keys.is_empty()) {
        keys.extend(preset.key_variables().filter(|name| env.get(name).is_some()).map(|name| Secret::variable(&name)));
        if keys.is_empty() && needs_key {
            keys.push(Secret::variable(preset.key_variable));
        }
    }
    keys
}

fn is_this_machine(url: &Url) -> bool {
    is_loopback(url) || matches!(url.domain(), Some("host.docker.internal" | "host.containers.internal"))
}

/// Whether an address leads back to whoever dials it, which in a container is the container.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

fn demo_model(url: &str) -> ResolvedModel {
    let (provider, id) = DEMO_MODEL.split_once('/').unwrap_or_default();
    ResolvedModel {
        provider: provider.to_owned(),
        id: id.to_owned(),
        base_url: url.trim_end_matches('/').to_owned(),
        context_window: 4_096,
        max_tokens: Some(300),
        ..ResolvedModel::default()
    }
}
