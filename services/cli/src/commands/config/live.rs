//! What `doctor` asks of the running services and of this machine.

use std::collections::HashSet;
use std::path::Path;

use futures::future::join_all;
use futures::{StreamExt, stream};
use guildhall_config::{Config, Document, Env, Home, catalogue};
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{AccountState, GetStatusRequest, ProbeAccountRequest};
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{GetConfigRequest, GetConfigStatusRequest};
use guildhall_proto::runtime::CheckModelsRequest;
use guildhall_router::lint::Finding;
use guildhall_rpc::{Clients, Role};
use rustix::fs::Access;
use tonic::{Code, Status};
use url::Url;

use crate::Cli;

const CONCURRENT_PROBES: usize = 8;
const LOW_DISK_BYTES: u64 = 100 << 20;
const FULL_REDIS_SHARE: f64 = 0.8;
/// Files and variables that only a container has.
const CONTAINER_FILES: [&str; 2] = ["/.dockerenv", "/run/.containerenv"];
const CONTAINER_VARIABLES: [&str; 2] = ["container", "KUBERNETES_SERVICE_HOST"];

#[derive(Default)]
pub struct Checked {
    pub passed: Vec<String>,
    pub findings: Vec<Finding>,
}

/// `document` is the file on disk, if that is sound.
pub async fn check(cli: &Cli, document: Option<&Document>) -> Checked {
    let mut checked = Checked::default();
    let env = cli.env().unwrap_or_default();
    if let Some(document) = document {
        checked.volumes(cli.home(), &document.config);
        checked.loopback_addresses(&document.config, &env);
    }
    match cli.clients() {
        Ok(clients) => checked.services(&clients, document).await,
        Err(failure) => checked.fail("token", "", failure.to_string(), "run `guildhall init`"),
    }
    for finding in &mut checked.findings {
        finding.line = document.and_then(|document| document.line_of(&finding.config_path));
    }
    checked
}

impl Checked {
    fn fail(&mut self, code: &'static str, config_path: &str, message: impl Into<String>, fix: &str) {
        self.findings.push(Finding::warning(code, config_path, message, fix));
    }

    async fn services(&mut self, clients: &Clients, document: Option<&Document>) {
        let answers = join_all(Role::ALL.iter().map(async |&role| (role, clients.check(role).await))).await;
        let up: Vec<Role> = answers.iter().filter(|(_, answer)| answer.is_ok()).map(|(role, _)| *role).collect();
        if up.is_empty() {
            if let Some(document) = document {
                self.models(None, document).await.ok();
            }
            let message = "no service answers, so Redis and the bots' tokens were not checked";
            return self.fail("service-down", "", message, "start them with `guildhall up` or `docker compose up`");
        }
        self.passed.push(format!("{} answer", up.iter().map(|role| role.name()).collect::<Vec<_>>().join(", ")));
        for (role, answer) in answers {
            if let Err(status) = answer {
                self.fail("service-down", "", status.message(), &format!("start it with `guildhall serve {role}`"));
            }
        }
        let mut asked = Vec::new();
        if up.contains(&Role::Gateway) {
            asked.push(self.redis(clients).await);
            asked.push(self.accounts(clients).await);
        }
        if let Some(document) = document {
            if up.contains(&Role::Router) {
                asked.push(self.serving_config(clients, document).await);
            }
            if up.contains(&Role::Runtime) {
                asked.push(self.models(Some(clients), document).await);
            }
        }
        match asked.into_iter().find_map(Result::err) {
            Some(status) if status.code() == Code::Unauthenticated => {
                self.fail(
                    "token",
                    "",
                    status.message(),
                    "set GUILDHALL_TOKEN to the one that the services started with",
                );
            }
            Some(status) => self.fail("check-failed", "", status.message(), "see `guildhall logs`"),
            None => {}
        }
    }

    async fn redis(&mut self, clients: &Clients) -> Result<(), Status> {
        let mut admin = AdminServiceClient::new(clients.channel(Role::Gateway));
        let redis = admin.get_status(GetStatusRequest {}).await?.into_inner().redis.unwrap_or_default();
        if redis.risks.is_empty() {
            self.passed.push(format!("Redis {} keeps what it accepts", redis.version));
        }
        for risk in redis.risks {
            self.fail("redis-durability", "", risk, "change it in Redis's own config, so that it outlasts a restart");
        }
        if redis.max_bytes > 0 && redis.used_bytes as f64 > redis.max_bytes as f64 * FULL_REDIS_SHARE {
            let message = format!("Redis uses {} of its {} MiB", redis.used_bytes >> 20, redis.max_bytes >> 20);
            self.fail("redis-full", "", message, "raise `maxmemory`: new messages are refused when it is full");
        }
        Ok(())
    }

    async fn serving_config(&mut self, clients: &Clients, document: &Document) -> Result<(), Status> {
        let mut router = ConfigServiceClient::new(clients.channel(Role::Router));
        let serving = router.get_config(GetConfigRequest::default()).await?.into_inner();
        if serving.text == document.masked_text() {
            self.passed.push(format!("the file serves, as version {}", serving.version));
            return Ok(());
        }
        let refusal = router.get_config_status(GetConfigStatusRequest {}).await?.into_inner().refusal;
        let message = format!("version {} serves, and it is not this file", serving.version);
        match refusal.and_then(|refusal| refusal.errors.into_iter().next()) {
            Some(error) => self.fail("config-not-serving", "", format!("{message}: {}", error.message), &error.fix),
            None => self.fail("config-not-serving", "", message, "mount this home's whole folder in the router"),
        }
        Ok(())
    }

