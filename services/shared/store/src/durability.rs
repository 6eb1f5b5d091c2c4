//! Whether Redis will keep what it has accepted.

use std::collections::HashMap;
use std::time::Duration;

use redis::InfoDict;
use tokio::time::{Instant, sleep};

use crate::{Store, StoreError};

/// The settings under which a stored message outlives a crash and a full memory.
pub const DURABLE_SETTINGS: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];

/// Ids and small records are a little longer than the 64 bytes up to which Redis packs them by itself. With these it packs
/// them too, so what a turn leaves behind takes less.
const COMPACT_SETTINGS: [(&str, &str); 2] = [("hash-max-listpack-value", "1024"), ("zset-max-listpack-value", "256")];

const REWRITE_WAIT: Duration = Duration::from_secs(300);
const REWRITE_POLL: Duration = Duration::from_millis(50);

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
        let settings: String =
            DURABLE_SETTINGS.iter().chain(&COMPACT_SETTINGS).map(|(name, value)| format!("{name} {value}\n")).collect();
        (is_plain(password) && is_plain(max_memory))
            .then(|| format!("requirepass {password}\nmaxmemory {max_memory}\nsave \"\"\n{settings}"))
    }

    /// The bytes that Redis uses, and its limit.
    pub(crate) async fn memory(&self) -> Result<(u64, u64), StoreError> {
        Ok(memory(&self.query(redis::cmd("INFO").arg("memory")).await?))
    }

    /// Has Redis begin to write its log file anew, from what it holds now. False if it does not allow that.
    pub async fn begin_rewrite(&self) -> bool {
        self.query::<()>(&redis::cmd("BGREWRITEAOF")).await.is_ok()
    }

    /// Has Redis write its files anew, so that they no longer hold what was deleted. False if it can't be made to.
    pub(crate) async fn rewrite_files(&self) -> Result<bool, StoreError> {
        let deadline = Instant::now() + REWRITE_WAIT;
        // A rewrite that is under way began before the deletion.
        let until_idle = async || loop {
            let info: InfoDict = self.query(redis::cmd("INFO").arg("persistence")).await?;
            let is_set = |name| info.get::<u8>(name) == Some(1);
            if !is_set("aof_rewrite_in_progress") && !is_set("aof_rewrite_scheduled") {
                return Ok::<_, StoreError>(
                    info.get::<String>("aof_last_bgrewrite_status").is_some_and(|it| it == "ok"),
                );
            } else if Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(REWRITE_POLL).await;
        };
        until_idle().await?;
        Ok(self.begin_rewrite().await && until_idle().await?)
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
