//! A Redis of its own for each test.

use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::{RetryPolicy, Store};

/// A store on a real `redis-server`, which ends when this is dropped.
pub struct TestStore {
    store: Store,
    _server: Server,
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
        Self { store: until_started.run(|| Store::connect(&url)).await.unwrap(), _server: server }
    }

    /// Every key, sorted. Tests compare them with the names that format 1 has.
    pub async fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.query(&redis::Cmd::keys("*")).await.unwrap();
        keys.retain(|key| key != crate::connection::FORMAT_KEY);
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
