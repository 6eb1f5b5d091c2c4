//! A server's tools, kept up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use guildhall_text::first_bytes;
use rmcp::model::{ErrorCode, SubscriptionFilter, Tool};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use super::failure::Failure;
use super::life_cycle::Client;
use super::link::Link;
use super::tool::RemoteTool;
use crate::redact;

const MAX_TOOLS: usize = 200;
/// A list of tools that outgrew a gRPC message would fail every turn of the agents that hold one of them.
const MAX_SCHEMAS_BYTES: usize = 2 << 20;
/// A list is asked for again at this age, since an announcement can be lost, and some servers make none.
const MAX_AGE: Duration = Duration::from_secs(5 * 60);
/// A server that announces no changes may ask for a shorter age, down to this.
const LEAST_AGE: Duration = Duration::from_secs(10);
/// How long a turn waits for a new list, before it goes on with the old one.
const LIST_TIME: Duration = Duration::from_secs(5);
/// How long the old list then serves.
const AGE_AFTER_FAILURE: Duration = Duration::from_secs(60);
const LISTEN_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Listed {
    pub tools: Vec<Arc<RemoteTool>>,
    /// Says which of the server's tools are not offered, or why the list may be out of date.
    pub problem: Option<String>,
    good_until: Instant,
}

pub struct ToolList {
    link: Arc<Link>,
    /// Held while the server is asked, so that callers who come together ask once.
    listed: Mutex<Listed>,
    _listening: Option<AbortOnDropHandle<()>>,
}

impl ToolList {
    pub async fn new(link: Arc<Link>) -> Result<Self, ServiceError> {
        let listening = (link.announces_changes() && !link.has_handshake())
            .then(|| AbortOnDropHandle::new(tokio::spawn(listen(link.peer().clone(), link.client().clone()))));
        timeout(LIST_TIME, link.look_for_resources()).await.ok();
        Ok(Self { listed: Mutex::new(fetch(&link).await?), link, _listening: listening })
    }

    pub async fn current(&self) -> Listed {
        let mut listed = self.listed.lock().await;
        // It counts as old until an answer is in, because this caller may be stopped while it waits.
        if self.link.client().take_change() {
            listed.good_until = Instant::now();
        }
        if Instant::now() >= listed.good_until {
            match timeout(LIST_TIME, fetch(&self.link)).await {
                Ok(Ok(new)) => *listed = new,
                Ok(Err(error)) => self.keep_old(&mut listed, &Failure::of(&error)),
                Err(_) => self.keep_old(&mut listed, &Failure::other("it did not list its tools in time")),
            }
        }
        listed.clone()
    }

    fn keep_old(&self, listed: &mut Listed, failure: &Failure) {
        self.link.end_if_signed_out(failure);
        let why = redact::mask_learned(failure.describe(self.link.server()));
        let problem = format!("{why}. Its last list of tools is still in use");
        warn!("{problem}");
        (listed.problem, listed.good_until) = (Some(problem), Instant::now() + AGE_AFTER_FAILURE);
    }
}

async fn fetch(link: &Arc<Link>) -> Result<Listed, ServiceError> {
    let answer = link.peer().list_all_tools_with_cache_hint().await?;
    let asked_for = answer.ttl_ms.filter(|_| !link.announces_changes()).map(Duration::from_millis);
    let good_until = Instant::now() + asked_for.map_or(MAX_AGE, |age| age.clamp(LEAST_AGE, MAX_AGE));
    let (offered, problem) = within_bounds(link.server(), answer.items);
    problem.iter().for_each(|problem| warn!("{problem}"));
    let offered = offered.into_iter().map(|tool| RemoteTool::new(link.clone(), tool));
    let mut tools: Vec<Arc<RemoteTool>> = Vec::new();
    for tool in offered.chain(link.has_resources().then(|| RemoteTool::resource_reader(link.clone()))) {
        if tools.iter().all(|known| known.name != tool.name) {
            tools.push(Arc::new(tool));
        }
    }
    Ok(Listed { tools, problem, good_until })
}

/// Without a handshake, a server announces changes only on a stream that the client has opened for them.
async fn listen(peer: Peer<RoleClient>, client: Client) {
    while !peer.is_transport_closed() {
        match peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
            Ok(mut stream) => {
                // Whatever changed before the stream was open has not been announced.
                client.note_change();
                while let Ok(Some(_)) = stream.next().await {
                    client.note_change();
                }
            }
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return,
            Err(error) => debug!("an MCP server's announcements can't be heard for now: {error}"),
        }
        sleep(LISTEN_PAUSE).await;
    }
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
