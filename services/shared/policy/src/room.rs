//! The folder that the agents of one audience share. A private chat has one too, for the agents that work together in it.

use std::path::{Path, PathBuf};

use guildhall_config::{Agent, Config, Home};
use guildhall_domain::Audience;

use crate::declared::shared_folders;

/// Its name, as agents write it.
pub const ROOM_FOLDER: &str = "shared/room";

/// What an agent may do in its room's folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoomAccess {
    Read,
    ReadAndWrite,
}

impl RoomAccess {
    /// `None` if the agent has nobody to share with, or the config gives the name to a folder of its own.
    pub fn of(config: &Config, agent: &Agent, audience: &Audience) -> Option<Self> {
        let has_company = audience.is_room() && config.agents.list.len() > 1 || has_teammates(config, agent);
        let is_taken = shared_folders(config, agent, audience).any(|(name, _)| name == Path::new(ROOM_FOLDER));
        // A file is free text, which an edge with forms must not carry.
        let edges = &config.tools.agent_to_agent.edges;
        let sends_forms = edges.iter().any(|edge| edge.from == agent.id && edge.forms.is_some());
        (has_company && !is_taken).then_some(if sends_forms { Self::Read } else { Self::ReadAndWrite })
    }
}

/// Whether work can pass between this agent and another: along an edge, as a task, or for a review.
pub fn has_teammates(config: &Config, agent: &Agent) -> bool {
    let (tasks, edges) = (&config.tasks, &config.tools.agent_to_agent.edges);
    let reviews = [&tasks.verifier, &tasks.cross_checker, &tasks.planner].contains(&&Some(agent.id.clone()));
    let mut others = config.agents.list.iter().filter(|other| other.id != agent.id);
    edges.iter().any(|edge| edge.from == agent.id || edge.to == agent.id)
        || others.any(|other| reviews || config.may_spawn(agent, &other.id) || config.may_spawn(other, &agent.id))
}

/// Where it is kept. That is among the workspaces, which only the tool and memory services can see.
pub fn room_dir(home: &Home, audience: &Audience) -> PathBuf {
    home.root().join("workspaces").join(ROOMS).join(audience.folder())
}

/// The folder of `workspaces/` that holds the rooms' folders. No agent's id starts with a dot.
pub const ROOMS: &str = ".rooms";

#[cfg(test)]
mod tests {
    use guildhall_config::{Document, Env};

    use super::RoomAccess::{Read, ReadAndWrite};
    use super::*;

    fn each_agent(config: &str, audience: &str) -> Vec<Option<RoomAccess>> {
        let (config, audience) = (Document::parse(config, &Env::default()).unwrap().config, audience.parse().unwrap());
        config.agents.list.iter().map(|agent| RoomAccess::of(&config, agent, &audience)).collect()
    }

    #[test]
    fn a_room_shares_among_all_its_agents_and_a_private_chat_among_those_that_work_together() {
        let team = "{agents: {list: [{id: 'a', subagents: {allowAgents: ['b']}}, {id: 'b'}, {id: 'apart'}]}}";
        assert_eq!(each_agent(team, "room:discord:1"), [Some(ReadAndWrite); 3]);
        assert_eq!(each_agent(team, "owner"), [Some(ReadAndWrite), Some(ReadAndWrite), None]);
        assert_eq!(each_agent("{agents: {list: [{id: 'alone'}]}}", "room:discord:1"), [None]);
    }

    #[test]
    fn a_sender_of_forms_only_reads_and_a_declared_folder_keeps_its_name() {
        let team = "{agents: {list: [{id: 'a'}, {id: 'b'}, {id: 'c', sharedFolders: {room: {path: 'mine'}}}]},
            tools: {agentToAgent: {edges: [{from: 'a', to: 'b', forms: {publish: {id: 'id'}}}]}}}";
        assert_eq!(each_agent(team, "room:discord:1"), [Some(Read), Some(ReadAndWrite), None]);
    }
}
