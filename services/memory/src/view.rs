//! The one way to an agent's files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use guildhall_config::{Agent, Config, Home, nearest};
use guildhall_domain::{AgentId, Audience};
use guildhall_policy::{Access, Mode};
use guildhall_store::Snapshot;
use jiff::Timestamp;
use jiff::civil::Date;

use crate::{Error, text};
use guildhall_workspace::{Entry, FileError, Folder, split_at_root};

/// One agent's files, as one audience sees them, for the length of one call. Paths are as the agent writes them.
#[derive(Clone)]
pub struct View {
    pub(crate) home: Home,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) audience: Audience,
    pub(crate) access: Access,
    agent_index: usize,
    workspace: OnceLock<Folder>,
}

impl View {
    pub fn new(home: &Home, snapshot: Arc<Snapshot>, agent_id: &AgentId, audience: Audience) -> Result<Self, Error> {
        let config = snapshot.config();
        let Some(agent_index) = config.agents.list.iter().position(|agent| agent.id == agent_id.as_str()) else {
            let fix = match nearest(agent_id, config.agents.list.iter().map(|agent| &agent.id)) {
                Some(id) => format!("did you mean {id:?}?"),
                None => "agents.list in the config names them".to_owned(),
            };
            return Err(Error::NotFound(format!("there is no agent {:?}; {fix}", agent_id.as_str())));
        };
        let access = Access::new(home, config, &config.agents.list[agent_index], &audience);
        Ok(Self { home: home.clone(), snapshot, audience, access, agent_index, workspace: OnceLock::new() })
    }

    /// The owner's view of each agent.
    pub(crate) fn of_each_agent(home: &Home, snapshot: &Arc<Snapshot>) -> Vec<Self> {
        let view = |agent: &Agent| Self::new(home, snapshot.clone(), &agent.id.as_str().into(), Audience::Owner).ok();
        snapshot.config().agents.list.iter().filter_map(view).collect()
    }

    /// The same agent and audience under another config, if that has the agent.
    pub(crate) fn under(&self, snapshot: Arc<Snapshot>) -> Option<Self> {
        Self::new(&self.home, snapshot, &self.agent_id(), self.audience.clone()).ok()
    }

    pub(crate) fn agent_id(&self) -> AgentId {
        self.agent().id.as_str().into()
    }

    pub(crate) fn config(&self) -> &Config {
        self.snapshot.config()
    }

    pub(crate) fn agent(&self) -> &Agent {
        &self.config().agents.list[self.agent_index]
    }

    /// The absolute path, which need not exist.
    pub(crate) fn locate(&self, path: impl AsRef<Path>) -> Result<PathBuf, Error> {
        Ok(self.access.resolve(path, Mode::Read)?.path())
    }

    pub(crate) fn read_text(&self, path: impl AsRef<Path>) -> Result<String, Error> {
        self.reach(path.as_ref(), |folder, path| text::read_text(&folder.file(path)?))
    }

    pub(crate) fn text_or_empty(&self, path: &str) -> Result<String, Error> {
        self.read_text(path).or_else(|error| if error.is_missing() { Ok(String::new()) } else { Err(error) })
    }

    pub(crate) fn date_at(&self, time: Timestamp) -> Date {
        self.config().timezone().to_datetime(time).date()
    }

    pub(crate) fn entry(&self, path: impl AsRef<Path>) -> Result<Entry, Error> {
        self.reach(path.as_ref(), Folder::entry)
    }

    pub(crate) fn folder(&self, path: impl AsRef<Path>) -> Result<Folder, Error> {
        self.reach(path.as_ref(), Folder::folder)
    }

    /// The whole workspace, whatever the audience.
    pub(crate) fn workspace(&self) -> Result<Folder, FileError> {
        match self.workspace.get() {
            Some(folder) => Ok(folder.clone()),
            None => Folder::open(self.access.workspace()).map(|folder| self.workspace.get_or_init(|| folder).clone()),
        }
    }

    pub(crate) fn make_workspace(&self) -> Result<Folder, FileError> {
        std::fs::create_dir_all(self.access.workspace())?;
        self.workspace()
    }

    pub(crate) fn own_folder(&self) -> Result<Folder, FileError> {
        self.workspace()?.folder(self.own_path()?)
    }

    pub(crate) fn make_own_folder(&self) -> Result<Folder, FileError> {
        self.make_workspace()?.make_folder(self.own_path()?)
    }

    fn own_path(&self) -> Result<&Path, FileError> {
        self.access.own_dir().strip_prefix(self.access.workspace()).map_err(|_| FileError::Missing)
    }

    fn reach<T>(&self, path: &Path, open: impl FnOnce(&Folder, &Path) -> Result<T, FileError>) -> Result<T, Error> {
        let located = self.access.resolve(path, Mode::Read)?;
        let (root, beneath) = split_at_root(&self.access, &located);
        let root = if root == self.access.workspace() { self.workspace() } else { Folder::open(root) };
        root.and_then(|root| open(&root, &beneath)).map_err(Error::at(path))
    }
}
