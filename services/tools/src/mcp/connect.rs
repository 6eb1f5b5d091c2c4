//! Starting a server, or dialling one.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::{Home, McpServer};
use guildhall_policy::hidden_from_servers;
use rmcp::service::{ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tokio::process::Command;

use super::failure::Failure;
use super::life_cycle::{self, Client, Session};
use super::link::Link;
use super::oauth::{Account, SigningClient};
use super::tool::plain_name;
use super::tool_list::ToolList;
use crate::output::ToolError;
use crate::sandbox::{Spec, paths};
use crate::settings::Settings;
use crate::{net, text};

/// A first start may download the server.
const START_TIME: Duration = Duration::from_secs(120);

/// The server ends when this is dropped, and its calls have ended.
pub struct Connection {
    link: Arc<Link>,
    pub tools: ToolList,
}

impl Connection {
    pub fn has_ended(&self) -> bool {
        self.link.has_ended()
    }
}

/// Differs whenever the server would be started differently. So every replica notices a sign-in by itself.
pub fn fingerprint(home: &Home, settings: &Settings, name: &str, written: &McpServer) -> String {
    let secrets = written.env.values().chain(written.headers.values()).chain(&written.oauth.client_secret);
    let secrets: Vec<_> = secrets.map(|it| settings.secret(it).ok()).collect();
    let mut outside = hidden_from_servers(home, settings.config());
    outside.retain(|path| !path.starts_with(home.root()));
    let sign_in = Account::of(home, settings, name, written).ok().and_then(|account| account.sign_in_id());
    text::sha256(format!("{written:?}{secrets:?}{outside:?}{sign_in:?}"))
}

pub async fn open(home: &Home, settings: &Settings, name: &str, written: &McpServer) -> Result<Connection, Failure> {
    let open = async {
        let start = |mode| start(home, settings, name, written, mode);
        let (mut session, mut process) = start(life_cycle::first_try()).await?;
        if let Err(error) = &session
            && Failure::of_access(life_cycle::cause(error)).is_none()
        {
            (session, process) = start(life_cycle::second_try(error)).await?;
        }
        let session = session.map_err(|error| match &written.command {
            Some(_) => Failure::other(format!("{}; see {}", life_cycle::cause(&error), log_file(home, name).display())),
            None => Failure::of(life_cycle::cause(&error)),
        })?;
        // `ToolList` decides when a list is old, and must hear of a failure to get a new one.
        session.peer().set_response_cache_config(ClientCacheConfig::disabled()).await;
        let time_limit = Duration::from_secs(written.timeout_seconds.unwrap_or(60).into());
        let link = Arc::new(Link::new(name, session, time_limit, process));
        let tools = ToolList::new(link.clone()).await.map_err(|error| Failure::of(&error))?;
        Ok(Connection { link, tools })
    };
    tokio::time::timeout(START_TIME, open).await.map_err(|_| Failure::other("it did not start in two minutes"))?
}

/// One try, and the id of the process if there is one. The outer error is one that a second try would meet again.
async fn start(
    home: &Home,
    settings: &Settings,
    name: &str,
    written: &McpServer,
    mode: ClientLifecycleMode,
) -> Result<(Result<Session, ClientInitializeError>, Option<u32>), ToolError> {
    if let Some(program) = &written.command {
        let command = command(home, settings, &folder(home, name), program, written)?;
        let errors = Stdio::from(std::fs::File::create(log_file(home, name)).map_err(ToolError::failed)?);
        let (child, _) = TokioChildProcess::builder(command).stderr(errors).spawn().map_err(ToolError::failed)?;
        let process = child.id();
        return Ok((Client::default().serve_with_lifecycle(child, mode).await, process));
    }
    let headers = net::headers(&written.headers, settings)?;
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    let how = StreamableHttpClientTransportConfig::with_uri(written.url.as_deref().unwrap_or_default());
    let client = SigningClient::new(Account::of(home, settings, name, written)?);
    let transport = StreamableHttpClientTransport::with_client(client, how.custom_headers(headers));
    Ok((Client::default().serve_with_lifecycle(transport, mode).await, None))
}

fn folder(home: &Home, name: &str) -> PathBuf {
    home.data().join("mcp").join(plain_name(name))
}

fn log_file(home: &Home, name: &str) -> PathBuf {
    folder(home, name).with_extension("log")
}

fn command(
    home: &Home,
    settings: &Settings,
    folder: &Path,
    program: &str,
    written: &McpServer,
) -> Result<Command, ToolError> {
    std::fs::create_dir_all(folder).map_err(ToolError::failed)?;
    let own = folder.display().to_string();
    let search_path = std::env::var("PATH").unwrap_or_else(|_| paths::SEARCH_PATH.to_owned());
    let mut env = vec![("PATH".to_owned(), search_path), ("HOME".to_owned(), own.clone()), ("TMPDIR".to_owned(), own)];
    for (name, secret) in &written.env {
        env.push((name.clone(), settings.secret(secret)?));
    }
    if written.confine == Some(false) {
        let mut command = Command::new(program);
        command.args(&written.args).env_clear().envs(env).current_dir(folder);
        return Ok(command);
    }
    let hidden: Vec<PathBuf> =
        hidden_from_servers(home, settings.config()).iter().map(|path| paths::real(path)).collect();
    let mut write = paths::all_but(Path::new("/"), &hidden);
    write.push(folder.to_owned());
    let (program, args, cwd) = (program.to_owned(), written.args.clone(), folder.to_owned());
    let confined = Spec { program, args, env, cwd, write }.confined();
    confined.map_err(|why| ToolError::failed(format!("{why}. To run it without the sandbox, set `confine: false`")))
}
