//! Starting a server, or dialling one, and learning its tools.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::{Access, Audience, Config, Home, McpServer, Mode};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;
use tracing::warn;

use super::link::Link;
use super::remote;
use crate::sandbox::{Spec, paths};
use crate::tool::{Entry, ToolError};
use crate::toolbox::Settings;
use crate::{net, text};

/// A first start may download the server.
const START_TIME: Duration = Duration::from_secs(120);
const MAX_TOOLS: usize = 200;

/// The server ends when this is dropped.
pub struct Connection {
    service: RunningService<RoleClient, ()>,
    link: Arc<Link>,
    pub tools: Vec<Arc<Entry>>,
}

impl Connection {
    pub fn has_ended(&self) -> bool {
        self.service.is_closed() || self.link.has_ended()
    }
}

/// Differs whenever the server would be started differently.
pub fn recipe(home: &Home, settings: &Settings, written: &McpServer) -> String {
    let secrets: Vec<_> =
        written.env.values().chain(written.headers.values()).map(|it| settings.secret(it).ok()).collect();
    let mut outside = out_of_reach(home, settings.config());
    outside.retain(|path| !path.starts_with(home.root()));
    text::sha256(format!("{written:?}{secrets:?}{outside:?}"))
}

pub async fn open(home: &Home, settings: &Settings, name: &str, written: &McpServer) -> Result<Connection, ToolError> {
    let open = async {
        let mut process = None;
        let service = match (&written.command, &written.url) {
            (Some(program), _) => {
                let folder = home.data().join("mcp").join(remote::plain_name(name));
                let command = command(home, settings, &folder, program, written)?;
                let log = folder.with_extension("log");
                let errors = Stdio::from(std::fs::File::create(&log).map_err(ToolError::failed)?);
                let (child, _) =
                    TokioChildProcess::builder(command).stderr(errors).spawn().map_err(ToolError::failed)?;
                process = child.id();
                ().serve(child).await.map_err(|error| ToolError::failed(format!("{error}; see {}", log.display())))?
            }
            (None, url) => {
                let headers = net::headers(&written.headers, settings)?;
                let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
                let how = StreamableHttpClientTransportConfig::with_uri(url.as_deref().unwrap_or_default());
                let client = settings.fetcher()?.open_client().clone();
                let transport = StreamableHttpClientTransport::with_client(client, how.custom_headers(headers));
                ().serve(transport).await.map_err(ToolError::failed)?
            }
        };
        let offered = service.list_all_tools().await.map_err(ToolError::failed)?;
        let patience = Duration::from_secs(written.timeout_seconds.unwrap_or(60).into());
        let link = Arc::new(Link::new(name, service.peer().clone(), patience, process));
        if offered.len() > MAX_TOOLS {
            warn!("the MCP server {name} has {} tools, and only its first {MAX_TOOLS} are offered", offered.len());
        }
        let mut tools: Vec<Arc<Entry>> = Vec::new();
        for tool in offered.into_iter().take(MAX_TOOLS) {
            let entry = remote::entry(link.clone(), tool);
            if tools.iter().all(|known| known.name != entry.name) {
                tools.push(Arc::new(entry));
            }
        }
        Ok(Connection { service, link, tools })
    };
    tokio::time::timeout(START_TIME, open).await.map_err(|_| ToolError::failed("it did not start in two minutes"))?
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
    let hidden: Vec<PathBuf> = out_of_reach(home, settings.config()).iter().map(|path| paths::real(path)).collect();
    let mut write = paths::all_but(Path::new("/"), &hidden);
    write.push(folder.to_owned());
    let (program, args, cwd) = (program.to_owned(), written.args.clone(), folder.to_owned());
    let confined = Spec { program, args, env, cwd, read: Vec::new(), write, limits: None }.confined();
    confined.map_err(|why| ToolError::failed(format!("{why}. With `confine: false` it runs unconfined")))
}

/// What a server that reads and writes files must not reach for an agent: secrets, workspaces, rules, guarded numbers.
fn out_of_reach(home: &Home, config: &Config) -> Vec<PathBuf> {
    let mut paths = vec![home.root().to_owned()];
    for agent in &config.agents.list {
        let access = Access::new(home, config, agent, &Audience::Owner);
        let guarded = config.tools.guarded_numbers.iter().chain(&agent.tools.guarded_numbers);
        let files = guarded.map(|guard| guard.file.as_str()).chain(config.rule_files(agent));
        paths.extend(files.filter_map(|file| Some(access.resolve(file, Mode::Read).ok()?.path())));
        paths.extend(access.skill_dirs().iter().map(|skills| skills.path.clone()));
        paths.push(access.workspace().to_owned());
    }
    paths
}
