//! A config, indexed for deciding.

use std::collections::HashMap;

use guildhall_config::{BotAccount, Config, Document};
use guildhall_domain::Reason;
use guildhall_proto::common::Event;

use super::bindings::{BindingIndex, Tier};
use super::mentions::{Folded, Names, Patterns};
use super::steps::{Refused, Steps};

/// What [`decide`](super::decide) reads. Build it once for each config.
pub struct Rules {
    document: Document,
    bindings: BindingIndex,
    names: HashMap<String, Names>,
    team_patterns: Option<Patterns>,
    default_agent: Option<String>,
    /// The config's number. Zero for a file that was never stored.
    pub(crate) version: u64,
    /// The most room history that any account asks for.
    pub(crate) history_kept: usize,
}

/// The agent that an account's copy is for.
#[derive(Clone, Copy)]
pub(crate) struct BoundAgent<'a> {
    pub agent_id: &'a str,
    /// Unset for the default agent.
    pub binding: Option<(usize, Tier)>,
}

impl Rules {
    pub fn new(document: &Document) -> Self {
        Self::of_version(document, 0)
    }

    pub(crate) fn of_version(document: &Document, version: u64) -> Self {
        let config = &document.config;
        Self {
            document: document.clone(),
            bindings: BindingIndex::new(config),
            names: config.agents.list.iter().map(|agent| (agent.id.clone(), Names::new(config, agent))).collect(),
            team_patterns: config.messages.group_chat.mention_patterns.as_deref().map(Patterns::new),
            default_agent: config.default_agent().map(|agent| agent.id.clone()),
            version,
            history_kept: config.longest_history(),
        }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn config(&self) -> &Config {
        &self.document.config
    }

    pub(crate) fn names(&self, agent_id: &str) -> Option<&Names> {
        self.names.get(agent_id)
    }

    /// Whether the patterns that the team shares call this agent.
    pub(crate) fn team_patterns_call(&self, agent_id: &str, text: &Folded) -> bool {
        self.team_patterns.as_ref().is_some_and(|patterns| {
            self.names(agent_id).is_some_and(|names| !names.has_own_patterns()) && patterns.is_match(text)
        })
    }

    pub(crate) fn bound(&self, bot: &BotAccount, event: &Event) -> Option<BoundAgent<'_>> {
        let binding = self.bindings.find(self.config(), bot.id.as_str(), event);
        let agent_id = match binding {
            Some((position, _)) => &self.config().bindings[position].agent_id,
            None => self.default_agent.as_ref()?,
        };
        Some(BoundAgent { agent_id, binding })
    }

    /// Like [`Self::bound`], with the step that says why.
    pub(crate) fn bind(&self, bot: &BotAccount, event: &Event, steps: &mut Steps) -> Result<BoundAgent<'_>, Refused> {
        let Some(bound) = self.bound(bot, event) else {
            return Err(steps.refuse("binding", Reason::NoBinding, || {
                let fix = format!(
                    "add {{ agentId: \"AGENT\", match: {{ channel: {:?}, accountId: {:?} }} }} to bindings, \
                     or mark one agent `default: true`",
                    event.channel,
                    bot.id.as_str()
                );
                let peer = event.peer_id();
                ("bindings".to_owned(), format!("no binding matches {peer:?}, and no agent is the default"), fix)
            }));
        };
        let agent = bound.agent_id;
        steps.pass("binding", || match bound.binding {
            Some((position, tier)) => {
                (format!("bindings[{position}]"), format!("{agent} is bound to {}", tier.describe()))
            }
            None if self.config().agents.list.len() == 1 => {
                (self.config().agent_path(agent), format!("no binding matches; {agent} is the only agent"))
            }
            None => {
                let path = format!("{}.default", self.config().agent_path(agent));
                (path, format!("no binding matches; {agent} is the default agent"))
            }
        });
        Ok(bound)
    }
}
