//! The MCP servers: starting them, and calling their tools.

mod connect;
mod link;
mod tool;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use guildhall_config::{Home, McpServer};
use guildhall_policy::ToolPolicy;
use parking_lot::Mutex;
use tracing::warn;

use self::connect::Connection;
pub use self::link::CallError;
pub use self::tool::{RemoteTool, plain_name, prefix};
use crate::output::ToolError;
use crate::settings::Settings;

/// How long to wait before a server that failed is started again.
const RETRY: Duration = Duration::from_secs(10);
/// How long a turn waits for a server that is starting.
const START_WAIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Servers(Mutex<HashMap<String, Arc<Server>>>);

/// The tools of the servers that answer, and what is wrong with the others.
#[derive(Default)]
pub struct Listing {
    pub tools: Vec<Arc<RemoteTool>>,
    pub problems: Vec<String>,
}

struct Server {
    /// All that it was started from. When that changes, it is started again.
    fingerprint: String,
    state: Mutex<State>,
}

#[derive(Clone)]
enum State {
    Starting(Instant),
    Up(Arc<Connection>),
    /// `None` while another try is under way, for which no turn waits.
    Down {
        why: String,
        since: Option<Instant>,
    },
}

fn not_answering(server: &str, why: &str) -> String {
    format!("the MCP server {server} (tools.mcp.{server}) does not answer: {why}")
}

impl Servers {
    /// Starts each server that the config names, and ends the others.
    pub fn apply(&self, home: &Home, settings: &Arc<Settings>) {
        let named = &settings.config().tools.mcp;
        self.0.lock().retain(|name, _| named.contains_key(name));
        for (name, written) in named {
            self.ensure(home, settings, name, written);
        }
    }

    /// What the servers offer whose tools this policy could allow. The other servers are not waited for.
    pub async fn list(&self, home: &Home, settings: &Arc<Settings>, policy: &ToolPolicy) -> Listing {
        let usable = settings.config().tools.mcp.iter().filter(|(name, _)| policy.may_allow_prefix(&prefix(name)));
        let mut listing = Listing::default();
        for connection in join_all(usable.map(|(name, written)| self.connection(home, settings, name, written))).await {
            match connection {
                Ok(connection) => listing.tools.extend(connection.tools.iter().cloned()),
                Err(why) => listing.problems.push(why),
            }
        }
        listing
    }

    /// The same, with the tools of the other servers that are up, so that an operator can see why they are not allowed.
    pub async fn list_all(&self, home: &Home, settings: &Arc<Settings>, policy: &ToolPolicy) -> Listing {
        let mut listing = self.list(home, settings, policy).await;
        for (name, written) in &settings.config().tools.mcp {
            let is_offered = policy.may_allow_prefix(&prefix(name));
            match self.ensure(home, settings, name, written).state() {
                State::Up(connection) if is_offered => listing.problems.extend(connection.left_out.clone()),
                State::Up(connection) => listing.tools.extend(connection.tools.iter().cloned()),
                State::Down { why, .. } if !is_offered => listing.problems.push(not_answering(name, &why)),
                State::Down { .. } | State::Starting(_) => {}
            }
        }
        listing
    }

    pub async fn find(&self, home: &Home, settings: &Arc<Settings>, tool: &str) -> Result<Arc<RemoteTool>, ToolError> {
        for (name, written) in settings.config().tools.mcp.iter().filter(|(name, _)| tool.starts_with(&prefix(name))) {
            let connection = self.connection(home, settings, name, written).await.map_err(ToolError::Failed)?;
            if let Some(entry) = connection.tools.iter().find(|entry| entry.name == tool) {
                return Ok(entry.clone());
            }
        }
        Err(ToolError::refused(format!("there is no tool {tool:?}")))
    }

    async fn connection(
        &self,
        home: &Home,
        settings: &Arc<Settings>,
        name: &str,
        written: &McpServer,
    ) -> Result<Arc<Connection>, String> {
        let server = self.ensure(home, settings, name, written);
        loop {
            let why = match server.state() {
                State::Up(connection) => return Ok(connection),
                State::Starting(since) if since.elapsed() < START_WAIT => None,
                State::Starting(_) => Some("it is still starting".to_owned()),
                State::Down { why, .. } => Some(why),
            };
            match why {
                Some(why) => return Err(not_answering(name, &why)),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }

    /// Starts a server that is new, has changed, has ended or hung, or failed a while ago.
    fn ensure(&self, home: &Home, settings: &Arc<Settings>, name: &str, written: &McpServer) -> Arc<Server> {
        let fingerprint = connect::fingerprint(home, settings, written);
        let mut servers = self.0.lock();
        let known = servers.get(name).filter(|server| server.fingerprint == fingerprint);
        let state = match known.map(|server| (server, server.state())) {
            None => State::Starting(Instant::now()),
            Some((_, State::Up(connection))) if connection.has_ended() => State::Starting(Instant::now()),
            Some((_, State::Down { why, since: Some(since) })) if since.elapsed() >= RETRY => {
                State::Down { why, since: None }
            }
            Some((server, _)) => return server.clone(),
        };
        let server = Arc::new(Server { fingerprint, state: Mutex::new(state) });
        servers.insert(name.to_owned(), server.clone());
        let (started, home, settings, name, written) =
            (server.clone(), home.clone(), settings.clone(), name.to_owned(), written.clone());
        tokio::spawn(async move {
            let state = match connect::open(&home, &settings, &name, &written).await {
                Ok(connection) => State::Up(Arc::new(connection)),
                Err(why) => {
                    let why = settings.redactor.mask_known(why.to_string());
                    warn!("the MCP server {name} does not answer: {why}");
                    State::Down { why, since: Some(Instant::now()) }
                }
            };
            *started.state.lock() = state;
        });
        server
    }
}

impl Server {
    fn state(&self) -> State {
        self.state.lock().clone()
    }
}
