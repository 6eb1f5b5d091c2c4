//! An entry of the config's `webhooks`, with its agent, target and audience looked up.

use guildhall_config::{Config, ConfigError, Webhook};
use guildhall_domain::{AgentId, Audience, InvalidAudience};

use crate::destination::Destination;
use crate::names::{NAME_RULE, is_name};

pub struct Settings {
    pub agent_id: AgentId,
    pub to: Destination,
    pub audience: Audience,
}

impl Settings {
    pub fn of(config: &Config, name: &str, webhook: &Webhook) -> Result<Self, ConfigError> {
        let fault = |key: &str, message: String, fix: &str| {
            ConfigError::new("invalid-webhook", message, fix).at(format!("webhooks.{name}{key}"))
        };
        if !is_name(name) {
            return Err(fault("", format!("{name:?} can't be a webhook's name"), NAME_RULE));
        }
        if webhook.message.trim().is_empty() {
            return Err(fault(".message", "it has nothing to do".to_owned(), "say what the agent is to do"));
        }
        let no_agent = || fault(".agentId", "no agent is the default".to_owned(), "name one of agents.list");
        let agent_id = AgentId::from(&webhook.agent(config).ok_or_else(no_agent)?.id);
        let to = webhook.deliver.as_ref().map_or(Ok(Destination::Owners), |to| Destination::of(config, &agent_id, to));
        let to = to.map_err(|bad| fault(".deliver", bad.message, &bad.fix))?;
        let audience = webhook.audience.as_ref().map_or_else(|| Ok(to.audience(config)), |audience| audience.parse());
        let unknown = |error: InvalidAudience| fault(".audience", error.to_string(), "correct it, or leave it out");
        Ok(Self { agent_id, to, audience: audience.map_err(unknown)? })
    }
}

/// `workflows` are the names of the workflows that have a webhook of their own.
pub fn faults(config: &Config, workflows: &[String]) -> Vec<ConfigError> {
    let fault = |(name, webhook): (&String, &Webhook)| {
        let at = format!("webhooks.{name}");
        match Settings::of(config, name, webhook) {
            Err(fault) => Some(fault),
            Ok(_) if workflows.contains(name) => {
                let message = format!("the workflow {name} has a webhook at the same address, and gets no request");
                Some(ConfigError::new("invalid-webhook", message, "rename one").at(at))
            }
            Ok(Settings { to: Destination::Owners, .. }) if config.owners.is_empty() => {
                let message = format!("the replies to the webhook {name} go to the owners, and there are none");
                Some(ConfigError::new("no-owner", message, "run `guildhall setup`, or set its `deliver`").at(at))
            }
            Ok(_) => None,
        }
    };
    config.webhooks.iter().filter_map(fault).collect()
}
