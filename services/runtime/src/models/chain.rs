//! The models that an agent tries, each with its key and its limits.

use std::time::Duration;

use guildhall_config::catalogue::{self, DEMO_MODEL, PriceSource};
use guildhall_config::{Agent, Api, Config, Effort, Env, ResolvedModel, SecretError};
use guildhall_proto::common::{Attachment, Turn};
use guildhall_proto::runtime::Preferences;
use guildhall_store::Snapshot;
use guildhall_text::say;
use secrecy::SecretString;

use crate::budget::{Bound, Tokens, input_ceiling, price};
use crate::localized::Localized;
use crate::prompt::history::Capacity;
use crate::prompt::messages::Reader;
use crate::text::BYTES_PER_TOKEN;

const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 8_192;
/// Reasoning counts toward an answer's length.
const REASONING_MAX_OUTPUT_TOKENS: u32 = 32_000;
/// With no `timeoutSeconds`, a call may take this long, and be silent for a third of it.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(900);
/// However small a turn's budget, it does not shorten a conversation below this.
const LEAST_AFFORDABLE_BYTES: usize = 32 * 1024;
/// About fifteen seconds of the demo model's reading.
const DEMO_CAPACITY_BYTES: usize = 4_000;

/// Models in the order that they are tried. One that can't be used stays in it, with the reason.
pub struct Chain(Vec<Result<Target, Misconfigured>>);

/// A model that can't be called.
pub(super) struct Misconfigured {
    /// Empty when no model is set up at all.
    pub name: String,
    pub problem: Localized,
}

/// A model that can be called.
pub struct Target {
    /// As `provider/model`.
    pub name: String,
    pub model: ResolvedModel,
    pub max_output_tokens: u32,
    /// One that the model takes.
    pub effort: Option<Effort>,
    /// At least one, in the order that they are tried.
    pub(super) keys: Vec<Key>,
    pub(super) headers: Vec<(String, SecretString)>,
    /// The largest request whose upper bound is a third of a turn's budget, so that a turn has several steps.
    affordable_bytes: usize,
    /// Is added to the reason for a failure, if the model is retired or its name looks like a typo.
    pub(super) advice: Option<Localized>,
}

pub struct Key {
    /// `None` for a provider that needs no key.
    pub(super) secret: Option<SecretString>,
    /// The model and which key calls it: what a rate limit applies to.
    pub(super) account: String,
}

impl Chain {
    /// The model that was asked for, or else the agent's own.
    pub fn new(snapshot: &Snapshot, agent: &Agent, asked_for: &str) -> Self {
        let (config, env) = (snapshot.config(), &snapshot.env);
        if asked_for.is_empty() {
            Self::of(config, env, agent, config.models_in(agent, env, catalogue::today()).iter().map(String::as_str))
        } else {
            Self::of(config, env, agent, [asked_for])
        }
    }

    /// The same, with what its session has chosen first. A message with a picture goes first to a model that can see.
    pub fn for_turn(snapshot: &Snapshot, agent: &Agent, turn: &Turn, preferences: &Preferences) -> Self {
        Self::for_step(snapshot, agent, turn, preferences, turn.attachments.iter().any(Attachment::is_picture))
    }

    /// The same, for a turn that a picture may have joined since it began.
    pub fn for_step(
        snapshot: &Snapshot,
        agent: &Agent,
        turn: &Turn,
        preferences: &Preferences,
        has_picture: bool,
    ) -> Self {
        let (config, env) = (snapshot.config(), &snapshot.env);
        let mut chain = Self::new(snapshot, agent, &turn.model);
        let is_offered = || choices(snapshot, agent).contains(&preferences.model);
        if turn.model.is_empty() && !preferences.model.is_empty() && (preferences.is_owners_choice || is_offered()) {
            chain.put_first(Self::of(config, env, agent, [preferences.model.as_str()]));
        }
        if let Some(pinned) = turn.pinned.as_ref().filter(|pinned| turn.model.is_empty() && !pinned.model.is_empty()) {
            chain.put_first(Self::of(config, env, agent, [pinned.model.as_str()]));
        }
        if has_picture && chain.first().and_then(Target::sees) != Some(true) {
            if let Some(choice) = agent.image_model.as_ref().or(config.agents.defaults.image_model.as_ref()) {
                chain.put_first(Self::of(config, env, agent, choice.names()));
            }
            chain.0.sort_by_key(|model| model.as_ref().is_ok_and(|target| target.sees() == Some(false)));
        }
        if let Ok(effort) = serde_json::from_value(preferences.effort.as_str().into()) {
            chain.0.iter_mut().flatten().for_each(|target| target.set_effort(config, agent, Some(effort)));
        }
        chain
    }

