//! Whether each bot and each job will work, and what it still needs. It reads the config, and calls nobody.

use std::collections::BTreeSet;

use guildhall_config::{Agent, BotAccount, Config, DmPolicy, Document, Secret, catalogue};
use guildhall_proto::router::{Pairing, RouteRow};
use guildhall_router::{Rules, routes};
use guildhall_workflow::Declared;

/// Something that keeps a bot or a job from working, in the order in which it is best provided.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The import's patch, which names the owner.
    Patch,
    /// A variable that stands for something other than a secret.
    Variable(String),
    AnyModel,
    /// A model's key or a bot's token, by its variable.
    Secret(String),
    Owner,
    /// A change to the config.
    Change {
        what: String,
        how: String,
    },
}

impl Need {
    pub fn name(&self) -> &str {
        match self {
            Self::Patch => "the patch",
            Self::Variable(name) | Self::Secret(name) => name,
            Self::AnyModel => "a model",
            Self::Owner => "an owner",
            Self::Change { what, .. } => what,
        }
    }
}

/// One bot or job, or an agent that has neither and can't answer.
pub struct Row {
    /// `bot`, `job`, `heartbeat` or `agent`.
    pub kind: &'static str,
    pub id: String,
    pub agents: Vec<String>,
    pub is_off: bool,
    pub needs: BTreeSet<Need>,
}

pub struct Installation<'a> {
    pub document: &'a Document,
    pub pairings: &'a [Pairing],
    /// Whether a patch that names the owner waits to be applied.
    pub has_proposed_owner: bool,
}

