//! The folders that the config shares with an agent.

use std::path::{Path, PathBuf};

use guildhall_config::{Agent, Config, SharedFolder};
use guildhall_domain::Audience;

/// Where an agent finds every folder that is shared with it.
pub(crate) const SHARED: &str = "shared";

/// The declared folders that are open to an audience, each with its name as the agent writes it.
pub fn shared_folders<'a>(
    config: &'a Config,
    agent: &'a Agent,
    audience: &'a Audience,
) -> impl Iterator<Item = (PathBuf, &'a SharedFolder)> {
    let folders = config.shared_folders(agent).into_iter();
    folders
        .filter(|(_, folder)| folder.audiences.as_ref().is_none_or(|listed| config.lists(listed, audience)))
        .map(|(name, folder)| (Path::new(SHARED).join(name), folder))
}