    fn put_first(&mut self, first: Self) {
        self.0
            .retain(|model| !model.as_ref().is_ok_and(|later| first.usable().any(|target| target.name == later.name)));
        self.0.splice(..0, first.0);
    }

    pub fn of<'a>(config: &Config, env: &Env, agent: &Agent, names: impl IntoIterator<Item = &'a str>) -> Self {
        let resolve = |name: &str| {
            Target::new(config, env, agent, name).map_err(|problem| Misconfigured { name: name.to_owned(), problem })
        };
        let mut models: Vec<_> = names.into_iter().map(resolve).collect();
        if models.is_empty() {
            let problem = Localized::new(|language| say!(language, "model-none"));
            models.push(Err(Misconfigured { name: String::new(), problem }));
        }
        Self(models)
    }

    pub fn usable(&self) -> impl Iterator<Item = &Target> {
        self.0.iter().flatten()
    }

    pub fn first(&self) -> Option<&Target> {
        self.usable().next()
    }

    pub fn is_demo(&self) -> bool {
        self.first().is_some_and(|target| target.name == DEMO_MODEL)
    }

    pub(super) fn entries(&self) -> &[Result<Target, Misconfigured>] {
        &self.0
    }

    pub fn problems(&self) -> Vec<Localized> {
        let describe = |Misconfigured { name, problem }: &Misconfigured| {
            if name.is_empty() { problem.clone() } else { problem.map(|problem| format!("`{name}`: {problem}")) }
        };
        self.0.iter().filter_map(|model| model.as_ref().err()).map(describe).collect()
    }
}

impl Target {
    fn new(config: &Config, env: &Env, agent: &Agent, name: &str) -> Result<Self, Localized> {
        let model = config
            .model(name, env)
            .map_err(|unknown| Localized::new(|language| say!(language, "model-unknown", remedy = unknown.fix())))?;
        let headers = model.headers.iter().map(|(name, value)| Ok((name.clone(), env.resolve(value)?)));
        let headers = headers.collect::<Result<_, SecretError>>().map_err(missing_secret)?;
        let budget = config.budget(agent);
        // A byte is at most one token, and a free model divides to infinity.
        let by_price = (budget.usd_per_turn * 1e6).max(1.0) / input_ceiling(&model.cost);
        let affordable = budget.tokens_per_turn.map_or(by_price, |tokens| by_price.min(tokens as f64)) / 3.0;
        let ending = config.ending_of(&model, catalogue::today(), 0);
        let meant = || {
            config
                .likely_meant(&model)
                .map(|meant| Localized::new(|language| say!(language, "model-did-you-mean", model = meant)))
        };
        let mut target = Self {
            name: name.to_owned(),
            max_output_tokens: 0,
            effort: None,
            keys: keys(&model, env, agent, name)?,
            headers,
            affordable_bytes: affordable as usize,
            advice: ending
                .map(|ending| {
                    Localized::new(|language| {
                        say!(language, "model-retired", fact = ending.fact, replacement = ending.replacement)
                    })
                })
                .or_else(meant),
            model,
        };
        target.set_effort(config, agent, agent.thinking_default.or(config.agents.defaults.thinking_default));
        Ok(target)
    }

    /// The longest answer follows from the effort.
    fn set_effort(&mut self, config: &Config, agent: &Agent, effort: Option<Effort>) {
        let model = &self.model;
        self.effort = effort.and_then(|effort| nearest_effort(model, effort));
        let usual = if self.reasons() { REASONING_MAX_OUTPUT_TOKENS } else { DEFAULT_MAX_OUTPUT_TOKENS };
        let wanted = agent.max_output_tokens.or(config.agents.defaults.max_output_tokens);
        let wanted = wanted.unwrap_or(usual.min(model.context_window.div_ceil(4)));
        self.max_output_tokens = wanted.min(model.max_tokens.unwrap_or(u32::MAX)).min(model.context_window.div_ceil(2));
    }

    /// Whether it takes pictures. `None` for a model that the catalogue does not have.
    pub fn sees(&self) -> Option<bool> {
        self.model.listing.as_ref().map(|listing| listing.vision).or((self.name == DEMO_MODEL).then_some(false))
    }

