//! Reading the config and the files beside it.

use std::{io::Read, path::Path};

use crate::ConfigError;

/// The largest config or `.env` that is read.
pub const MAX_CONFIG_BYTES: usize = 1 << 20;

/// Reads a file that a person wrote, up to the size limit.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    let limit = MAX_CONFIG_BYTES as u64 + 1;
    let read = std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    let path = path.display();
    match read {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(ConfigError::new(
            "missing-file",
            format!("{path} does not exist"),
            "run `guildhall init`, or set GUILDHALL_HOME to the folder that holds your config",
        )),
        Err(error) => Err(ConfigError::new(
            "unreadable",
            format!("can't read {path}: {error}"),
            "make it a file that this user may read",
        )),
        Ok(size) if size > MAX_CONFIG_BYTES => Err(too_large(&path.to_string())),
        Ok(_) => String::from_utf8(bytes).map_err(|_| {
            ConfigError::new("encoding", format!("{path} is not UTF-8 text"), "save it with the UTF-8 encoding")
        }),
    }
}

pub(crate) fn too_large(what: &str) -> ConfigError {
    ConfigError::new(
        "too-large",
        format!("{what} is larger than the limit of 1 MiB"),
        "move long prompts into workspace files",
    )
}
