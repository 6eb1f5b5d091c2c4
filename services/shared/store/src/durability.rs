//! Whether Redis will keep what it has accepted.

use std::collections::HashMap;

use redis::InfoDict;

use crate::{Store, StoreError};

/// The settings under which a stored message outlives a crash and a full memory.
pub const DURABLE_SETTINGS: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];

/// Redis's version, memory and durability.
#[derive(Debug, Clone)]
pub struct RedisState {
    pub version: String,
    pub used_bytes: u64,
    /// Zero when there is no limit.
    pub max_bytes: u64,
    /// Each durable setting that does not hold, with its remedy.
    pub risks: Vec<String>,
}

impl RedisState {
    /// Whether this Redis can load a dump that a Redis of that version wrote. A later release may encode keys anew.
    pub fn can_load_dump_of(&self, version: &str) -> bool {
        let release =
            |version: &str| version.split('.').take(2).map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>();
        release(version) <= release(&self.version)
    }
}

impl Store {
    /// The lines of `redis.conf` for a durable Redis. `max_memory` is such as `2gb`.
    ///
    /// It is `None` unless both values are only letters and digits, since anything else could add a line to the file.
    pub fn redis_conf(password: &str, max_memory: &str) -> Option<String> {
        let is_plain = |value: &str| !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let durable: String = DURABLE_SETTINGS.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
        (is_plain(password) && is_plain(max_memory))
            .then(|| format!("requirepass {password}\nmaxmemory {max_memory}\nsave \"\"\n{durable}"))
    }

    /// The share of Redis's memory limit that is in use: zero when it has no limit.
    pub async fn fullness(&self) -> Result<f64, StoreError> {
        let (used, limit) = memory(&self.query(redis::cmd("INFO").arg("memory")).await?);
        Ok(if limit > 0 { used as f64 / limit as f64 } else { 0.0 })
    }

    pub async fn redis_state(&self) -> Result<RedisState, StoreError> {
        let info: InfoDict = self.query(&redis::cmd("INFO")).await?;
        let (used_bytes, max_bytes) = memory(&info);
        let names = DURABLE_SETTINGS.map(|(name, _)| name);
        // A managed Redis often withholds CONFIG.
        let settings: HashMap<String, String> =
            self.query(redis::cmd("CONFIG").arg("GET").arg(&names)).await.unwrap_or_default();
        let risks = DURABLE_SETTINGS.iter().filter_map(|(name, wanted)| match settings.get(*name) {
            Some(found) if found == wanted => None,
            Some(found) => Some(format!("Redis has `{name} {found}`, so it can lose messages; set `{name} {wanted}`")),
            None => Some(format!("Redis does not show `{name}`; check with its host that it is `{wanted}`")),
        });
        let version = info.get("redis_version").unwrap_or_default();
        Ok(RedisState { version, used_bytes, max_bytes, risks: risks.collect() })
    }
}

fn memory(info: &InfoDict) -> (u64, u64) {
    (info.get("used_memory").unwrap_or(0), info.get("maxmemory").unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_can_add_a_line_to_the_settings() {
        let redis_conf = Store::redis_conf;
        assert!(redis_conf("s3cret", "2gb").is_some_and(|lines| lines.contains("\nappendfsync always\n")));
        assert_eq!(
            [redis_conf("a\nport 1", "2gb"), redis_conf("", "2gb"), redis_conf("a", "2 gb")],
            [None, None, None]
        );
    }

    #[test]
    fn a_dump_loads_into_the_same_release_or_a_later_one() {
        let redis = RedisState { version: "7.10.1".into(), used_bytes: 0, max_bytes: 0, risks: Vec::new() };
        assert_eq!(["7.2.0", "7.10.9", "8.0.0"].map(|version| redis.can_load_dump_of(version)), [true, true, false]);
    }
}
