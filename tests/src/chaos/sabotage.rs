//! Breaking a guarantee from outside, so that the product needs no switch for it.

use super::faults::Containers;
use crate::compose::docker;
use crate::key;

const BINARY: &str = "/usr/local/bin/guildhall";
const BROKEN_IMAGE: &str = "guildhall-without-fencing";
/// The store's scripts are text in the binary. These parts refuse a stale lease, and tell its worker.
const FENCES: [&str; 2] = ["return {'stale', stream}", "lost[#lost + 1] = (at - 3) / 3"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    Fencing,
    Deduplication,
}

pub async fn image_without_fencing(image: &str) -> String {
    let container = docker(&["create", image]).await.ok().stdout.trim().to_owned();
    let folder = tempfile::tempdir().unwrap();
    let (inside, outside) = (format!("{container}:{BINARY}"), folder.path().join("guildhall").display().to_string());
    docker(&["cp", &inside, &outside]).await.ok();
    let mut binary = std::fs::read(&outside).unwrap();
    for fence in FENCES.map(str::as_bytes) {
        let start = binary.windows(fence.len()).position(|window| window == fence).expect("a script has changed");
        binary[start..start + fence.len()].fill(b' ');
    }
    std::fs::write(&outside, binary).unwrap();
    docker(&["cp", &outside, &inside]).await.ok();
    docker(&["commit", &container, BROKEN_IMAGE]).await.ok();
    docker(&["rm", &container]).await.ok();
    BROKEN_IMAGE.to_owned()
}

/// Deletes the records by which a repeated message is known.
pub async fn forget_messages(containers: &Containers) {
    let script = "for _, pattern in ipairs(ARGV) do \
                  for _, key in ipairs(redis.call('KEYS', pattern)) do redis.call('DEL', key) end end";
    containers.redis(&["EVAL", script, "0", &key("message:*"), &key("turn:*"), &key("journal:*")]).await;
}
