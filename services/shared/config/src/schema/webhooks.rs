use schemars::JsonSchema;
use serde::Deserialize;

use super::{Agent, Config, DeliveryTarget, RateLimit};
use crate::Secret;

/// An address at which another program gives an agent a turn.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Webhook {
    /// What the sender signs its requests with.
    pub secret: Secret,
    /// What the agent is told to do with each request.
    pub message: String,
    /// The agent that gets the turn. Default: the default agent.
    pub agent_id: Option<String>,
    /// The events that start a turn, such as `push` or `issues.opened`. Default: all.
    pub events: Option<Vec<String>>,
    /// Where the reply goes. Default: `owner`.
    pub deliver: Option<DeliveryTarget>,
    /// Whose files the agent sees, such as `owner`. Default: those of whoever gets the reply.
    pub audience: Option<String>,
    /// The `provider/model` to use in place of the agent's own.
    pub model: Option<String>,
    /// How many turns it may start. Default: 300 an hour.
    pub rate_limit: Option<RateLimit>,
}

impl Webhook {
    pub fn agent<'a>(&self, config: &'a Config) -> Option<&'a Agent> {
        self.agent_id.as_ref().map_or_else(|| config.default_agent(), |id| config.agent(id))
    }

    pub fn rate_limit(&self) -> RateLimit {
        self.rate_limit.clone().unwrap_or(RateLimit { messages: 300, window_seconds: 60 * 60 })
    }
}
