//! What `doctor` asks of the running services.

use std::collections::HashSet;
use std::fmt::Display;

use futures::future::join_all;
use futures::{StreamExt, stream};
use guildhall_config::Document;
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{AccountState, AccountStatus, GetStatusRequest, ProbeAccountRequest};
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{GetConfigRequest, GetConfigStatusRequest};
use guildhall_proto::runtime::CheckModelsRequest;
use guildhall_report::{Checkup, Finding};
use guildhall_rpc::{Clients, Role};
use tonic::{Code, Status};

use crate::HomeAccess;

const CONCURRENT_PROBES: usize = 8;
const FULL_REDIS_SHARE: f64 = 0.8;

pub async fn check(clients: &Clients, document: Option<&Document>, access: HomeAccess, checkup: &mut Checkup) {
    let answers = join_all(Role::ALL.iter().map(|&role| clients.check(role))).await;
    let answers: Vec<_> = Role::ALL.iter().copied().zip(answers).collect();
    let up: Vec<Role> = answers.iter().filter(|(_, answer)| answer.is_ok()).map(|(role, _)| *role).collect();
    if up.is_empty() {
        if let Some(document) = document.filter(|_| access == HomeAccess::Whole) {
            models(None, document, checkup).await.ok();
        }
        let message = "no service answers, so Redis and the bots' tokens were not checked";
        let fix = "start them with `guildhall up` or `docker compose up`";
        return checkup.findings.push(Finding::warning("service-down", message, fix));
    }
    checkup.passed.push(format!("{} answer", up.iter().map(|role| role.name()).collect::<Vec<_>>().join(", ")));
    for (role, answer) in answers {
        if let Err(status) = answer {
            let fix = format!("start it with `guildhall serve {role}`");
            checkup.findings.push(Finding::warning("service-down", status.message(), fix));
        }
    }
    let mut results = Vec::new();
    if up.contains(&Role::Gateway) {
        results.push(redis(clients, checkup).await);
        results.push(accounts(clients, checkup).await);
    }
    if let Some(document) = document {
        if up.contains(&Role::Router) && access == HomeAccess::Whole {
            results.push(serving_config(clients, document, checkup).await);
        }
        if up.contains(&Role::Runtime) {
            results.push(models(Some(clients), document, checkup).await);
        }
    }
    checkup.findings.extend(results.into_iter().find_map(Result::err).map(|status| match status.code() {
        Code::Unauthenticated => {
            Finding::warning("token", status.message(), "set GUILDHALL_TOKEN to the one that the services started with")
        }
        _ => check_failed(status.message()),
    }));
}

/// A check that could not be run.
pub fn check_failed(cause: impl Display) -> Finding {
    Finding::warning("check-failed", cause.to_string(), "see `guildhall logs`")
}

async fn redis(clients: &Clients, checkup: &mut Checkup) -> Result<(), Status> {
    let mut admin = AdminServiceClient::new(clients.channel(Role::Gateway));
    let redis = admin.get_status(GetStatusRequest {}).await?.into_inner().redis.unwrap_or_default();
    if redis.risks.is_empty() {
        checkup.passed.push(format!("Redis {} keeps what it accepts", redis.version));
    }
    for risk in redis.risks {
        let fix = "change it in Redis's own config, so that the change survives a restart";
        checkup.findings.push(Finding::warning("redis-durability", risk, fix));
    }
    if redis.max_bytes > 0 && redis.used_bytes as f64 > redis.max_bytes as f64 * FULL_REDIS_SHARE {
        let message = format!("Redis uses {} of its {} MiB", redis.used_bytes >> 20, redis.max_bytes >> 20);
        let fix = "raise `maxmemory`: new messages are refused when it is full";
        checkup.findings.push(Finding::warning("redis-full", message, fix));
    }
    Ok(())
}

