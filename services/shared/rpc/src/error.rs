use guildhall_config::ConfigErrors;
use guildhall_store::StoreError;
use tonic::Status;

/// Why a service could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("can't listen on {address}: {cause}. Stop whatever uses that port, or choose another with {setting}.")]
    Listen { address: String, setting: String, cause: std::io::Error },
    #[error("{variable} is `{address}`, which is not an address. Write it as host:port.")]
    BadAddress { variable: String, address: String },
    #[error("GUILDHALL_TOKEN is not set. Run `guildhall init`, which writes it to the home's .env, or export it.")]
    NoToken,
    #[error("a token may hold only visible ASCII characters. Correct GUILDHALL_TOKEN or GUILDHALL_SERVICE_TOKEN.")]
    BadToken,
    #[error("traces can't be exported: {0}. Correct or unset OTEL_EXPORTER_OTLP_ENDPOINT.")]
    Telemetry(#[from] opentelemetry_otlp::ExporterBuildError),
    #[error(transparent)]
    Config(#[from] ConfigErrors),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the server stopped: {0}")]
    Transport(#[from] tonic::transport::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A service's own error, which names its cause and remedy.
    #[error(transparent)]
    Service(Box<dyn std::error::Error + Send + Sync>),
}

impl StartError {
    pub fn service(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Service(error.into())
    }
}

/// The status that a caller gets for a store's error. Only `UNAVAILABLE` is worth retrying as it is.
pub fn store_status(error: StoreError) -> Status {
    let message = error.to_string();
    match error {
        StoreError::StaleLease | StoreError::Conflict { .. } => Status::aborted(message),
        StoreError::LaneFull { .. } => Status::resource_exhausted(message),
        StoreError::Corrupt(_) | StoreError::Compression(_) | StoreError::WrongType { .. } => {
            Status::data_loss(message)
        }
        StoreError::SlowDump | StoreError::Dump(_) => Status::internal(message),
        StoreError::BadPageToken | StoreError::OverlongWrite => Status::invalid_argument(message),
        StoreError::BadTestClock
        | StoreError::FixedClock
        | StoreError::BadUrl(_)
        | StoreError::BadNamespace
        | StoreError::BadObjectsUrl(_)
        | StoreError::OlderVersionRuns
        | StoreError::HalfRestored
        | StoreError::BackupRuns
        | StoreError::StillWorking
        | StoreError::ValueTooLarge { .. }
        | StoreError::NewerFormat { .. }
        | StoreError::BadConfig { .. } => Status::failed_precondition(message),
        StoreError::Unreachable { .. } | StoreError::Redis(_) | StoreError::NoConfig | StoreError::Objects(_) => {
            Status::unavailable(message)
        }
    }
}
