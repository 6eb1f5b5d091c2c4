//! A Redis of its own for each test.

use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use crate::keeper::Keeper;
use crate::objects::Objects;
use crate::{RetryPolicy, Store};

/// A store on a real `redis-server`, which ends when this is dropped.
pub struct TestStore {
    store: Store,
    pub url: String,
    server: Server,
}

struct Server {
    process: Child,
    folder: TempDir,
}

impl TestStore {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .args(["--port", "0", "--save", "", "--unixsocket", "socket"])
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("the store's tests need redis-server on the PATH");
        let server = Server { process, folder };
        let url = format!("redis+unix://{}/socket", server.folder.path().display());
        let until_started = RetryPolicy::new(Duration::from_millis(5), Duration::from_millis(200)).attempts(100);
        Self { store: until_started.run(|| Store::connect(&url, "test")).await.unwrap(), url, server }
    }

    /// A keeper whose objects are in a folder, and whose store reads them.
    pub fn keeper(&self) -> Keeper {
        let objects = Objects::in_folder(self.server.folder.path().join("objects")).unwrap();
        Keeper::new(self.store.clone().reading_from(Arc::new(objects.clone())), objects)
    }

    /// Every key of the team without its prefix, sorted. Tests compare them with the names that are released.
    pub async fn keys(&self) -> Vec<String> {
        let keys: Vec<String> = self.query(&redis::Cmd::keys("*")).await.unwrap();
        let mut keys: Vec<String> = keys.iter().map(|key| self.prefix.strip(key).to_owned()).collect();
        keys.sort();
        keys
    }
}

impl Deref for TestStore {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
