//! Deciding what may leave a network, and recording it.

use std::net::SocketAddr;
use std::sync::{Arc, Weak};

use guildhall_domain::Speaker;
use guildhall_proto::tools::AuditEvent;
use guildhall_store::Commit;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Keys;
use super::hosts::{REGISTRIES, Target};
use super::names::Names;
use crate::call::Call;
use crate::net::FetchError;
use crate::toolbox::Toolbox;
use crate::{approvals, audit};

const MAX_CONNECTIONS: usize = 256;
/// Different hosts in one visit. Each is a line of the audit log, so none is reached past this.
const MAX_CONTACTS: usize = 500;

/// What a network may reach.
pub enum Reach {
    Nothing,
    /// The hosts that the config lists for the agent, those that an owner approved, and a skill's.
    Listed(Option<SkillReach>),
    /// Whatever passes the address guard, and this test.
    Web(Box<dyn Fn(&Target) -> bool + Send + Sync>),
}

pub struct SkillReach {
    pub hosts: Vec<String>,
    pub keys: Keys,
}

/// Why a connection or a request went nowhere.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    #[error("it is not among the hosts that may be reached from here")]
    Unlisted,
    #[error("a package registry is only for downloads")]
    Upload,
    #[error("no key can be added to a WebSocket; an owner must set holdsKeys in the skill's entry of the config")]
    Upgrade,
    #[error("{0}")]
    Guarded(String),
    #[error("{0}")]
    Unreachable(String),
}

impl From<FetchError> for Denial {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::Refused(why) | FetchError::BadUrl(why) => Self::Guarded(why),
            FetchError::Unreachable(why) | FetchError::NoServer(why) => Self::Unreachable(why),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contact {
    pub target: Target,
    pub denial: Option<Denial>,
}

/// One command's, or one call's, use of a network. It learns of all that the network does meanwhile.
pub struct Visit {
    turn_id: String,
    tool: String,
    contacts: Mutex<Vec<Contact>>,
}

impl Visit {
    pub fn contacts(&self) -> Vec<Contact> {
        self.contacts.lock().clone()
    }

    /// The first host that was reached.
    pub fn reached(&self) -> Option<String> {
        self.contacts.lock().iter().find(|it| it.denial.is_none()).map(|it| it.target.host.clone())
    }
}

pub struct Gate {
    pub toolbox: Arc<Toolbox>,
    pub names: Arc<Names>,
    pub connections: Arc<Semaphore>,
    agent_id: String,
    audience: String,
    reach: Reach,
    visits: Mutex<Vec<Weak<Visit>>>,
    stop: CancellationToken,
}

impl Gate {
    pub fn new(call: &Call, reach: Reach, stop: CancellationToken) -> Self {
        Self {
            toolbox: call.toolbox.clone(),
            names: Arc::default(),
            connections: Semaphore::new(MAX_CONNECTIONS).into(),
            agent_id: call.turn.agent_id.clone(),
            audience: call.turn.audience.clone(),
            reach,
            visits: Mutex::default(),
            stop,
        }
    }

    /// Runs work until it is done or the network is closed.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    pub fn visit(&self, call: &Call) -> Arc<Visit> {
        let (turn_id, tool) = (call.turn.id.clone(), guildhall_domain::tool::canonical_tool(&call.request.name));
        let (visit, mut visits) = (Arc::new(Visit { turn_id, tool, contacts: Mutex::default() }), self.visits.lock());
        visits.retain(|earlier| earlier.strong_count() > 0);
        visits.push(Arc::downgrade(&visit));
        visit
    }

    /// What a command meant by an address that no name led to. `localhost` reaches us as 127.0.0.1.
    pub fn name_of_own(&self, dialled: SocketAddr) -> String {
        let (settings, address) = (self.toolbox.settings(), dialled.ip().to_string());
        let is_named = settings.fetcher().is_ok_and(|fetcher| fetcher.is_allowed("localhost", dialled.port()));
        if is_named && address == "127.0.0.1" { "localhost".to_owned() } else { address }
    }

    /// The keys that are added on the way to a target.
    pub fn keys_for(&self, target: &Target) -> Option<&Keys> {
        let Reach::Listed(Some(skill)) = &self.reach else { return None };
        (!skill.keys.is_empty() && target.is_in(&skill.hosts)).then_some(&skill.keys)
    }

