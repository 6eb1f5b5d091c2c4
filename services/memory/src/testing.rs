//! A home on disk with one agent, `ada`.

use std::path::PathBuf;
use std::sync::Arc;

use guildhall_config::{Document, Env, Home};
use guildhall_store::Snapshot;
use tempfile::TempDir;

use crate::View;

pub struct Team {
    pub home: Home,
    pub snapshot: Arc<Snapshot>,
    _folder: TempDir,
}

impl Team {
    /// `keys` are further top-level keys of the config.
    pub fn new(keys: &str) -> Self {
        Self::with_defaults("", keys)
    }

    pub fn with_defaults(defaults: &str, keys: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let env = Env::from_pairs([("PATH", "/usr/bin:/bin"), ("SET_KEY", "value")]);
        let text = format!("{{ agents: {{ defaults: {{ {defaults} }}, list: [{{ id: 'ada' }}] }}, {keys} }}");
        let snapshot = Snapshot::unstored(Document::parse(&text, &env).unwrap(), env);
        Self { home: Home::new(folder.path()), snapshot: Arc::new(snapshot), _folder: folder }
    }

    pub fn view(&self, audience: &str) -> View {
        View::new(&self.home, self.snapshot.clone(), &"ada".into(), audience.parse().unwrap()).unwrap()
    }

    /// In the workspace.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.root().join("workspaces/ada").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }
}
