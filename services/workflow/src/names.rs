//! Names and ids of schedules, tasks, workflows and steps.

use sha2::{Digest, Sha256};

/// Sixteen hex digits that stand for these parts.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..8])
}

/// Whether this can be the name of a job, a workflow or a step, and so a part of a key.
pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

pub const NAME_RULE: &str = "write up to 64 letters, digits, -, _ and .";
