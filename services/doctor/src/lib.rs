//! Lint and the live checks, put together from every service's own. The CLI and the console both show them.
//!
//! This is a library and not a role. The CLI calls it, and hands it to the console as a [`guildhall_rpc::Doctor`].

mod files;
mod live;
mod machine;
mod paths;

use guildhall_config::{ConfigErrors, Document, Env, Home};
use guildhall_proto::router::GetConfigStatusRequest;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_report::{Checkup, Depth, Finding};
use guildhall_rpc::{Clients, Role};

/// An application's check of its own files in the home.
pub type ApplicationCheck = fn(&Home, &Document) -> Vec<Finding>;

/// How much of the home a process can count on seeing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HomeAccess {
    /// All of it, as the CLI and `guildhall up` do.
    Whole,
    /// Perhaps none of it. Under compose the gateway has the home read-only and without the workspaces. Under
    /// Kubernetes it has no home, and none of the other roles' secrets.
    Partial,
}

/// The checks for one home.
#[derive(Clone)]
pub struct Checks {
    pub home: Home,
    pub access: HomeAccess,
    pub applications: &'static [ApplicationCheck],
}

impl Checks {
    /// Reads the config file and `.env` as they are now.
    pub fn load(&self) -> Result<Document, ConfigErrors> {
        Document::load(&self.home, &Env::load(&self.home)?)
    }

    /// Checks the config and the files beside it. It needs no server, and writes nothing.
    pub fn lint(&self, loaded: &Result<Document, ConfigErrors>) -> Vec<Finding> {
        match loaded {
            Ok(document) => files::check(&self.home, document, self.access, self.applications),
            Err(errors) => errors.iter().cloned().map(Finding::from).collect(),
        }
    }

    /// Checks this machine and the running services. `document` is `None` if the config has errors, and `clients` is
    /// the reason why there are none if the token is missing.
    pub async fn live(&self, document: Option<&Document>, clients: Result<&Clients, String>) -> Checkup {
        let mut checkup = Checkup::default();
        if let Some(document) = document {
            if self.access == HomeAccess::Whole {
                machine::check_volumes(&self.home, &document.config, &mut checkup);
            }
            checkup.findings.extend(machine::loopback_addresses(&document.config, document.env()));
        }
        match clients {
            Ok(clients) => live::check(clients, document, self.access, &mut checkup).await,
            Err(cause) => checkup.findings.push(Finding::warning("token", cause, "run `guildhall init`")),
        }
        for finding in &mut checkup.findings {
            finding.line = document.and_then(|document| document.line_of(&finding.config_path));
        }
        checkup
    }
}

#[tonic::async_trait]
impl guildhall_rpc::Doctor for Checks {
    async fn check(&self, depth: Depth, serving: &Document, clients: &Clients) -> Checkup {
        let is_partial = self.access == HomeAccess::Partial;
        let mut findings = if is_partial { router_findings(clients).await } else { Vec::new() };
        let (checks, serving) = (self.clone(), serving.clone());
        // Lint reads files and routes many made-up messages, so it stays off the role's own threads.
        let linting = tokio::task::spawn_blocking(move || {
            let loaded = if is_partial { Ok(serving) } else { checks.load() };
            (checks.lint(&loaded), loaded.ok())
        });
        let (linted, document) = linting.await.unwrap_or_else(|error| (vec![live::check_failed(error)], None));
        findings.extend(linted);
        let live = match depth {
            Depth::Lint => Checkup::default(),
            Depth::Live => self.live(document.as_ref(), Ok(clients)).await,
        };
        findings.extend(live.findings);
        Checkup { passed: live.passed, findings, is_partial }
    }
}

/// What the router's own lint finds. The router always sees the config file, `.env` and the workflows.
async fn router_findings(clients: &Clients) -> Vec<Finding> {
    let mut router = ConfigServiceClient::new(clients.channel(Role::Router));
    match router.get_config_status(GetConfigStatusRequest {}).await {
        Ok(status) => {
            let status = status.into_inner();
            let errors = status.refusal.into_iter().flat_map(|refusal| refusal.errors);
            errors.chain(status.warnings).map(Finding::from).collect()
        }
        Err(status) => vec![live::check_failed(status.message())],
    }
}