    pub fn capacity(&self, fixed_bytes: usize) -> Capacity {
        let window = (self.model.context_window - self.max_output_tokens) as usize * BYTES_PER_TOKEN;
        let wanted = self.affordable_bytes.saturating_sub(fixed_bytes).max(LEAST_AFFORDABLE_BYTES);
        let most = if self.name == DEMO_MODEL { DEMO_CAPACITY_BYTES } else { window.saturating_sub(fixed_bytes) };
        Capacity { wanted: wanted.min(most), most }
    }

    pub fn reader(&self) -> Reader<'_> {
        let api = match self.model.api {
            Api::OpenaiCompletions => "completions",
            Api::OpenaiResponses => "responses",
            Api::AnthropicMessages => "anthropic",
            Api::GoogleGenerativeAi => "gemini",
            Api::Ollama => "ollama",
        };
        Reader { model: &self.name, api }
    }

    pub(super) fn reasons(&self) -> bool {
        reasons(&self.model, self.effort)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.model.timeout_seconds.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
    }

    pub(super) fn longest_silence(&self) -> Duration {
        if self.model.timeout_seconds.is_some() { self.timeout() } else { DEFAULT_TIMEOUT / 3 }
    }

    pub(super) fn bound(&self, size: &Size) -> Bound<'_> {
        let estimate = Tokens { input: size.likely_input, ..Tokens::default() };
        Bound {
            model: &self.name,
            input_tokens: size.most_input,
            output_tokens: size.most_output,
            cost: self.model.cost_at(size.most_input),
            // An unknown server on this machine may be a proxy for one that charges.
            may_report_cost: self.model.price_source == PriceSource::Free
                && self.name != DEMO_MODEL
                && catalogue::preset(&self.model.provider).is_none(),
            sent: price(&self.model, Tokens::default(), None, estimate),
            timeout: self.timeout(),
            rate_limit: self.model.requests_per_minute.map(|per_minute| (self.model.provider.as_str(), per_minute)),
            spares_last_step: false,
        }
    }
}

/// The models that anyone who talks to an agent may choose among: its own, and its `modelChoices`.
pub fn choices(snapshot: &Snapshot, agent: &Agent) -> Vec<String> {
    let config = snapshot.config();
    let mut names = config.models_in(agent, &snapshot.env, catalogue::today());
    for name in agent.model_choices.as_ref().or(config.agents.defaults.model_choices.as_ref()).into_iter().flatten() {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

/// The size of a request, in tokens.
#[derive(Clone, Copy)]
pub struct Size {
    pub most_input: u64,
    pub likely_input: u64,
    pub most_output: u32,
}

/// A key that is not set is skipped, unless none is.
fn keys(model: &ResolvedModel, env: &Env, agent: &Agent, name: &str) -> Result<Vec<Key>, Localized> {
    let own = catalogue::by_provider(&agent.provider_keys, &model.provider);
    let (written, whose) = own.map_or((model.api_keys.as_slice(), ""), |own| (std::slice::from_ref(own), &agent.id));
    let key = |position, secret| Key { secret, account: format!("{name} {whose} {position}") };
    let usable = written.iter().enumerate().filter_map(|(at, secret)| Some(key(at, Some(env.resolve(secret).ok()?))));
    let usable: Vec<Key> = usable.collect();
    if !usable.is_empty() {
        return Ok(usable);
    }
    match written.first().and_then(|first| env.resolve(first).err()) {
        Some(error) => Err(missing_secret(error)),
        None => Ok(vec![key(0, None)]),
    }
}

fn missing_secret(error: SecretError) -> Localized {
    Localized::new(|language| say!(language, "model-secret-missing", cause = error.to_string()))
}

fn reasons(model: &ResolvedModel, effort: Option<Effort>) -> bool {
    let by_itself = || model.listing.as_ref().is_some_and(|listing| !listing.efforts.is_empty());
    effort.map_or_else(by_itself, |effort| effort != Effort::Off)
}

/// A model that is not in the catalogue is assumed to take any effort. Of two that are equally near, the higher wins.
fn nearest_effort(model: &ResolvedModel, wanted: Effort) -> Option<Effort> {
    let Some(listing) = &model.listing else { return Some(wanted) };
    let efforts =
        listing.efforts.iter().rev().copied().filter(|&effort| effort != Effort::Off || wanted == Effort::Off);
    efforts.min_by_key(|&effort| (effort as i8 - wanted as i8).abs())
}
