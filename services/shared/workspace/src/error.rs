//! Why a file can't be used.

use std::io;

/// What is wrong with a file. Each message is written to follow the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("does not exist")]
    Missing,
    #[error("is a link or lies behind one, and links are not followed; copy it, or declare a shared folder")]
    Link,
    #[error("is a folder, not a regular file")]
    Folder,
    /// A pipe, a socket or a device.
    #[error("is not a regular file")]
    Special,
    #[error("is larger than the limit of {} MiB; split it", limit >> 20)]
    TooLarge { limit: u64 },
    #[error("is binary or UTF-16, not UTF-8 text; if it is text, save it as UTF-8")]
    Binary,
    #[error("is not UTF-8 text; save it as UTF-8")]
    NotUtf8,
    #[error("can't be used: {0}")]
    Io(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Io(error) }
    }
}

impl From<FileError> for io::Error {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Io(error) => error,
            FileError::Missing => io::ErrorKind::NotFound.into(),
            other => Self::other(format!("it {other}")),
        }
    }
}
