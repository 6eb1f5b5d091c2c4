//! Gathering what a model is given beside the conversation, for a turn and for the replay of one.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use guildhall_config::Agent;
use guildhall_domain::Audience;
use guildhall_proto::common::Turn;
use guildhall_proto::runtime::Exchange;
use guildhall_store::Snapshot;
use jiff::ZonedDateTime;
use tonic::Status;

use crate::Runtime;
use crate::models::Chain;
use crate::peers::Peers;
use crate::prompt::system::{Sources, SystemPrompt};
use crate::prompt::{Picture, Toolset, demo, pictures};

/// Whose prompt it is.
pub struct Preparation<'a> {
    pub runtime: &'a Runtime,
    pub snapshot: &'a Snapshot,
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    pub audience: &'a Audience,
    pub chain: &'a Chain,
}

impl Preparation<'_> {
    /// `holder` is the turn with any tool that it is granted for now. `stand_ins` take the place of prompt files.
    pub async fn system_and_tools(
        &self,
        holder: &Turn,
        now: &ZonedDateTime,
        said: &str,
        stand_ins: HashMap<String, String>,
    ) -> Result<(SystemPrompt, Arc<Toolset>), Status> {
        let Self { runtime, snapshot, agent, turn, audience, chain } = *self;
        let peers = &runtime.peers;
        if chain.is_demo() {
            let held = peers.toolset(turn, snapshot).await?;
            return Ok((demo::system(agent), Arc::new(demo::tools(&held, said))));
        }
        let (files, tools) =
            tokio::try_join!(peers.prompt_files(turn, said, false, stand_ins), peers.toolset(holder, snapshot))?;
        let (config, files, canary) = (snapshot.config(), &files.sections, &runtime.leaks.canary);
        Ok((SystemPrompt::new(&Sources { config, agent, turn, audience, files, tools: &tools, canary, now }), tools))
    }
}

/// The pictures of the latest messages and results. One whose file has gone since is left out.
pub async fn latest_pictures(peers: &Peers, turn: &Turn, exchanges: &[&Exchange]) -> Vec<Picture> {
    let mut fetches = Vec::new();
    for path in pictures::to_send(exchanges) {
        fetches.push(async move {
            Some(Picture { path: Some(path.clone()), image: peers.picture(turn, path).await.ok()? })
        });
    }
    join_all(fetches).await.into_iter().flatten().collect()
}
