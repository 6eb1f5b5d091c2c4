//! A real Redis for one test: a container, or a local `redis-server` where `GUILDHALL_TEST_REDIS=local`.

use std::process::{Command, Stdio};
use std::sync::Mutex;

use redis::aio::MultiplexedConnection;
use tempfile::TempDir;
use testcontainers::bollard::models::PortBinding;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};
use tokio::net::TcpSocket;

use super::Process;
use super::site::reserve_port;
use crate::eventually;

const PASSWORD: &str = "redis-password-for-tests";
const DEFAULT_IMAGE: &str = "redis:8-alpine";
/// As `guildhall up` sets them.
const SETTINGS: [[&str; 2]; 6] = [
    ["--requirepass", PASSWORD],
    ["--appendonly", "yes"],
    ["--appendfsync", "always"],
    ["--save", ""],
    ["--hash-max-listpack-value", "1024"],
    ["--zset-max-listpack-value", "256"],
];

pub struct Redis {
    server: Server,
    port: TcpSocket,
}

enum Server {
    Container(Box<ContainerAsync<GenericImage>>),
    Local { process: Mutex<Process>, data: TempDir },
}

impl Redis {
    pub async fn start() -> Self {
        let port = reserve_port();
        let number = port.local_addr().unwrap().port();
        let server = if std::env::var("GUILDHALL_TEST_REDIS").is_ok_and(|kind| kind == "local") {
            let data = TempDir::new().unwrap();
            Server::Local { process: Mutex::new(local(number, &data)), data }
        } else {
            Server::Container(Box::new(container(number).await))
        };
        let redis = Self { server, port };
        redis.connection().await;
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://:{PASSWORD}@{}", self.port.local_addr().unwrap())
    }

    pub async fn connection(&self) -> MultiplexedConnection {
        let client = redis::Client::open(self.url()).unwrap();
        let settings = redis::AsyncConnectionConfig::new().set_response_timeout(Some(crate::PATIENCE));
        eventually("Redis to answer", async || {
            let mut connection = client.get_multiplexed_async_connection_with_config(&settings).await.ok()?;
            redis::cmd("DBSIZE").exec_async(&mut connection).await.ok().map(|()| connection)
        })
        .await
    }

    /// `kill -9`.
    pub async fn kill(&self) {
        match &self.server {
            Server::Container(container) => container.stop_with_timeout(Some(0)).await.unwrap(),
            Server::Local { process, .. } => process.lock().unwrap().kill(),
        }
    }

    /// Starts it again on what it had written.
    pub async fn revive(&self) {
        match &self.server {
            Server::Container(container) => container.start().await.unwrap(),
            Server::Local { process, data } => {
                *process.lock().unwrap() = local(self.port.local_addr().unwrap().port(), data);
            }
        }
        self.connection().await;
    }
}

fn local(port: u16, data: &TempDir) -> Process {
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]).args(SETTINGS.concat());
    Process::start(command.current_dir(data).stdout(Stdio::null()))
}

async fn container(port: u16) -> ContainerAsync<GenericImage> {
    let image = std::env::var("GUILDHALL_TEST_REDIS_IMAGE").unwrap_or_else(|_| DEFAULT_IMAGE.to_owned());
    let (name, tag) = image.rsplit_once(':').unwrap_or((&image, "latest"));
    let request = GenericImage::new(name, tag).with_cmd(["redis-server"].into_iter().chain(SETTINGS.concat()));
    // On loopback alone, and on a port that outlasts a restart.
    let request = request.with_host_config_modifier(move |host| {
        let binding = PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: Some(port.to_string()) };
        host.publish_all_ports = Some(false);
        host.port_bindings = Some([("6379/tcp".to_owned(), Some(vec![binding]))].into());
    });
    request.start().await.expect("no Redis container; with no Docker engine, set GUILDHALL_TEST_REDIS=local")
}
