use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use guildhall_config::{Agent, Config, Home, nearest};
use guildhall_domain::Audience;
use guildhall_policy::{Access, Mode};
use guildhall_proto::memory::Scope;
use guildhall_store::Snapshot;

use crate::Error;
use crate::files::{self, Entry, Folder, Unusable};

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
    pub fn new(home: &Home, snapshot: Arc<Snapshot>, scope: &Scope) -> Result<Self, Error> {
        let config = snapshot.config();
        let audience: Audience = scope.audience.parse()?;
        let Some(agent_index) = config.agents.list.iter().position(|agent| agent.id == scope.agent_id) else {
            let fix = match nearest(&scope.agent_id, config.agents.list.iter().map(|agent| &agent.id)) {
                Some(id) => format!("did you mean {id:?}?"),
                None => "agents.list in the config names them".to_owned(),
            };
            return Err(Error::NotFound(format!("there is no agent {:?}; {fix}", scope.agent_id)));
        };
        let access = Access::new(home, config, &config.agents.list[agent_index], &audience);
        Ok(Self { home: home.clone(), snapshot, audience, access, agent_index, workspace: OnceLock::new() })
    }

    /// The owner's view of each agent.
    pub(crate) fn of_each_agent(home: &Home, snapshot: &Arc<Snapshot>) -> Vec<Self> {
        let scopes = snapshot.config().agents.list.iter().map(|agent| owner_scope(&agent.id));
        scopes.filter_map(|scope| Self::new(home, snapshot.clone(), &scope).ok()).collect()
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
        self.reach(path.as_ref(), |folder, path| files::read_text(&folder.file(path)?))
    }

    pub(crate) fn entry(&self, path: impl AsRef<Path>) -> Result<Entry, Error> {
        self.reach(path.as_ref(), Folder::entry)
    }

    pub(crate) fn folder(&self, path: impl AsRef<Path>) -> Result<Folder, Error> {
        self.reach(path.as_ref(), Folder::folder)
    }

    /// The whole workspace, whatever the audience.
    pub(crate) fn workspace(&self) -> Result<Folder, Unusable> {
        match self.workspace.get() {
            Some(folder) => Ok(folder.clone()),
            None => Folder::open(self.access.workspace()).map(|folder| self.workspace.get_or_init(|| folder).clone()),
        }
    }

    pub(crate) fn make_workspace(&self) -> Result<Folder, Unusable> {
        std::fs::create_dir_all(self.access.workspace())?;
        self.workspace()
    }

    pub(crate) fn make_own_folder(&self) -> Result<Folder, Unusable> {
        let own = self.access.own_dir().strip_prefix(self.access.workspace());
        self.make_workspace()?.make_folder(own.map_err(|_| Unusable::Missing)?)
    }

    /// What lies in the workspace is reached from its root, since `public` or an audience's folder could be a link.
    fn reach<T>(&self, path: &Path, open: impl FnOnce(&Folder, &Path) -> Result<T, Unusable>) -> Result<T, Error> {
        let located = self.access.resolve(path, Mode::Read)?;
        let opened = match located.path().strip_prefix(self.access.workspace()) {
            Ok(inside) if !inside.iter().any(|name| name == "..") => self.workspace().and_then(|it| open(&it, inside)),
            _ => Folder::open(&located.root).and_then(|root| open(&root, &located.relative)),
        };
        opened.map_err(Error::at(path))
    }
}

pub(crate) fn owner_scope(agent_id: &str) -> Scope {
    Scope { agent_id: agent_id.to_owned(), audience: Audience::Owner.to_string() }
}
