use guildhall_config::ConfigErrors;
use guildhall_domain::{Classified, FailureKind};

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("GUILDHALL_REDIS_URL is not a Redis URL ({0}). Write it as redis://:PASSWORD@HOST:PORT.")]
    BadUrl(redis::RedisError),
    #[error("can't use Redis at {address}: {cause}. Start it, or correct GUILDHALL_REDIS_URL and its password.")]
    Unreachable { address: String, cause: redis::RedisError },
    #[error("Redis failed: {0}")]
    Redis(#[from] redis::RedisError),
    #[error("this Redis holds stored format {found}, and this version reads format {known}. Upgrade Guildhall.")]
    NewerFormat { found: u32, known: u32 },
    #[error("GUILDHALL_NAMESPACE takes 1 to 64 Latin letters, digits, `-` and `_`.")]
    BadNamespace,
    #[error(
        "an earlier version of Guildhall still runs on this Redis. Stop all of its services, so that the store can be \
         upgraded, and start again."
    )]
    OlderVersionRuns,
    #[error("a restore into this Redis was cut off. Run `guildhall restore` again, with --replace.")]
    HalfRestored,
    #[error(
        "the key {key} in Redis is not of the type that Guildhall stores there, so nothing was written. Delete it."
    )]
    WrongType { key: String },
    #[error("too many values were to be stored at once, so none was")]
    OverlongWrite,
    #[error("GUILDHALL_OBJECTS_URL can't be used: {0}. Write a folder, or s3://BUCKET/PREFIX.")]
    BadObjectsUrl(String),
    #[error("the object store can't be used: {0}")]
    Objects(String),
    #[error("the backup holds a value that this Redis does not take. Set its `{setting}` to {needed}, and try again.")]
    ValueTooLarge { setting: &'static str, needed: u64 },
    #[error("some of this person's work has not ended. Check that `guildhall health` passes, and try again.")]
    StillWorking,
    #[error("a backup is being taken. Try again when it is done.")]
    BackupRuns,
    #[error("a stored value can't be decompressed: {0}")]
    Compression(std::io::Error),
    #[error("a stored value can't be read: {0}")]
    Corrupt(#[from] prost::DecodeError),
    #[error("the last changes took over a minute to copy, so the copy may be torn. Stop the services, and try again.")]
    SlowDump,
    #[error("the copy of the store can't be read or written: {0}")]
    Dump(#[from] std::io::Error),
    #[error("the lease has passed to another worker")]
    StaleLease,
    /// A [`crate::Commit`]'s condition on this key did not hold, so nothing was written.
    #[error("{key} is not as the write expected")]
    Conflict { key: String },
    #[error("too many entries already wait in {lane}; try again when some are done")]
    LaneFull { lane: String },
    #[error("page_token is not one that this list gave. Leave it empty for the first page.")]
    BadPageToken,
    #[error("GUILDHALL_TEST_CLOCK must be a time such as 2027-01-01T00:00:00Z")]
    BadTestClock,
    #[error("the clock moves only when GUILDHALL_TEST_CLOCK is set")]
    FixedClock,
    #[error("no config is stored in Redis yet. Start the router, which stores it.")]
    NoConfig,
    #[error("stored config version {version} can't be read; run the same Guildhall version in every role.\n{errors}")]
    BadConfig { version: u64, errors: ConfigErrors },
}

impl Classified for StoreError {
    fn failure_kind(&self) -> FailureKind {
        match self {
            // Redis may have made the write whose answer did not come.
            Self::Redis(cause) if cause.is_io_error() && !cause.is_connection_refusal() => FailureKind::Unconfirmed,
            Self::Unreachable { .. }
            | Self::Redis(_)
            | Self::Objects(_)
            | Self::BackupRuns
            | Self::NoConfig
            | Self::Conflict { .. }
            | Self::LaneFull { .. } => FailureKind::Unavailable,
            _ => FailureKind::Refused,
        }
    }
}
