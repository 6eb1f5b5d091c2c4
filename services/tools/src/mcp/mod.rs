//! The MCP servers: starting them, and calling their tools.

mod connect;
mod failure;
mod life_cycle;
mod link;
pub mod oauth;
mod tool;
mod tool_list;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use guildhall_config::{Home, McpServer};
use guildhall_policy::ToolPolicy;
use parking_lot::Mutex;
use tracing::warn;

use self::connect::Connection;
use self::failure::Failure;
pub use self::link::CallError;
pub use self::tool::{READ_RESOURCE, RemoteTool, full_name, plain_name, prefix};
use self::tool_list::Listed;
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
    /// A line on each server that wants a sign-in. It goes into the prompt, so it has none of the server's own words.
    pub sign_ins: Vec<String>,
    /// What is wrong with the lists of servers that do answer.
    pub flaws: Vec<String>,
    /// Whether any server was asked. If so, the next listing may differ.
    pub has_servers: bool,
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
        why: Failure,
        since: Option<Instant>,
    },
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
        let lists = usable.map(async |(name, written)| (name, self.tools_of(home, settings, name, written).await));
        let mut listing = Listing::default();
        for (name, listed) in join_all(lists).await {
            listing.has_servers = true;
            match listed {
                Ok(listed) => {
                    listing.tools.extend(listed.tools);
                    listing.flaws.extend(listed.problem);
                }
                Err(why) => {
                    if matches!(why, Failure::SignIn { .. }) {
                        listing.sign_ins.push(Failure::SignIn { scope: None }.describe(name));
                    }
                    listing.problems.push(why.describe(name));
                }
            }
        }
        listing
    }

    /// The same, with the tools of the other servers that are up, so that an operator can see why they are not allowed.
    pub async fn list_all(&self, home: &Home, settings: &Arc<Settings>, policy: &ToolPolicy) -> Listing {
        let mut listing = self.list(home, settings, policy).await;
        listing.problems.append(&mut listing.flaws);
        for (name, written) in &settings.config().tools.mcp {
            match self.ensure(home, settings, name, written).state() {
                _ if policy.may_allow_prefix(&prefix(name)) => {}
                State::Up(connection) => listing.tools.extend(connection.tools.current().await.tools),
                State::Down { why, .. } => listing.problems.push(why.describe(name)),
                State::Starting(_) => {}
            }
        }
        listing
    }

    pub async fn find(&self, home: &Home, settings: &Arc<Settings>, tool: &str) -> Result<Arc<RemoteTool>, ToolError> {
        for (name, written) in settings.config().tools.mcp.iter().filter(|(name, _)| tool.starts_with(&prefix(name))) {
            let listed = self.tools_of(home, settings, name, written).await;
            let listed = listed.map_err(|why| ToolError::Failed(why.describe(name)))?;
            if let Some(entry) = listed.tools.into_iter().find(|entry| entry.name == tool) {
                return Ok(entry);
            }
        }
        Err(ToolError::refused(format!("there is no tool {tool:?}")))
    }

    async fn tools_of(
        &self,
        home: &Home,
        settings: &Arc<Settings>,
        name: &str,
        written: &McpServer,
    ) -> Result<Listed, Failure> {
        let server = self.ensure(home, settings, name, written);
        loop {
            match server.state() {
                State::Up(connection) => return Ok(connection.tools.current().await),
                State::Starting(since) if since.elapsed() < START_WAIT => {}
                State::Starting(_) => return Err(Failure::other("it is still starting")),
                State::Down { why, .. } => return Err(why),
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Starts a server that is new, has changed, has ended or hung, or failed a while ago.
    fn ensure(&self, home: &Home, settings: &Arc<Settings>, name: &str, written: &McpServer) -> Arc<Server> {
        let fingerprint = connect::fingerprint(home, settings, name, written);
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
                    let why = why.masked(&settings.redactor);
                    warn!("{}", why.describe(&name));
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
