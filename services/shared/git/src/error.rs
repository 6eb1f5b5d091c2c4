/// Why a change is not known to be published. Only after [`Self::Unconfirmed`] can it be in the repository.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git can't be run ({0}); install it where the services run")]
    Start(#[from] std::io::Error),
    #[error("git {step} took more than {seconds} seconds")]
    TimedOut { step: String, seconds: u64 },
    #[error("git {step} failed: {cause}")]
    Failed { step: String, cause: String },
    /// The push was cut off, and the repository may have accepted it.
    #[error("{0}")]
    Unconfirmed(String),
}