impl Installation<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let (config, routes) = (self.config(), routes(&Rules::new(self.document)));
        let mut rows: Vec<Row> = config.channels.accounts().iter().map(|bot| self.bot(bot, &routes)).collect();
        rows.extend(guildhall_workflow::declared_jobs(config).into_iter().map(|declared| self.job(declared)));
        for agent in &config.agents.list {
            let needs = BTreeSet::from_iter(self.model(agent, ""));
            if !needs.iter().all(|need| rows.iter().any(|row| !row.is_off && row.needs.contains(need))) {
                rows.push(Row { kind: "agent", id: agent.id.clone(), agents: Vec::new(), is_off: false, needs });
            }
        }
        rows.iter_mut().filter(|row| row.is_off).for_each(|row| row.needs.clear());
        rows
    }

    fn config(&self) -> &Config {
        &self.document.config
    }

    fn bot(&self, bot: &BotAccount, routes: &[RouteRow]) -> Row {
        let (config, channel) = (self.config(), bot.platform.name);
        let is_own = |route: &&RouteRow| route.channel == channel && bot.id == route.account_id.as_str();
        let heard: Vec<&RouteRow> = routes.iter().filter(is_own).filter(|route| !route.agent_id.is_empty()).collect();
        let agents: BTreeSet<String> = heard.iter().map(|route| route.agent_id.clone()).collect();
        let mut needs = self.tokens(bot);
        needs.extend(self.unset(&bot.path_of("allowFrom")));
        needs.extend(agents.iter().filter_map(|id| self.model(config.agent(id)?, "")));
        let knows_somebody = !bot.common.allow_from.is_empty()
            || config.owners.iter().any(|owner| owner.split(':').next() == Some(channel))
            || self.pairings.iter().any(|it| it.channel == channel && bot.id == it.account_id.as_str());
        let is_private = |route: &&RouteRow| route.place.starts_with("private messages");
        if heard.is_empty() {
            let how =
                format!("{} hears nobody, or has no agent: `guildhall routes` says which key decides", bot.bot_id());
            needs.insert(Need::Change { what: "somebody to answer".to_owned(), how });
        } else if heard.iter().all(is_private) && bot.common.dm_policy == DmPolicy::Pairing && !knows_somebody {
            needs.insert(self.missing_owner());
        }
        let (id, agents) = (bot.bot_id().to_string(), agents.into_iter().collect());
        Row { kind: "bot", id, agents, is_off: !bot.is_enabled(), needs }
    }

    fn job(&self, declared: Declared) -> Row {
        let config = self.config();
        let (goes_to_owners, Declared { job, fault }) = (declared.goes_to_owners(), declared);
        let mut needs =
            BTreeSet::from_iter(config.agent(&job.agent_id).and_then(|agent| self.model(agent, &job.model)));
        needs.extend(fault.map(|fault| Need::Change {
            what: format!("a change to {}", fault.config_path),
            how: format!("In {}, {}: {}", fault.config_path, fault.message, fault.fix),
        }));
        let sender = match &job.address {
            Some(address) => config.channels.account(&address.channel, &address.account_id),
            None if goes_to_owners => {
                needs.extend(self.owner());
                config.owners.iter().find_map(|owner| config.posting_account(&job.agent_id, owner.split(':').next()?))
            }
            None => None,
        };
        needs.extend(sender.into_iter().flat_map(|bot| self.tokens(bot)));
        needs.extend(sender.filter(|bot| !bot.is_enabled()).map(|bot| Need::Change {
            what: format!("the bot {}", bot.bot_id()),
            how: format!("Set {} to true", bot.path_of("enabled")),
        }));
        let (kind, id) = if job.heartbeat.is_some() { ("heartbeat", job.agent_id.clone()) } else { ("job", job.id) };
        Row { kind, id, agents: vec![job.agent_id], is_off: job.disabled, needs }
    }

    /// What is missing before an owner can be told anything.
    pub fn owner(&self) -> Option<Need> {
        self.unset("owners").next().or_else(|| (!self.config().can_tell_an_owner()).then(|| self.missing_owner()))
    }

    fn missing_owner(&self) -> Need {
        if self.has_proposed_owner { Need::Patch } else { Need::Owner }
    }

    fn tokens(&self, bot: &BotAccount) -> BTreeSet<Need> {
        let need = |(token, (key, _)): (&Option<Secret>, &(&str, &str))| match token {
            Some(token) => self.secret(token),
            None => Some(Need::Change {
                what: format!("a {key}"),
                how: format!("Run `guildhall channels add {} --account {}`", bot.platform.name, bot.id),
            }),
        };
        bot.tokens.iter().zip(bot.platform.all_tokens()).filter_map(need).collect()
    }

    fn secret(&self, secret: &Secret) -> Option<Need> {
        secret.variables().into_iter().find(|name| self.document.env().get(name).is_none()).map(Need::Secret)
    }

    fn unset(&self, path: &str) -> impl Iterator<Item = Need> + use<> {
        let unset = self.document.unset_variables().iter().filter(|variable| variable.config_path.starts_with(path));
        unset.map(|variable| Need::Variable(variable.name.clone())).collect::<Vec<_>>().into_iter()
    }

    /// What the first model lacks, unless some model of the chain can be used. `chosen` is a job's own, or empty.
    fn model(&self, agent: &Agent, chosen: &str) -> Option<Need> {
        let (config, env) = (self.config(), self.document.env());
        let names = match chosen {
            "" => config.models_in(agent, env, catalogue::today()),
            chosen => vec![chosen.to_owned()],
        };
        let lacks = |name: &String| {
            let mut unset = self.document.unset_variables().iter();
            if let Some(variable) = unset.find(|variable| name.contains(&format!("${{{}}}", variable.name))) {
                return Some(Need::Variable(variable.name.clone()));
            }
            match config.model(name, env) {
                Ok(model) => model.api_keys.iter().map(|key| self.secret(key)).reduce(|one, next| next.and(one))?,
                Err(unknown) => Some(Need::Change {
                    what: self.document.conceal(&format!("a way to reach {name}")),
                    how: self.document.conceal(&format!("For {name}, {}; or name another model", unknown.fix())),
                }),
            }
        };
        let is_demo = names.first().is_some_and(|name| name == catalogue::DEMO_MODEL);
        names.iter().filter(|_| !is_demo).map(lacks).reduce(|one, next| next.and(one)).unwrap_or(Some(Need::AnyModel))
    }
}