    async fn accounts(&mut self, clients: &Clients) -> Result<(), Status> {
        let channels = ChannelsServiceClient::new(clients.channel(Role::Gateway));
        let mut accounts = crate::commands::channels::accounts(clients).await?;
        accounts.retain(|account| account.state() != AccountState::Disabled);
        let probes = stream::iter(&accounts).map(async |account| {
            let request =
                ProbeAccountRequest { channel: account.channel.clone(), account_id: account.account_id.clone() };
            (account, channels.clone().probe_account(request).await)
        });
        for (account, probe) in probes.buffered(CONCURRENT_PROBES).collect::<Vec<_>>().await {
            let name = format!("{} account {}", account.channel, account.account_id);
            let mut problems: Vec<String> = match probe {
                Ok(probe) => {
                    probe.into_inner().checks.into_iter().filter(|it| !it.passed).map(|it| it.detail).collect()
                }
                Err(status) => vec![status.message().to_owned()],
            };
            if problems.is_empty() && account.state() == AccountState::Failing {
                problems.push(account.problem.clone());
            }
            if problems.is_empty() {
                self.passed.push(format!("{name} has all that it needs"));
            }
            for problem in problems {
                let path = format!("channels.{}.accounts.{}", account.channel, account.account_id);
                self.fail("account", &path, format!("{name}: {problem}"), "");
            }
        }
        Ok(())
    }

    /// The runtime is asked where it runs, since it may have keys and a network that this process lacks.
    async fn models(&mut self, clients: Option<&Clients>, document: &Document) -> Result<(), Status> {
        let (config, mut asked, mut seen) = (&document.config, HashSet::new(), HashSet::new());
        // Agents with the same models and no keys of their own would get the same answers.
        for agent in &config.agents.list {
            if agent.provider_keys.is_empty() && !asked.insert(config.model_chain(agent)) {
                continue;
            }
            let request = CheckModelsRequest { agent_id: agent.id.clone(), ask_providers: true };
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
                    "" if model.is_served => self.passed.push(format!("model {name} is served by its provider")),
                    "" => self.passed.push(format!("model {name} is set up; `guildhall models test` would try it")),
                    problem => {
                        let path = format!("{}.model", config.agent_path(&agent.id));
                        let model = if name.is_empty() { String::new() } else { format!(", model {name}") };
                        self.fail("model", &path, format!("agent {}{model}: {problem}", agent.id), "");
                    }
                }
            }
        }
        Ok(())
    }

    fn volumes(&mut self, home: &Home, config: &Config) {
        let before = self.findings.len();
        self.writable(home.root(), "");
        self.writable(&home.data(), "");
        for agent in &config.agents.list {
            let path = config.agent_path(&agent.id);
            self.writable(&home.workspace(agent), &format!("{path}.workspace"));
        }
        let free = rustix::fs::statvfs(home.root()).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        if let Some(free) = free.ok().filter(|free| *free < LOW_DISK_BYTES) {
            self.fail("volume", "", format!("the home's disk has {} MiB free", free >> 20), "free some space");
        }
        if self.findings.len() == before {
            self.passed.push("the home and the workspaces can be written".to_owned());
        }
    }

    /// A folder that is not there yet is made at first need, so then its nearest ancestor counts.
    fn writable(&mut self, folder: &Path, config_path: &str) {
        let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
        if !existing.is_dir() || rustix::fs::access(existing, Access::WRITE_OK).is_err() {
            let message = format!("{} is not a folder that this user can write to", existing.display());
            self.fail(
                "volume",
                config_path,
                message,
                "give it to the user that runs the services, and mount it read-write",
            );
        }
    }

    fn loopback_addresses(&mut self, config: &Config, env: &Env) {
        let in_container = CONTAINER_FILES.iter().any(|file| Path::new(file).exists())
            || CONTAINER_VARIABLES.iter().any(|name| env.get(name).is_some());
        // Where the services reach each other over loopback, they share this network, and such an address may be right.
        let services_apart =
            env.get(&Role::Runtime.address_variable()).is_some_and(|at| !is_loopback(&format!("http://{at}")));
        if !in_container || !services_apart {
            return;
        }
        let names = config.agents.list.iter().flat_map(|agent| config.models_in(agent, env, catalogue::today()));
        let models = names.filter_map(|name| config.model(&name, env).ok());
        let mut addresses: Vec<_> =
            models.map(|it| (format!("models.providers.{}.baseUrl", it.provider), Some(it.base_url))).collect();
        addresses.extend(config.tools.mcp.iter().map(|(name, it)| (format!("tools.mcp.{name}.url"), it.url.clone())));
        addresses.extend(
            config.tools.publish.iter().map(|(name, it)| (format!("tools.publish.{name}.url"), it.url.clone())),
        );
        addresses.push(("tools.web.search.baseUrl".to_owned(), config.tools.web.search.base_url.clone()));
        let mut seen = HashSet::new();
        for (path, _) in
            addresses.iter().filter(|(path, url)| url.as_deref().is_some_and(is_loopback) && seen.insert(path))
        {
            let message = format!("{path} is a loopback address, which in a container is the container itself");
            self.fail(
                "loopback-in-container",
                path,
                message,
                "write host.docker.internal as the host, to reach this computer",
            );
        }
    }
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| catalogue::is_loopback(&url))
}
