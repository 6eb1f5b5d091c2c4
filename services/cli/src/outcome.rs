//! How a command ends, and the exit code of each ending.

use std::fmt::Display;
use std::process::ExitCode;

use guildhall_config::{ConfigError, ConfigErrors};
use guildhall_rpc::StartError;
use guildhall_store::StoreError;
use tonic::{Code, Status};

pub type Outcome = Result<Exit, Failure>;

/// A command that ran to its end, and has printed what it found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Exit 0.
    Fine,
    /// Exit 1.
    Finding,
}

impl Exit {
    pub fn fine_if(fine: bool) -> Self {
        if fine { Self::Fine } else { Self::Finding }
    }
}

/// A command that stopped. The message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Exit 1.
    #[error("{0}")]
    Refused(String),
    /// Exit 2.
    #[error("{0}")]
    Cannot(String),
}

impl Failure {
    /// The request was understood, and the answer is no.
    pub fn refused(message: impl Display) -> Self {
        Self::Refused(message.to_string())
    }

    /// The command could not run.
    pub fn cannot(message: impl Display) -> Self {
        Self::Cannot(message.to_string())
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Refused(_)) { 1 } else { 2 })
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        match status.code() {
            Code::NotFound
            | Code::AlreadyExists
            | Code::InvalidArgument
            | Code::OutOfRange
            | Code::PermissionDenied
            | Code::FailedPrecondition
            | Code::ResourceExhausted
            | Code::Aborted => Self::refused(status.message()),
            code if status.message().is_empty() => Self::cannot(code),
            _ => Self::cannot(status.message()),
        }
    }
}

macro_rules! could_not_run {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::cannot(error)
            }
        }
    )*};
}

could_not_run!(ConfigError, ConfigErrors, StartError, StoreError, std::io::Error, serde_json::Error);
