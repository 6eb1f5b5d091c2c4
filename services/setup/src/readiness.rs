//! Why an installation whose services all run still can't answer.

use std::collections::HashSet;

use futures::future::try_join_all;
use guildhall_config::catalogue::DEMO_MODEL;
use guildhall_config::{BotAccount, Config};
use guildhall_proto::runtime::{CheckModelsRequest, ModelCheck};
use guildhall_rpc::Clients;
use guildhall_text::{Language, say};
use tonic::Status;

/// Something that set-up has still to provide.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gap {
    NoModel,
    /// None of an agent's models can be used. This is the first of them.
    UnusableModel {
        agent: String,
        model: String,
        problem: String,
    },
    DemoModel,
    /// There are bots, and no owner whom they could reach.
    NoOwner,
}

impl Gap {
    /// Whether messages get no answer until it is mended.
    pub fn stops_answers(&self) -> bool {
        matches!(self, Self::NoModel | Self::UnusableModel { .. })
    }

    pub fn is_about_a_model(&self) -> bool {
        *self != Self::NoOwner
    }

    /// What is wrong, as a sentence. Set-up is the next step for each.
    pub fn describe(&self, language: Language) -> String {
        match self {
            Self::NoModel => say!(language, "gap-no-model"),
            Self::UnusableModel { agent, model, problem } => {
                say!(
                    language,
                    "gap-unusable-model",
                    agent = agent,
                    model = model,
                    problem = problem.trim_end_matches('.')
                )
            }
            Self::DemoModel => say!(language, "gap-demo-model"),
            Self::NoOwner => say!(language, "gap-no-owner"),
        }
    }
}

/// It calls no provider. The runtime is asked, since it may have keys that this process lacks.
pub async fn gaps(clients: &Clients, config: &Config) -> Result<Vec<Gap>, Status> {
    let mut asked = HashSet::new();
    // Agents with the same models and no keys of their own would get the same answer.
    let agents =
        config.agents.list.iter().filter(|it| !it.provider_keys.is_empty() || asked.insert(config.model_chain(it)));
    let checks: Vec<_> = agents.map(|agent| check_models(clients, &agent.id)).collect();
    let mut gaps = Vec::new();
    for gap in try_join_all(checks).await?.into_iter().flatten() {
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }
    if config.channels.accounts().iter().any(BotAccount::is_enabled) && !config.can_tell_an_owner() {
        gaps.push(Gap::NoOwner);
    }
    Ok(gaps)
}

async fn check_models(clients: &Clients, agent: &str) -> Result<Option<Gap>, Status> {
    let request = CheckModelsRequest { agent_id: agent.to_owned(), ask_providers: false };
    Ok(model_gap(agent, &clients.runtime().check_models(request).await?.into_inner().models))
}

fn model_gap(agent: &str, models: &[ModelCheck]) -> Option<Gap> {
    match (models.iter().find(|model| model.problem.is_empty() && model.last_refusal.is_empty()), models.first()) {
        (Some(usable), _) => (usable.name == DEMO_MODEL).then_some(Gap::DemoModel),
        (None, Some(first)) if !first.name.is_empty() => Some(Gap::UnusableModel {
            agent: agent.to_owned(),
            model: first.name.clone(),
            problem: if first.problem.is_empty() { &first.last_refusal } else { &first.problem }.clone(),
        }),
        (None, _) => Some(Gap::NoModel),
    }
}
