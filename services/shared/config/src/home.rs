use std::path::{Path, PathBuf};

use crate::Agent;

/// The folder that holds a team: its config, secrets, workspaces and data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// A relative path is taken from the working directory.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { root: std::path::absolute(&path).unwrap_or(path) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config_file(&self) -> PathBuf {
        self.root.join("guildhall.json5")
    }

    pub fn env_file(&self) -> PathBuf {
        self.root.join(".env")
    }

    pub fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    /// Where finished records are kept, unless `GUILDHALL_OBJECTS_URL` names another place.
    pub fn objects(&self) -> PathBuf {
        self.data().join("objects")
    }

    /// Holds some of the disk back, for when it is full.
    pub fn reserve_file(&self) -> PathBuf {
        self.data().join("redis/reserve")
    }

    /// Where the services keep the files that they lock.
    pub fn locks(&self) -> PathBuf {
        self.data().join("locks")
    }

    /// Where `models update` keeps the catalogue of models.
    pub fn catalogue_file(&self) -> PathBuf {
        self.data().join("models.json")
    }

    /// The agent's own `workspace`, else `workspaces/<id>`.
    pub fn workspace(&self, agent: &Agent) -> PathBuf {
        self.root.join(agent.workspace_path())
    }
}

impl Agent {
    /// Absolute, or relative to the home.
    pub(crate) fn workspace_path(&self) -> PathBuf {
        self.workspace.as_ref().map_or_else(|| Path::new("workspaces").join(&self.id), PathBuf::from)
    }
}
