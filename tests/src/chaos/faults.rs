//! The faults. Each strikes, lasts, and is mended.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::sleep;

use super::traffic::{Mood, Traffic};
use crate::compose::{Compose, docker};
use crate::{ROLES, eventually, key};

/// Longer than a lease and the second in which its lapse is seen.
const PAST_A_LEASE: Duration = Duration::from_secs(8);
const BRIEF: Duration = Duration::from_secs(2);
/// The keys that it adds make the upgrade last long enough to be struck.
const TO_FORMAT_1: &str = "for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
        redis.call('RENAME', key, key:sub(#ARGV[1] + 1))
    end
    for number = 1, 200000 do redis.call('SET', 'told:' .. number, 1, 'EX', 60) end
    redis.call('DEL', 'replicas')
    redis.call('SET', 'format', 1)";

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Kill(&'static str),
    PauseRuntime,
    /// Off the network, and so cut off from Redis.
    CutOff(&'static str),
    RollingRestart,
    Provider(Mood),
    FullRedis,
    /// While all that can leave Redis does so.
    KillWhileMoving(&'static str),
    /// The keys lose their prefix, as in format 1, and every service is killed while they get it back.
    KillWhileUpgrading,
}

/// The stack's containers, by service.
pub struct Containers {
    ids: HashMap<&'static str, Vec<String>>,
    network: String,
}

impl Containers {
    pub async fn of(stack: &Compose) -> Self {
        let mut ids = HashMap::new();
        for service in ROLES.into_iter().chain(["redis"]) {
            ids.insert(service, stack.containers(service).await);
        }
        let network = docker(&["inspect", "--format", "{{.HostConfig.NetworkMode}}", &ids["redis"][0]]).await.ok();
        Self { ids, network: network.stdout.trim().to_owned() }
    }

    fn first(&self, service: &str) -> &str {
        &self.ids[service][0]
    }

    pub async fn redis(&self, command: &[&str]) -> String {
        let client = r#"REDISCLI_AUTH=$(sed -n 's/^requirepass //p' /redis/redis.conf) exec redis-cli -e "$@""#;
        docker(&[&["exec", self.first("redis"), "sh", "-c", client, "sh"], command].concat()).await.ok().stdout
    }
}

impl Fault {
    pub fn every_kind() -> Vec<Self> {
        let kills = ROLES.into_iter().chain(["redis"]).map(Self::Kill);
        let others = [Self::PauseRuntime, Self::CutOff("runtime"), Self::CutOff("tools"), Self::RollingRestart];
        kills
            .chain(others)
            .chain([Self::Provider(Mood::Failing), Self::Provider(Mood::Stalling), Self::FullRedis])
            .chain([Self::KillWhileMoving("memory"), Self::KillWhileMoving("redis"), Self::KillWhileUpgrading])
            .collect()
    }

    pub async fn strike(self, containers: &Containers, traffic: &Traffic) {
        let around = async |before: &[&str], lasting, after: &[&str]| {
            docker(before).await.ok();
            sleep(lasting).await;
            docker(after).await.ok();
        };
        match self {
            Self::Kill(service) => {
                let id = containers.first(service);
                around(&["kill", id], BRIEF, &["start", id]).await;
            }
            Self::PauseRuntime => {
                let id = containers.first("runtime");
                around(&["pause", id], PAST_A_LEASE, &["unpause", id]).await;
            }
            Self::CutOff(service) => {
                let (id, network) = (containers.first(service), containers.network.as_str());
                let mend = ["network", "connect", "--alias", service, network, id];
                around(&["network", "disconnect", network, id], PAST_A_LEASE, &mend).await;
            }
            Self::RollingRestart => {
                for id in ROLES.iter().flat_map(|role| &containers.ids[role]) {
                    docker(&["restart", "-t", "30", id]).await.ok();
                }
            }
            Self::Provider(mood) => {
                traffic.set_mood(mood);
                sleep(BRIEF).await;
                traffic.set_mood(Mood::Well);
            }
            Self::FullRedis => {
                containers.redis(&["CONFIG", "SET", "maxmemory", "1"]).await;
                sleep(BRIEF * 2).await;
                containers.redis(&["CONFIG", "SET", "maxmemory", "2gb"]).await;
            }
            Self::KillWhileMoving(service) => {
                // On a slow machine the kill can fall between two tries, and then none of them fails.
                let prune = "timeout 20 sh -c 'while entrypoint guildhall storage prune; do :; done'";
                let (pruning, id) =
                    (["exec", containers.first("gateway"), "sh", "-c", prune], containers.first(service));
                tokio::join!(docker(&pruning), async {
                    sleep(BRIEF).await;
                    around(&["kill", id], BRIEF, &["start", id]).await;
                });
            }
            Self::KillWhileUpgrading => {
                let roles: Vec<&str> =
                    ROLES.iter().flat_map(|role| &containers.ids[role]).map(String::as_str).collect();
                let [kill, start] = ["kill", "start"].map(|verb| [&[verb], &roles[..]].concat());
                docker(&kill).await.ok();
                containers.redis(&["EVAL", TO_FORMAT_1, "0", &key("")]).await;
                let first = containers.first("router");
                docker(&["start", first]).await.ok();
                eventually("the upgrade to begin", async || containers.redis(&["GET", "format"]).await.trim() == "2")
                    .await;
                docker(&["kill", first]).await.ok();
                docker(&start).await.ok();
            }
        }
    }
}