    /// Whether a target may be reached, and then whether for downloads alone.
    pub async fn admit(&self, target: &Target) -> Result<bool, Denial> {
        match self.is_download_only(target).await {
            Err(denial) => Err(self.refuse(target, denial).await),
            admitted => admitted,
        }
    }

    /// The addresses of an admitted target. No other name is ever looked up, so nothing leaves by way of a name server.
    pub async fn resolve(&self, target: &Target) -> Result<Vec<SocketAddr>, Denial> {
        match self.toolbox.settings().fetcher()?.addresses(&target.host, target.port).await {
            Ok(addresses) => self.record(Contact { target: target.clone(), denial: None }).await.map(|()| addresses),
            Err(error) => Err(self.refuse(target, error.into()).await),
        }
    }

    pub async fn refuse(&self, target: &Target, denial: Denial) -> Denial {
        self.record(Contact { target: target.clone(), denial: Some(denial.clone()) }).await.ok();
        denial
    }

    async fn is_download_only(&self, target: &Target) -> Result<bool, Denial> {
        let skill = match &self.reach {
            Reach::Nothing => return Err(Denial::Unlisted),
            Reach::Web(admits) => return admits(target).then_some(false).ok_or(Denial::Unlisted),
            Reach::Listed(skill) => skill,
        };
        let settings = self.toolbox.settings();
        let exec = settings.config().exec(settings.config().agent(&self.agent_id).ok_or(Denial::Unlisted)?);
        if target.is_in(exec.hosts.iter().chain(skill.iter().flat_map(|skill| &skill.hosts))) {
            return Ok(false);
        }
        let approved = approvals::approved_hosts(&self.toolbox.store, &self.agent_id, &self.audience).await;
        let approved = approved.map_err(|error| Denial::Unreachable(error.to_string()))?;
        let has_registries = exec.registries || exec.hosts.iter().chain(&approved).any(|it| it == REGISTRIES);
        match target.is_in(&approved) {
            true => Ok(false),
            false if target.is_registry() && has_registries => Ok(true),
            false => Err(Denial::Unlisted),
        }
    }

    /// Tells the visits, and the audit log if it is news to one. What can't be logged does not happen.
    async fn record(&self, contact: Contact) -> Result<(), Denial> {
        let visits: Vec<Arc<Visit>> = self.visits.lock().iter().filter_map(Weak::upgrade).collect();
        let is_news = |visit: &&Arc<Visit>| !visit.contacts.lock().contains(&contact);
        let Some(latest) = visits.iter().rfind(is_news) else {
            return if visits.is_empty() { Err(Denial::Unlisted) } else { Ok(()) };
        };
        if latest.contacts.lock().len() >= MAX_CONTACTS {
            return Err(Denial::Guarded(format!("{MAX_CONTACTS} hosts have been asked for, which is the limit")));
        }
        let mut commit = Commit::new();
        audit::add(&mut commit, self.event(latest, &contact));
        let logged = commit.run(&self.toolbox.store).await;
        logged.map_err(|error| Denial::Unreachable(format!("the audit log can't be written: {error}")))?;
        for visit in visits.iter().filter(is_news) {
            visit.contacts.lock().push(contact.clone());
        }
        Ok(())
    }

    fn event(&self, visit: &Visit, Contact { target, denial }: &Contact) -> AuditEvent {
        let mut detail = json!({"host": target.host, "port": target.port});
        if let Some(denial) = denial {
            detail["result"] = denial.to_string().into();
        }
        let outcome = match denial {
            None => "ok",
            Some(Denial::Unreachable(_)) => "failed",
            Some(_) => "refused",
        };
        AuditEvent {
            kind: "network".to_owned(),
            actor: Speaker::Agent(self.agent_id.as_str().into()).to_string(),
            agent_id: self.agent_id.clone(),
            audience: self.audience.clone(),
            turn_id: visit.turn_id.clone(),
            action: visit.tool.clone(),
            outcome: outcome.to_owned(),
            detail: detail.to_string(),
            create_time: None,
        }
    }
}
