//! The Redis that `guildhall up` starts for itself: on a private socket, with its data in the home.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use guildhall_config::{Env, Home};
use guildhall_store::{Store, StoreError, room};
use tempfile::TempDir;
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::{Instant, sleep, timeout};

use super::init::new_secret;
use crate::Failure;

/// Stops Redis when standard input closes, which it does however this process ends.
const SUPERVISOR: &str = r#"exec 3<&0
redis-server "$1/redis.conf" & redis=$!
{ read -r _ <&3; kill "$redis"; } >/dev/null 2>&1 &
wait "$redis"; status=$?; rm -rf "$1" 2>/dev/null; exit "$status""#;
const COMMAND_NOT_FOUND: i32 = 127;
const DEFAULT_MAX_MEMORY: &str = "2gb";
/// Long enough for the Redis of an `up` that was killed to end.
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// Long enough to load a large store.
const START_WAIT: Duration = Duration::from_secs(120);
const STOP_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);

/// The lines of `redis.conf` that Guildhall ships, here and under compose.
pub fn settings(env: &Env, password: &str) -> Result<String, Failure> {
    let limit = env.get("GUILDHALL_REDIS_MAXMEMORY").unwrap_or_else(|| DEFAULT_MAX_MEMORY.to_owned());
    Store::redis_conf(password, &limit).ok_or_else(|| {
        Failure::cannot(
            "GUILDHALL_REDIS_PASSWORD and GUILDHALL_REDIS_MAXMEMORY (such as 2gb) take only letters and digits.",
        )
    })
}

/// The home's store, wherever it is. If no Redis serves it, one is started, which ends when it is dropped.
pub async fn open_store(home: &Home, env: &Env) -> Result<(Store, Option<OwnRedis>), Failure> {
    let namespace = env.namespace();
    if let Some(url) = env.redis_url() {
        return Ok((Store::connect(&url, &namespace).await?, None));
    }
    if let Ok(url) = fs::read_to_string(url_file(home))
        && let Ok(store) = Store::connect(&url, &namespace).await
    {
        return Ok((store, None));
    }
    let redis = OwnRedis::start(home, env).await?;
    Ok((Store::connect(&redis.url, &namespace).await?, Some(redis)))
}

fn url_file(home: &Home) -> PathBuf {
    home.data().join("redis/url")
}

pub struct OwnRedis {
    pub url: String,
    supervisor: Child,
    /// Closing it stops Redis.
    stdin: Option<ChildStdin>,
    _socket_folder: TempDir,
}

impl OwnRedis {
    pub async fn start(home: &Home, env: &Env) -> Result<Self, Failure> {
        let data = home.data().join("redis");
        fs::create_dir_all(&data)?;
        room::tend_reserve(home);
        let log_path = data.join("redis.log");
        // Redis inherits the locked file as its log, so the lock lasts for as long as it may write.
        let log = locked(&log_path).await?;
        // A socket's path has at most 108 bytes, which a home's may exceed.
        let folder = tempfile::Builder::new().prefix("guildhall-").tempdir()?;
        let (socket, password) = (folder.path().join("redis.sock"), new_secret());
        let settings = format!("port 0\nunixsocket {socket:?}\n{}", settings(env, &password)?);
        fs::write(folder.path().join("redis.conf"), settings)?;
        let mut supervisor = Command::new("/bin/sh")
            .args(["-c", SUPERVISOR, "redis"])
            .arg(folder.path())
            .current_dir(&data)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            // Ctrl-C must not reach Redis while the services still drain.
            .process_group(0)
            .spawn()?;
        let url = format!("redis+unix://{}?pass={password}", socket.display());
        let mut redis = Self { url, stdin: supervisor.stdin.take(), supervisor, _socket_folder: folder };
        redis.until_ready(&socket, &env.namespace(), &log_path).await?;
        let mut note = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(url_file(home))?;
        note.write_all(redis.url.as_bytes())?;
        Ok(redis)
    }

    /// Ends when Redis does.
    pub async fn ended(&mut self) {
        self.supervisor.wait().await.ok();
    }

    pub async fn stop(mut self) {
        self.stdin = None;
        timeout(STOP_WAIT, self.ended()).await.ok();
    }

    async fn until_ready(&mut self, socket: &Path, namespace: &str, log: &Path) -> Result<(), Failure> {
        let deadline = Instant::now() + START_WAIT;
        while Instant::now() < deadline {
            match self.supervisor.try_wait()? {
                Some(status) if status.code() == Some(COMMAND_NOT_FOUND) => {
                    return Err(Failure::cannot(
                        "redis-server is not installed. Install Redis 7 or later, or set GUILDHALL_REDIS_URL.",
                    ));
                }
                Some(_) => break,
                None if socket.exists() => match Store::connect(&self.url, namespace).await {
                    Err(StoreError::Unreachable { .. }) => {}
                    connected => return Ok(connected.map(drop)?),
                },
                None => {}
            }
            sleep(POLL).await;
        }
        Err(Failure::cannot(format!("redis-server did not start; {} says why.", log.display())))
    }
}

async fn locked(path: &Path) -> Result<File, Failure> {
    let file = OpenOptions::new().create(true).append(true).open(path)?;
    let deadline = Instant::now() + LOCK_WAIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file.set_len(0).map(|()| file)?),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(POLL).await,
            Err(TryLockError::WouldBlock) => {
                return Err(Failure::cannot(
                    "another `guildhall up` uses this home. Stop it, or set GUILDHALL_HOME to another folder.",
                ));
            }
        }
    }
}