async fn serving_config(clients: &Clients, document: &Document, checkup: &mut Checkup) -> Result<(), Status> {
    let mut router = ConfigServiceClient::new(clients.channel(Role::Router));
    let serving = router.get_config(GetConfigRequest::default()).await?.into_inner();
    if serving.text == document.masked_text() {
        checkup.passed.push(format!("the file serves, as version {}", serving.version));
        return Ok(());
    }
    let refusal = router.get_config_status(GetConfigStatusRequest {}).await?.into_inner().refusal;
    let message = format!("version {} serves, and it is not this file", serving.version);
    checkup.findings.push(match refusal.and_then(|refusal| refusal.errors.into_iter().next()) {
        Some(error) => Finding::warning("config-not-serving", format!("{message}: {}", error.message), error.fix),
        None => Finding::warning("config-not-serving", message, "mount this home's whole folder in the router"),
    });
    Ok(())
}

async fn accounts(clients: &Clients, checkup: &mut Checkup) -> Result<(), Status> {
    let mut accounts = guildhall_setup::bot_accounts(clients).await?;
    accounts.retain(|account| account.state() != AccountState::Disabled);
    let probes: Vec<_> = accounts.iter().map(|account| problems_of(account, clients)).collect();
    let problems: Vec<_> = stream::iter(probes).buffered(CONCURRENT_PROBES).collect().await;
    for (account, problems) in accounts.iter().zip(problems) {
        let name = format!("{} account {}", account.channel, account.account_id);
        if problems.is_empty() {
            checkup.passed.push(format!("{name} has all that it needs"));
        }
        for problem in problems {
            let path = format!("channels.{}.accounts.{}", account.channel, account.account_id);
            checkup.findings.push(Finding::warning("account", format!("{name}: {problem}"), "").at(path));
        }
    }
    Ok(())
}

/// Has the gateway ask the platform about one account.
async fn problems_of(account: &AccountStatus, clients: &Clients) -> Vec<String> {
    let request = ProbeAccountRequest { channel: account.channel.clone(), account_id: account.account_id.clone() };
    let mut problems = match ChannelsServiceClient::new(clients.channel(Role::Gateway)).probe_account(request).await {
        Ok(probe) => probe.into_inner().checks.into_iter().filter(|it| !it.passed).map(|it| it.detail).collect(),
        Err(status) => vec![status.message().to_owned()],
    };
    if problems.is_empty() && account.state() == AccountState::Failing {
        problems.push(account.problem.clone());
    }
    problems
}

/// A running runtime does the asking, since it may have keys and a network that this process lacks.
async fn models(clients: Option<&Clients>, document: &Document, checkup: &mut Checkup) -> Result<(), Status> {
    let (config, mut asked, mut seen) = (&document.config, HashSet::new(), HashSet::new());
    for agent in &config.agents.list {
        // Agents with the same models and no keys of their own would get the same answers.
        if agent.provider_keys.is_empty() && !asked.insert(config.model_chain(agent)) {
            continue;
        }
        let request = CheckModelsRequest { agent_id: agent.id.to_string(), ask_providers: true };
        let models = match clients {
            None => guildhall_runtime::check_models(config, document.env(), agent, true).await,
            Some(clients) => match clients.runtime().check_models(request).await {
                // The file is ahead of the serving version, which is a finding of its own.
                Err(status) if status.code() == Code::NotFound => continue,
                answer => answer?.into_inner().models,
            },
        };
        for model in models.into_iter().filter(|model| seen.insert((model.name.clone(), model.problem.clone()))) {
            let name = &model.name;
            match model.problem.as_str() {
                "" if model.is_served => checkup.passed.push(format!("model {name} is served by its provider")),
                "" => checkup.passed.push(format!("model {name} is set up; `guildhall models test` would try it")),
                problem => {
                    let model = if name.is_empty() { String::new() } else { format!(", model {name}") };
                    let finding = Finding::warning("model", format!("agent {}{model}: {problem}", agent.id), "");
                    checkup.findings.push(finding.at(format!("{}.model", config.agent_path(&agent.id))));
                }
            }
        }
    }
    Ok(())
}
