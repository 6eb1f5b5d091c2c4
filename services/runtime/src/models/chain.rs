//! The models that an agent tries, each with its key and its limits.

use std::time::Duration;

use guildhall_config::catalogue::DEMO_MODEL;
use guildhall_config::{Agent, Cost, ResolvedModel};
use guildhall_proto::runtime::ModelCheck;
use guildhall_store::Snapshot;
use secrecy::SecretString;

use crate::budget::{Bound, input_ceiling};
use crate::text::BYTES_PER_TOKEN;

const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 8_192;
const DEFAULT_TIMEOUT_SECONDS: u32 = 300;
/// However small a turn's budget, it does not shorten a conversation below this.
const LEAST_AFFORDABLE_BYTES: usize = 32 * 1024;
/// About five seconds of the demo model's reading.
const DEMO_ROOM_BYTES: usize = 1_200;

const NO_MODEL: &str = "no model is set up. Put ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY \
    or OLLAMA_MODEL in the home's .env and restart, or set agents.defaults.model in guildhall.json5";

/// Models in the order that they are tried. One that can't be used stays in it, with the reason.
pub struct Chain(Vec<Result<Target, ModelCheck>>);

/// A model that can be called.
pub struct Target {
    /// As `provider/model`.
    pub name: String,
    pub model: ResolvedModel,
    pub cost: Cost,
    pub max_output_tokens: u32,
    pub(super) key: Option<SecretString>,
    pub(super) headers: Vec<(String, SecretString)>,
    /// The model and whose key calls it: what a rate limit applies to.
    pub(super) account: String,
    /// The largest request whose upper bound is a third of a turn's budget: a call that dies must leave enough to ask again.
    affordable_bytes: usize,
}

impl Chain {
    /// The model that was asked for, or else the agent's own.
    pub fn new(snapshot: &Snapshot, agent: &Agent, asked_for: &str) -> Self {
        if asked_for.is_empty() {
            Self::of(snapshot, agent, snapshot.config().models_in(agent, &snapshot.env).iter().map(String::as_str))
        } else {
            Self::of(snapshot, agent, [asked_for])
        }
    }

    pub fn of<'a>(snapshot: &Snapshot, agent: &Agent, names: impl IntoIterator<Item = &'a str>) -> Self {
        let resolve = |name: &str| {
            Target::new(snapshot, agent, name).map_err(|problem| ModelCheck { name: name.to_owned(), problem })
        };
        let mut models: Vec<_> = names.into_iter().map(resolve).collect();
        if models.is_empty() {
            models.push(Err(ModelCheck { name: String::new(), problem: NO_MODEL.to_owned() }));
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

    pub fn checks(&self) -> Vec<ModelCheck> {
        let fine = |target: &Target| ModelCheck { name: target.name.clone(), problem: String::new() };
        self.0.iter().map(|model| model.as_ref().map_or_else(Clone::clone, fine)).collect()
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let describe = |ModelCheck { name, problem }: &ModelCheck| {
            if name.is_empty() { problem.clone() } else { format!("`{name}`: {problem}") }
        };
        self.0.iter().filter_map(|model| model.as_ref().err()).map(describe).collect()
    }
}

impl Target {
    fn new(snapshot: &Snapshot, agent: &Agent, name: &str) -> Result<Self, String> {
        let (config, env) = (snapshot.config(), &snapshot.env);
        let model = config.model_in(name, env).map_err(|unknown| format!("unknown model: {}", unknown.fix()))?;
        let cost = model.cost.ok_or_else(|| {
            format!(
                "it has no price, so no budget could hold. Add cost: {{ input: ..., output: ... }} to its entry in \
                 models.providers.{}.models, in US dollars for a million tokens (0 if it is free)",
                model.provider
            )
        })?;
        let resolve = |secret| env.resolve(secret).map_err(|error| error.to_string());
        let own_key = agent.provider_keys.get(&model.provider);
        let key = own_key.or(model.api_key.as_ref()).map(resolve).transpose()?;
        let headers = model.headers.iter().map(|(name, value)| Ok((name.clone(), resolve(value)?)));
        let headers = headers.collect::<Result<_, String>>()?;

        let wanted = agent.max_output_tokens.or(config.agents.defaults.max_output_tokens);
        let max_output_tokens = wanted.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS).min(model.max_tokens);
        let budget = config.budget(agent);
        // A byte is at most one token, and a free model divides to infinity.
        let by_price = (budget.usd_per_turn * 1e6).max(1.0) / input_ceiling(&cost);
        let affordable = budget.tokens_per_turn.map_or(by_price, |tokens| by_price.min(tokens as f64)) / 3.0;
        Ok(Self {
            name: name.to_owned(),
            account: if own_key.is_some() { format!("{name} of {}", agent.id) } else { name.to_owned() },
            max_output_tokens: max_output_tokens.min(model.context_window.div_ceil(2)),
            affordable_bytes: affordable as usize,
            model,
            cost,
            key,
            headers,
        })
    }

    /// The bytes that a conversation may take beside the system prompt and the tools.
    pub fn room(&self, fixed_bytes: usize) -> usize {
        if self.name == DEMO_MODEL {
            return DEMO_ROOM_BYTES;
        }
        let window = (self.model.context_window - self.max_output_tokens) as usize * BYTES_PER_TOKEN;
        let affordable = self.affordable_bytes.saturating_sub(fixed_bytes).max(LEAST_AFFORDABLE_BYTES);
        window.saturating_sub(fixed_bytes).min(affordable)
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.model.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into())
    }

    pub(super) fn bound(&self, input_tokens: u64, output_tokens: u32) -> Bound<'_> {
        let pace = self.model.requests_per_minute.map(|per_minute| (self.model.provider.as_str(), per_minute));
        Bound { input_tokens, output_tokens, cost: &self.cost, pace }
    }
}
