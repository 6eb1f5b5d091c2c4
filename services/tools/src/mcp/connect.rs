//! Starting a server, or dialling one, and learning its tools.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::{Home, McpServer};
use guildhall_policy::hidden_from_servers;
use guildhall_text::first_bytes;
use rmcp::model::Tool;
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;
use tracing::warn;

use super::link::Link;
use super::tool::{RemoteTool, plain_name};
use crate::output::ToolError;
use crate::sandbox::{Spec, paths};
use crate::settings::Settings;
use crate::{net, text};

/// A first start may download the server.
const START_TIME: Duration = Duration::from_secs(120);
const MAX_TOOLS: usize = 200;
/// A list of tools that outgrew a gRPC message would fail every turn of the agents that hold one of them.
const MAX_SCHEMAS_BYTES: usize = 2 << 20;

/// The server ends when this is dropped.
pub struct Connection {
    service: RunningService<RoleClient, ()>,
    link: Arc<Link>,
    pub tools: Vec<Arc<RemoteTool>>,
    /// Says which of its tools are not offered, if any are not.
    pub left_out: Option<String>,
}

impl Connection {
    pub fn has_ended(&self) -> bool {
        self.service.is_closed() || self.link.has_ended()
    }
}

/// Differs whenever the server would be started differently.
pub fn fingerprint(home: &Home, settings: &Settings, written: &McpServer) -> String {
    let secrets: Vec<_> =
        written.env.values().chain(written.headers.values()).map(|it| settings.secret(it).ok()).collect();
    let mut outside = hidden_from_servers(home, settings.config());
    outside.retain(|path| !path.starts_with(home.root()));
    text::sha256(format!("{written:?}{secrets:?}{outside:?}"))
}

pub async fn open(home: &Home, settings: &Settings, name: &str, written: &McpServer) -> Result<Connection, ToolError> {
    let open = async {
        let mut process = None;
        let service = match (&written.command, &written.url) {
            (Some(program), _) => {
                let folder = home.data().join("mcp").join(plain_name(name));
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
        let time_limit = Duration::from_secs(written.timeout_seconds.unwrap_or(60).into());
        let link = Arc::new(Link::new(name, service.peer().clone(), time_limit, process));
        let (offered, left_out) = within_bounds(name, offered);
        left_out.iter().for_each(|left_out| warn!("{left_out}"));
        let mut tools: Vec<Arc<RemoteTool>> = Vec::new();
        for tool in offered {
            let entry = RemoteTool::new(link.clone(), tool);
            if tools.iter().all(|known| known.name != entry.name) {
                tools.push(Arc::new(entry));
            }
        }
        Ok(Connection { service, link, tools, left_out })
    };
    tokio::time::timeout(START_TIME, open).await.map_err(|_| ToolError::failed("it did not start in two minutes"))?
}

fn within_bounds(server: &str, offered: Vec<Tool>) -> (Vec<Tool>, Option<String>) {
    let (mut places, mut room) = (MAX_TOOLS, MAX_SCHEMAS_BYTES);
    let (kept, others): (Vec<_>, Vec<_>) = offered.into_iter().partition(|tool| {
        let bytes = serde_json::to_string(&tool.input_schema).map_or(usize::MAX, |schema| schema.len());
        let fits = places > 0 && bytes <= room;
        if fits {
            (places, room) = (places - 1, room - bytes);
        }
        fits
    });
    let left_out = others.first().map(|first| {
        format!(
            "the MCP server {server} has over {MAX_TOOLS} tools or 2 MiB of schemas, which leaves out {} of them, \
             beginning with {:?}; start it with fewer tools",
            others.len(),
            first_bytes(&first.name, 64)
        )
    });
    (kept, left_out)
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
    let confined = Spec { program, args, env, cwd, read: Vec::new(), write, limits: None }.confined();
    confined.map_err(|why| ToolError::failed(format!("{why}. To run it without the sandbox, set `confine: false`")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value};

    use super::*;

    #[test]
    fn a_tool_with_a_huge_schema_is_left_out_by_name_and_the_others_stay() {
        let tool = |(name, bytes): (&'static str, usize)| {
            Tool::new(name, "", Map::from_iter([("description".to_owned(), Value::from("a".repeat(bytes)))]))
        };
        let (kept, left_out) = within_bounds("s", [("a", 9), ("huge", 3 << 20), ("b", 9)].map(tool).into());
        assert_eq!(kept.iter().map(|tool| &*tool.name).collect::<Vec<_>>(), ["a", "b"]);
        assert!(left_out.unwrap().contains("1 of them, beginning with \"huge\""));
    }
}
